#include "cpu/column_sort.hpp"

#include <random>

#include "record/word_loops.hpp"
#include "support/instruction_sets.hpp"

namespace {

using namespace vastsort;

/// Returns whether the words were taken. Either way, they must be as the caller has been promised.
template <class Unsigned>
bool check_column_sort(unsigned seed) {
  CAPTURE(seed, sizeof(Unsigned));
  std::mt19937_64 random(seed);
  constexpr unsigned bits = 8 * sizeof(Unsigned);
  const Unsigned mask = ~Unsigned{0} >> random() % (bits - 12);
  const Unsigned lowest = seed % 3 == 0 ? 0 : seed % 3 == 1 ? ~mask : random() & ~mask;
  const Unsigned frequent = lowest + (random() & mask);
  std::vector<Unsigned> words(1024 + random() % 9000);
  std::ranges::generate(words, [&]() -> Unsigned {
    if (seed % 4 == 1 && random() % 2000 == 0) return random();  // Far outside the sample's range.
    if (seed % 4 == 2 && random() % 50 == 0) return frequent;    // More than its column holds.
    if (seed % 8 == 3 && random() % 8 == 0) return frequent;     // More than can be left over.
    return lowest + (random() & mask);
  });
  const std::vector<Unsigned> given = words;
  std::vector<Unsigned> expected = words;
  std::ranges::sort(expected);

  std::vector<Records> pieces;
  for (Records left(std::as_bytes(std::span(words)), sizeof(Unsigned)); !left.empty();) {
    pieces.push_back(left.first(std::min<std::size_t>(random() % (2 << seed % 14), left.count())));
    left = left.after(pieces.back().count());
  }
  std::vector<std::byte> room(words.size() * (seed % 5 == 0 ? random() % 14 : 14));
  const bool is_taken = sort_in_columns(pieces, std::span(words), room);
  REQUIRE((words == (is_taken ? expected : given)));
  return is_taken;
}

}  // namespace

TEST_CASE("words are sorted in columns, or left as they were") {
  for_each_instruction_set([] {
    constexpr unsigned seeds = 300;
    unsigned taken = 0;
    for (unsigned seed = 0; seed < seeds; ++seed) {
      taken += check_column_sort<std::uint32_t>(seed) ? 1 : 0;
      taken += check_column_sort<std::uint64_t>(seed) ? 1 : 0;
    }
    constexpr std::size_t avx2_bytes = 32;
    CHECK((taken > seeds) == (vector_bytes() == avx2_bytes));
  });
}
