// If every quote opens or closes a cell, a byte is quoted when an odd number of quotes precede it. That is
// worked out for 64 bytes at once, and then checked: a quote that would open in the middle of a cell is text,
// so it is struck out and the bytes are worked out again. The result is that of reading byte by byte.
#include "format/tables/csv_marks.hpp"

#include <bit>

// Highway compiles this once for each instruction set.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/tables/csv_marks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "format/byte_marks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

// Bit i tells whether an odd number of the bits up to i are set.
HWY_INLINE std::uint64_t running_parity(std::uint64_t bits) {
#pragma GCC unroll 6
  for (unsigned shift = 1; shift < mark_stride; shift *= 2) bits ^= bits << shift;
  return bits;
}

HWY_INLINE bool follows_cell_start(std::string_view text, std::size_t at, char mark, char other_mark) {
  for (; at > 0 && text[at - 1] != mark && text[at - 1] != other_mark; --at) {
    if (text[at - 1] != ' ') return false;
  }
  return true;
}

std::size_t FindUnquoted(std::string_view text, char mark, char other_mark, std::span<std::uint32_t> ends) {
  std::uint64_t open_before = 0;    // All ones if the stride starts inside quotes.
  std::uint64_t closed_before = 0;  // One if it starts right after a closing quote.
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size() && count < ends.size(); at += mark_stride) {
    std::uint64_t marks = mark_bytes(text, at, mark);
    std::uint64_t quotes = mark_bytes(text, at, '"');
    std::uint64_t inside = open_before;
    if (quotes != 0) {
      const std::uint64_t cell_ends = marks | mark_bytes(text, at, other_mark);
      std::uint64_t may_open = cell_ends << 1 | closed_before;
      for (;;) {
        inside = running_parity(quotes) ^ open_before;
        // A doubled quote closes the cell and opens it again.
        const std::uint64_t doubtful = quotes & inside & ~(may_open | (quotes & ~inside) << 1);
        if (HWY_LIKELY(doubtful == 0)) break;
        const std::uint64_t first = doubtful & -doubtful;
        if (follows_cell_start(text, at + std::countr_zero(first), mark, other_mark)) {
          may_open |= first;
        } else {
          quotes ^= first;
        }
      }
    }
    open_before = -(inside >> 63);
    closed_before = (quotes & ~inside) >> 63;
    count = write_mark_ends(marks & ~inside, at, ends, count);
  }
  return count;
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(FindUnquoted);

std::size_t find_unquoted(std::string_view text, char mark, char other_mark, std::span<std::uint32_t> ends) {
  return HWY_DYNAMIC_DISPATCH(FindUnquoted)(text, mark, other_mark, ends);
}

}  // namespace vastsort
#endif
