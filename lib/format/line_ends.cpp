#include "format/line_ends.hpp"

#include <bit>

// Highway compiles this once for each instruction set.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/line_ends.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t stride = 64;

// Bit i tells whether text[at + i] is the terminator.
HWY_INLINE std::uint64_t mark_terminators(std::string_view text, std::size_t at, char terminator) {
  const hn::CappedTag<std::uint8_t, stride> tag;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data()) + at;
  std::uint64_t marks = 0;
  for (std::size_t lane = 0; lane < stride; lane += hn::Lanes(tag)) {
    std::uint64_t bits = 0;
    const auto found = hn::Eq(hn::LoadU(tag, bytes + lane), hn::Set(tag, terminator));
    hn::StoreMaskBits(tag, found, reinterpret_cast<std::uint8_t*>(&bits));
    marks |= bits << lane;
  }
  const std::size_t left = text.size() - at;
  return left < stride ? marks & ((std::uint64_t{1} << left) - 1) : marks;
}

std::size_t FindLineEnds(std::string_view text, char terminator, std::span<std::uint32_t> ends) {
  // Ends are written in groups, needed or not, since a branch for each would often be mispredicted.
  constexpr std::size_t group = 4;
  std::size_t count = 0;
  std::size_t at = 0;
  for (; at < text.size() && count + stride <= ends.size(); at += stride) {
    std::uint64_t marks = mark_terminators(text, at, terminator);
    std::uint32_t* next = ends.data() + count;
    count += hwy::PopCount(marks);
    do {
      for (std::size_t i = 0; i < group; ++i, marks &= marks - 1) *next++ = at + 1 + std::countr_zero(marks);
    } while (marks != 0);
  }
  for (; at < text.size() && count < ends.size(); at += stride) {
    std::uint64_t marks = mark_terminators(text, at, terminator);
    for (; marks != 0 && count < ends.size(); marks &= marks - 1)
      ends[count++] = at + 1 + std::countr_zero(marks);
  }
  return count;
}

std::size_t CountLineEnds(std::string_view text, char terminator) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); at += stride)
    count += hwy::PopCount(mark_terminators(text, at, terminator));
  return count;
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(FindLineEnds);
HWY_EXPORT(CountLineEnds);

std::size_t find_line_ends(std::string_view text, char terminator, std::span<std::uint32_t> ends) {
  return HWY_DYNAMIC_DISPATCH(FindLineEnds)(text, terminator, ends);
}

std::size_t count_line_ends(std::string_view text, char terminator) {
  return HWY_DYNAMIC_DISPATCH(CountLineEnds)(text, terminator);
}

}  // namespace vastsort
#endif
