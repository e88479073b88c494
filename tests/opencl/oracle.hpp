// Test data, and its stable sort by plain comparisons that share nothing with the library.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "record/layout.hpp"

namespace vastsort::testing {

using RecordBytes = std::vector<std::byte>;

/// A simulator is thousands of times slower than a device, and a GPU's tiles are large.
inline std::size_t scaled(std::size_t count) {
  const char* scale = std::getenv("VASTSORT_TEST_SCALE");
  return std::max<std::size_t>(1, static_cast<double>(count) * (scale != nullptr ? std::atof(scale) : 1));
}

template <class Value>
int compare_values(Value left, Value right, bool descending) {
  return ((left > right) - (left < right)) * (descending ? -1 : 1);
}

/// Integers of up to 8 bytes, f32, f64 and bytes.
inline int compare_key(const Key& key, const std::byte* left, const std::byte* right) {
  const std::size_t size = key.type.size;
  if (key.type.kind == Kind::bytes) {
    return compare_values(std::memcmp(left + key.offset, right + key.offset, size), 0, key.descending);
  }
  const auto bits = [&](const std::byte* record) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8 |
              std::to_integer<unsigned>(record[key.offset + (key.type.big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  if (key.type.kind == Kind::unsigned_integer) return compare_values(bits(left), bits(right), key.descending);
  if (key.type.kind == Kind::signed_integer) {
    return compare_values<std::int64_t>(bits(left) << (64 - 8 * size), bits(right) << (64 - 8 * size),
                                        key.descending);
  }
  const auto real = [&](const std::byte* record) -> double {
    return size == 4 ? std::bit_cast<float>(std::uint32_t(bits(record)))
                     : std::bit_cast<double>(bits(record));
  };
  if (std::isnan(real(left)) || std::isnan(real(right)))
    return std::isnan(real(left)) - std::isnan(real(right));
  return compare_values(real(left), real(right), key.descending);
}

inline std::vector<std::uint64_t> stable_order(const RecordBytes& records, std::size_t size,
                                               const std::vector<Key>& keys) {
  std::vector<std::uint64_t> order(records.size() / size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint64_t left, std::uint64_t right) {
    for (const Key& key : keys) {
      if (const int sign = compare_key(key, &records[left * size], &records[right * size])) return sign < 0;
    }
    return false;
  });
  return order;
}

inline RecordBytes gathered(const RecordBytes& records, std::size_t size,
                            const std::vector<std::uint64_t>& order) {
  RecordBytes result(order.size() * size);
  for (std::size_t i = 0; i < order.size(); ++i)
    std::memcpy(&result[i * size], &records[order[i] * size], size);
  return result;
}

/// The first byte at which two arrays differ, or -1. Catch2 would print whole arrays.
inline std::ptrdiff_t first_mismatch(const RecordBytes& left, const RecordBytes& right) {
  return left == right ? -1 : std::ranges::mismatch(left, right).in1 - left.begin();
}

inline RecordBytes random_bytes(std::size_t count, std::mt19937_64& random) {
  RecordBytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

enum class Skew {
  uniform,
  few,
  zipf,
  scattered_zipf,
  repeats,
  clusters,
  nested,
  extremes,
  sorted,
  reversed,
  equal
};
inline constexpr int skew_count = 11;

inline std::uint64_t draw(Skew skew, std::size_t i, std::size_t count, std::mt19937_64& random) {
  constexpr std::uint64_t scatter = 0x9E3779B97F4A7C15;
  const std::uint64_t bits = random();
  const std::uint64_t zipf = (bits >> 40) >> (bits & 0xFFFF) % 24;
  switch (skew) {
    case Skew::uniform:
      return bits;
    case Skew::few:
      return bits % 5 * scatter;
    case Skew::zipf:
      return zipf;
    case Skew::scattered_zipf:
      return zipf * scatter;
    case Skew::repeats:
      return (bits % 997 * scatter) ^ (bits >> 63);
    case Skew::clusters:
      return bits % 300 == 0 ? random() : bits % 61 * scatter + (bits >> 54);
    case Skew::nested:  // Each bucket holds several clusters, too tight for its bins to tell apart.
      return (bits % (1 + count / 400)) << 23 | bits >> 56;
    case Skew::extremes:
      return bits % 4 == 0 ? random() : bits % 3 - 2;
    case Skew::sorted:
      return i * 3;
    case Skew::reversed:
      return ~(i / 2);
    default:
      return scatter;
  }
}

/// Random records, whose first `key_size` bytes (at most 8) are a skewed little-endian number.
inline RecordBytes skewed_records(Skew skew, std::size_t count, std::size_t size, std::size_t key_size,
                                  std::mt19937_64& random) {
  RecordBytes records = size == key_size ? RecordBytes(count * size) : random_bytes(count * size, random);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t value = draw(skew, i, count, random);
    std::memcpy(&records[i * size], &value, key_size);
  }
  return records;
}

}  // namespace vastsort::testing
