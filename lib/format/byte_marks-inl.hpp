// Finds a byte in 64 bytes of text at once. Highway includes this once for each instruction set.
#if defined(VASTSORT_BYTE_MARKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VASTSORT_BYTE_MARKS_INL
#undef VASTSORT_BYTE_MARKS_INL
#else
#define VASTSORT_BYTE_MARKS_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <span>
#include <string_view>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

inline constexpr std::size_t mark_stride = 64;

/// Bit i tells whether text[at + i] is `byte`. slack_bytes after the text must be readable.
HWY_INLINE std::uint64_t mark_bytes(std::string_view text, std::size_t at, char byte) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<std::uint8_t, mark_stride> tag;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data()) + at;
  std::uint64_t marks = 0;
  for (std::size_t lane = 0; lane < mark_stride; lane += hn::Lanes(tag)) {
    std::uint64_t bits = 0;
    const auto found = hn::Eq(hn::LoadU(tag, bytes + lane), hn::Set(tag, byte));
    hn::StoreMaskBits(tag, found, reinterpret_cast<std::uint8_t*>(&bits));
    marks |= bits << lane;
  }
  const std::size_t left = text.size() - at;
  return left < mark_stride ? marks & ((std::uint64_t{1} << left) - 1) : marks;
}

/// Adds the offset after each marked byte to the `count` ends so far, until `ends` is full. Returns the new
/// count. The rest of `ends` may be overwritten.
HWY_INLINE std::size_t write_mark_ends(std::uint64_t marks, std::size_t at, std::span<std::uint32_t> ends,
                                       std::size_t count) {
  if (count + mark_stride > ends.size()) {
    for (; marks != 0 && count < ends.size(); marks &= marks - 1)
      ends[count++] = at + 1 + std::countr_zero(marks);
    return count;
  }
  // Ends are written in groups, needed or not, since a branch for each would often be mispredicted.
  constexpr std::size_t group = 4;
  std::uint32_t* next = ends.data() + count;
  count += hwy::PopCount(marks);
  do {
    for (std::size_t i = 0; i < group; ++i, marks &= marks - 1) *next++ = at + 1 + std::countr_zero(marks);
  } while (marks != 0);
  return count;
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
