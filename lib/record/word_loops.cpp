#include "record/word_loops.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

// Highway compiles this once for each instruction set. The plain loops are left to the vectoriser.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "record/word_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/cache_control.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

std::size_t VectorBytes() {
  return hn::Lanes(hn::ScalableTag<std::uint8_t>());
}

template <class Unsigned>
HWY_INLINE std::pair<Unsigned, Unsigned> range_of_words(const Unsigned* words, std::size_t count) {
  // Signed comparisons are the quick ones. Taking two vectors at a time halves the waiting.
  using Signed = std::make_signed_t<Unsigned>;
  constexpr Signed sign = std::numeric_limits<Signed>::min();
  const hn::ScalableTag<Signed> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto* values = reinterpret_cast<const Signed*>(words);
  auto lowest = hn::Set(tag, values[0] ^ sign);
  auto highest = lowest;
  std::size_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    const auto first = hn::Xor(hn::LoadU(tag, values + i), hn::Set(tag, sign));
    const auto second = hn::Xor(hn::LoadU(tag, values + i + lanes), hn::Set(tag, sign));
    lowest = hn::Min(lowest, hn::Min(first, second));
    highest = hn::Max(highest, hn::Max(first, second));
  }
  std::pair<Unsigned, Unsigned> range(hn::GetLane(hn::MinOfLanes(tag, lowest)) ^ sign,
                                      hn::GetLane(hn::MaxOfLanes(tag, highest)) ^ sign);
  for (; i < count; ++i) range = {std::min(range.first, words[i]), std::max(range.second, words[i])};
  return range;
}

std::pair<std::uint32_t, std::uint32_t> Range32(const std::uint32_t* words, std::size_t count) {
  return range_of_words(words, count);
}

std::pair<Word, Word> Range64(const Word* words, std::size_t count) {
  return range_of_words(words, count);
}

template <class Unsigned>
HWY_INLINE Unsigned differing_bits_of(const Unsigned* words, std::size_t count) {
  Unsigned bits = 0;
  for (std::size_t i = 0; i < count; ++i) bits |= words[i] ^ words[0];
  return bits;
}

std::uint32_t DifferingBits32(const std::uint32_t* words, std::size_t count) {
  return differing_bits_of(words, count);
}

Word DifferingBits64(const Word* words, std::size_t count) {
  return differing_bits_of(words, count);
}

unsigned PackItems(const Word* HWY_RESTRICT words, std::size_t count, unsigned number_bits,
                   Word* HWY_RESTRICT items) {
  const auto [lowest, highest] = range_of_words(words, count);
  const unsigned dropped = std::max<int>(std::bit_width(highest - lowest) + number_bits, 64) - 64;
  const Word number_mask = (Word{1} << number_bits) - 1;
  for (std::size_t i = 0; i < count; ++i) {
    items[i] = (words[i] - lowest) >> dropped << number_bits | (items[i] & number_mask);
  }
  return dropped;
}

template <class Tag>
HWY_INLINE void find_vector_of_cells(Tag tag, const Grid& grid, const Word* words, std::uint32_t* cells) {
  const auto word = hn::LoadU(tag, words);
  const auto origin = hn::Set(tag, grid.origin);
  const auto above = hn::Sub(hn::Max(word, origin), origin);
  const int shift = static_cast<int>(grid.shift);
  auto cell = hn::Min(hn::ShiftRightSame(above, shift), hn::Set(tag, grid.last_cell));
  if (grid.logarithmic) {
    constexpr Word farthest = (Word{1} << 63) - 2;  // Signed conversion is the quick one.
    const auto distance =
        hn::Min(hn::Or(above, hn::Sub(origin, hn::Min(word, origin))), hn::Set(tag, farthest));
    const auto length = hn::BitCast(hn::RebindToSigned<Tag>(), hn::Add(distance, hn::Set(tag, 1)));
    const auto bits = hn::BitCast(tag, hn::ConvertTo(hn::RebindToFloat<Tag>(), length));
    const auto steps = hn::ShiftRightSame(hn::Sub(bits, hn::Set(tag, std::bit_cast<Word>(1.0))), shift);
    const auto middle = hn::Set(tag, grid.last_cell / 2);
    cell = hn::IfThenElse(hn::Lt(word, origin), hn::Sub(middle, steps), hn::Add(middle, steps));
  }
  const hn::Rebind<std::uint32_t, Tag> narrow;
  hn::StoreU(hn::TruncateTo(narrow, cell), narrow, cells);
}

void FindCells(Grid grid, const Word* words, std::size_t count, std::uint32_t* cells) {
  const hn::ScalableTag<Word> tag;
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag))
    find_vector_of_cells(tag, grid, words + i, cells + i);
  for (; i < count; ++i) find_vector_of_cells(hn::CappedTag<Word, 1>(), grid, words + i, cells + i);
}

void CopyPastCache(const std::byte* from, std::size_t size, std::byte* to) {
  constexpr std::size_t line = 64;
  const hn::CappedTag<std::uint8_t, line> tag;
  const std::size_t step = hn::Lanes(tag);
  std::size_t at = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, at);
  for (; at + step <= size; at += step) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from + at));
    hn::Stream(bytes, tag, reinterpret_cast<std::uint8_t*>(to + at));
  }
  std::memcpy(to + at, from + at, size - at);
  hwy::FlushStream();
}

bool WordsRise(const Word* words, std::size_t count, bool strictly) {
  Word faults = 0;
  if (strictly) {
    for (std::size_t i = 1; i < count; ++i) faults += words[i - 1] >= words[i];
  } else {
    for (std::size_t i = 1; i < count; ++i) faults += words[i - 1] > words[i];
  }
  return faults == 0;
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(VectorBytes);
HWY_EXPORT(Range32);
HWY_EXPORT(Range64);
HWY_EXPORT(DifferingBits32);
HWY_EXPORT(DifferingBits64);
HWY_EXPORT(PackItems);
HWY_EXPORT(FindCells);
HWY_EXPORT(CopyPastCache);
HWY_EXPORT(WordsRise);

std::size_t vector_bytes() {
  return HWY_DYNAMIC_DISPATCH(VectorBytes)();
}

std::pair<std::uint32_t, std::uint32_t> range_of(const std::uint32_t* words, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(Range32)(words, count);
}

std::pair<Word, Word> range_of(const Word* words, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(Range64)(words, count);
}

std::uint32_t differing_bits(const std::uint32_t* words, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(DifferingBits32)(words, count);
}

Word differing_bits(const Word* words, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(DifferingBits64)(words, count);
}

unsigned pack_items(const Word* words, std::size_t count, unsigned number_bits, Word* items) {
  return HWY_DYNAMIC_DISPATCH(PackItems)(words, count, number_bits, items);
}

void find_cells(const Grid& grid, const Word* words, std::size_t count, std::uint32_t* cells) {
  HWY_DYNAMIC_DISPATCH(FindCells)(grid, words, count, cells);
}

void copy_past_cache(const std::byte* from, std::size_t size, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(CopyPastCache)(from, size, to);
}

bool words_rise(const Word* words, std::size_t count, bool strictly) {
  return HWY_DYNAMIC_DISPATCH(WordsRise)(words, count, strictly);
}

}  // namespace vastsort
#endif
