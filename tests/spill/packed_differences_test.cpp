#include "spill/packed_differences.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "support/instruction_sets.hpp"

namespace {

using namespace vastsort;

/// Returns the packed size. Nothing is aligned, and every buffer ends where a sanitizer sees an overrun.
template <class T>
std::size_t check_round_trip(const std::vector<T>& keys) {
  const ConstBytes bytes = std::as_bytes(std::span(keys));
  std::vector<std::byte> given(1 + bytes.size());
  copy_bytes(bytes, given.data() + 1);
  constexpr std::byte untouched{0xA5};
  std::vector<std::byte> room(packed_bound<T>(keys.size()), untouched);
  const std::size_t size =
      pack_differences({reinterpret_cast<const T*>(given.data() + 1), keys.size()}, room.data());
  REQUIRE(size <= room.size());
  CHECK(std::all_of(room.begin() + size, room.end(), [](std::byte byte) { return byte == untouched; }));

  const std::vector<std::byte> packed(room.begin(), room.begin() + size);
  std::vector<std::byte> back(given.size());
  unpack_differences(packed, {reinterpret_cast<T*>(back.data() + 1), keys.size()});
  CHECK((back == given));
  return size;
}

}  // namespace

TEMPLATE_TEST_CASE("keys of any count and any gaps come back", "", std::uint32_t, std::uint64_t) {
  constexpr unsigned bits = 8 * sizeof(TestType);
  for_each_instruction_set([] {
    std::mt19937_64 random(1);
    for (std::size_t count = 0; count < 700; ++count) {
      std::vector<TestType> keys(count);
      auto key = static_cast<TestType>(random());
      unsigned width = count % (bits + 1);
      for (TestType& each : keys) {
        if (random() % 150 == 0) width = random() % 4 == 0 ? 0 : random() % (bits + 1);
        each = key += width == 0 ? 0 : random() >> (64 - width);
      }
      CAPTURE(count);
      check_round_trip(keys);
    }
  });
}

TEMPLATE_TEST_CASE("falling keys reach the bound, and equal keys take a byte a block", "", std::uint32_t,
                   std::uint64_t) {
  for_each_instruction_set([] {
    std::vector<TestType> keys(100 * packed_block_keys, 7);
    CHECK(check_round_trip(keys) == sizeof(TestType) + 100);
    std::generate(keys.begin(), keys.end(), [key = TestType{50}]() mutable { return key--; });
    CHECK(check_round_trip(keys) == packed_bound<TestType>(keys.size()));
  });
}

TEST_CASE("a frame from a run of 2^27 uniform keys takes under 40 bits a key") {
  std::mt19937_64 random(2);
  std::vector<std::uint64_t> keys(1 << 15);
  for (std::uint64_t& key : keys) key = (std::uint64_t{5} << 60) + (random() >> (27 - 15));
  std::sort(keys.begin(), keys.end());
  for_each_instruction_set([&] { CHECK(8 * check_round_trip(keys) < 40 * keys.size()); });
}
