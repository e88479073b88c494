#include "format/line_ends.hpp"

// Highway compiles this once for each instruction set.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/line_ends.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "format/byte_marks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

std::size_t FindLineEnds(std::string_view text, char terminator, std::span<std::uint32_t> ends) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size() && count < ends.size(); at += mark_stride)
    count = write_mark_ends(mark_bytes(text, at, terminator), at, ends, count);
  return count;
}

std::size_t CountLineEnds(std::string_view text, char terminator) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); at += mark_stride)
    count += hwy::PopCount(mark_bytes(text, at, terminator));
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
