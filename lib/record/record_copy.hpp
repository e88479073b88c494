// Copying records whose size is known only at run time, without a call for each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace vastsort {

inline constexpr std::size_t cache_line = 64;

template <std::size_t bytes>
struct ExactCopy {
  static constexpr std::size_t size = bytes;
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, bytes); }
};

/// For sizes from `part` to twice that: two moves that overlap.
template <std::size_t part>
struct OverlappingCopy {
  std::size_t size;
  void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, part);
    std::memcpy(to + size - part, from + size - part, part);
  }
};

struct AnyCopy {
  std::size_t size;
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, size); }
};

/// Any store of bytes might change a loop's captures, unless they are a copy of which nothing else knows.
template <class Loop, class Copy>
[[gnu::flatten]] void run_own_copy(const Loop& loop, Copy copy) {
  Loop own = loop;
  own(copy);
}

/// Calls `loop(copy)`, where copy(to, from) moves copy.size bytes.
template <class Loop>
void with_record_copy(std::size_t size, const Loop& any_loop) {
  const auto loop = [&](auto copy) { run_own_copy(any_loop, copy); };
  if (size == 8) return loop(ExactCopy<8>{});
  if (size == 4) return loop(ExactCopy<4>{});
  if (size == 16) return loop(ExactCopy<16>{});
  if (size == 1) return loop(ExactCopy<1>{});
  if (size == 0) return loop(AnyCopy{size});
  if (size < 4) return loop(OverlappingCopy<2>{size});
  if (size < 8) return loop(OverlappingCopy<4>{size});
  if (size < 16) return loop(OverlappingCopy<8>{size});
  if (size <= 32) return loop(OverlappingCopy<16>{size});
  if (size <= 64) return loop(OverlappingCopy<32>{size});
  if (size <= 128) return loop(OverlappingCopy<64>{size});
  loop(AnyCopy{size});
}

/// The integer with this `number` in an array that need not be aligned.
template <class Unsigned>
[[gnu::always_inline]] inline Unsigned load_word(const std::byte* from, std::size_t number = 0) {
  Unsigned value = 0;
  std::memcpy(&value, from + number * sizeof value, sizeof value);
  return value;
}

inline std::uint64_t load_u64(const std::byte* from) {
  return load_word<std::uint64_t>(from);
}

inline void store_u64(std::byte* to, std::uint64_t value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace vastsort
