// The filters and the shuffle through the library. tests/cli/operations_test.py covers formats and spills.

#include <algorithm>
#include <map>
#include <numeric>

#include "record/shuffle.hpp"
#include "support/error_text.hpp"
#include "support/scratch_files.hpp"

namespace {

using PlainKeys = std::vector<std::uint32_t>;

PlainKeys sorted_in_memory(PlainKeys keys, vastsort::Options options) {
  options.type = "u32";
  keys.resize(vastsort::sort(std::as_writable_bytes(std::span(keys)), options).output_records);
  return keys;
}

}  // namespace

TEST_CASE("records in memory are filtered") {
  const ScratchFiles scratch;
  const std::string set = scratch.file("set", ::bytes_of(PlainKeys{9, 3}));
  const PlainKeys keys{5, 3, 7, 5, 3, 3};
  CHECK(sorted_in_memory(keys, {.min_count = 2}) == PlainKeys{3, 3, 3, 5, 5});
  CHECK(sorted_in_memory(keys, {.unique = true, .max_count = 2}) == PlainKeys{5, 7});
  CHECK(sorted_in_memory(keys, {.except = {set}}) == PlainKeys{5, 5, 7});
  CHECK(vastsort::argsort(std::as_bytes(std::span(keys)), {.type = "u32", .intersect = {set}}) ==
        std::vector<std::uint64_t>{1, 4, 5});
  check_error("split", [&] { sorted_in_memory(keys, {.split = 2}); });
  check_error("--unique", [&] { sorted_in_memory(keys, {.unique = true, .shuffle = true}); });
  check_error("--except", [&] { vastsort::check_files({set}, {.type = "u32", .except = {set}}); });
}

TEST_CASE("a shuffle in memory can be repeated from its seed") {
  PlainKeys keys(1000);
  std::iota(keys.begin(), keys.end(), 0);
  const PlainKeys given = keys;
  const auto seed =
      vastsort::sort(std::as_writable_bytes(std::span(keys)), {.type = "u32", .shuffle = true}).seed;
  CHECK(keys != given);
  CHECK(std::ranges::equal(keys, vastsort::argsort(std::as_bytes(std::span(given)),
                                                   {.type = "u32", .shuffle = true, .seed = seed})));
}

TEST_CASE("consecutive seeds give every order of a few records equally often") {
  constexpr std::size_t orders = 120;
  constexpr std::size_t expected = 500;
  std::map<PlainKeys, double> seen;
  for (std::uint64_t seed = 0; seed < orders * expected; ++seed) {
    PlainKeys order{0, 1, 2, 3, 4};
    std::ranges::sort(order, {}, vastsort::ShuffleKeys(seed));
    ++seen[order];
  }
  double chi_square = 0;
  for (const auto& [order, count] : seen) chi_square += (count - expected) * (count - expected) / expected;
  CHECK(seen.size() == orders);
  // One in 1000 fair trials falls outside either bound.
  CHECK(chi_square > 77);
  CHECK(chi_square < 173);
}
