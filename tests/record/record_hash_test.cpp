#include "record/record_hash.hpp"

#include <numeric>
#include <random>
#include <set>

#include "support/instruction_sets.hpp"

using namespace vastsort;

TEST_CASE("the hash of placed records sees each bit and each position, but no order and no cut") {
  constexpr std::size_t count = 11;  // Some fill vectors, and some are left over.
  for_each_instruction_set([] {
    for (const std::size_t size : {1, 4, 8, 12, 16, 17, 32, 63, 64, 100, 129}) {
      CAPTURE(size);
      std::mt19937 random(size);
      std::vector<std::byte> records(count * size);
      for (std::size_t i = 0; i < count; ++i) records[i * size + random() % size] = static_cast<std::byte>(i);
      std::vector<std::uint32_t> positions(count);
      std::iota(positions.begin(), positions.end(), 0);
      const auto hash = [&] { return hash_placed_records(records.data(), size, positions); };

      std::uint64_t one_by_one = 0;
      for (std::size_t i = count; i-- > 0;)
        one_by_one += hash_placed_records(&records[i * size], size, {&positions[i], 1});
      REQUIRE(one_by_one == hash());

      std::set<std::uint64_t> hashes{hash()};
      for (std::size_t bit = 0; bit < 8 * records.size(); ++bit) {
        records[bit / 8] ^= std::byte{1} << bit % 8;
        hashes.insert(hash());
        records[bit / 8] ^= std::byte{1} << bit % 8;
      }
      for (std::size_t i = 1; i < count; ++i) {
        std::swap(positions[0], positions[i]);
        hashes.insert(hash());
      }
      REQUIRE(hashes.size() == 8 * records.size() + count);
    }
  });
}

TEST_CASE("the hash of records sees each bit and each pair of changes, but no order and no cut") {
  constexpr std::size_t count = 37;
  for_each_instruction_set([] {
    for (const std::size_t size : {4, 8, 12}) {
      CAPTURE(size);
      // Close keys are the likeliest to have changes that cancel.
      std::vector<std::byte> records(count * size);
      for (std::size_t i = 0; i < count; ++i) records[i * size] = static_cast<std::byte>(i);
      const auto hash = [&] { return hash_records(records.data(), size, count); };
      std::uint64_t one_by_one = 0;
      for (std::size_t i = count; i-- > 0;) one_by_one += hash_records(&records[i * size], size, 1);
      REQUIRE(one_by_one == hash());

      const auto flip = [&](std::size_t bit) { records[bit / 8] ^= std::byte{1} << bit % 8; };
      std::size_t unnoticed = 0;
      for (std::size_t first = 0; first < 8 * size * 3; ++first) {
        flip(first);
        unnoticed += hash() == one_by_one ? 1 : 0;
        for (std::size_t second = first + 1; second < 8 * records.size(); ++second) {
          flip(second);
          // The same low bit of two keys may only have made them change places.
          const bool may_swap = (second - first) % (8 * size) == 0 && first % (8 * size) < 8;
          unnoticed += hash() == one_by_one && !may_swap ? 1 : 0;
          flip(second);
        }
        flip(first);
      }
      REQUIRE(unnoticed == 0);
    }
  });
}

TEST_CASE("no two pairs of round keys have the same hash") {
  const std::size_t size = GENERATE(4, 8);
  for (unsigned shift = 0; shift < 8 * size; shift += 8) {
    CAPTURE(size, shift);
    std::vector<std::uint64_t> hashes;
    std::vector<std::uint64_t> sums;
    for (std::uint64_t number = 0; number < 256; ++number) {
      const std::uint64_t key = number << shift;
      hashes.push_back(hash_records(reinterpret_cast<const std::byte*>(&key), size, 1));
      for (const std::uint64_t other : hashes) sums.push_back(hashes.back() + other);
    }
    std::ranges::sort(sums);
    CHECK((std::ranges::adjacent_find(sums) == sums.end()));
  }
}
