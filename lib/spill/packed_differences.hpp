// Packs rising keys as the differences between neighbours: n uniform keys of 64 bits take less than
// 67 - log2(n) bits each. Keys that do not rise come back the same too, but save nothing.
// The layout depends on the processor's vectors, so packed bytes must not leave the process.
#pragma once

#include <cstdint>
#include <span>

#include "io/sink.hpp"

namespace vastsort {

/// This many differences share one width, which takes a byte. A longer block more often holds a large gap,
/// and a shorter one is slower.
constexpr std::size_t packed_block_keys = 64;

/// The most that pack_differences() writes for `count` keys.
template <class T>
constexpr std::size_t packed_bound(std::size_t count) {
  const std::size_t blocks = (count + packed_block_keys - 1) / packed_block_keys;
  return sizeof(T) + blocks * (1 + packed_block_keys * sizeof(T));
}

/// Returns how many bytes it wrote. Neither side needs to be aligned, and they must not overlap.
std::size_t pack_differences(std::span<const std::uint32_t> keys, std::byte* to);
std::size_t pack_differences(std::span<const std::uint64_t> keys, std::byte* to);

/// `packed` is trusted to be what pack_differences() made of exactly `keys.size()` keys.
void unpack_differences(ConstBytes packed, std::span<std::uint32_t> keys);
void unpack_differences(ConstBytes packed, std::span<std::uint64_t> keys);

}  // namespace vastsort
