#include "record/word_loops.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

unsigned PackItems(const Word* HWY_RESTRICT words, std::size_t count, unsigned number_bits,
                   Word* HWY_RESTRICT items) {
  Word lowest = words[0];
  Word highest = words[0];
  for (std::size_t i = 1; i < count; ++i) {
    lowest = words[i] < lowest ? words[i] : lowest;
    highest = words[i] > highest ? words[i] : highest;
  }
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

// An integer's hash is two rounds. Each multiplies the two halves of the salted word, and adds the word with
// its halves swapped. Products of whole words would take several times as long on most vector units.
constexpr std::array<Word, 2> round_salts{0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9};

HWY_INLINE Word hash_integer(Word word) {
  for (const Word salt : round_salts) {
    word = ((word ^ salt) & UINT32_MAX) * ((word ^ salt) >> 32) + std::rotl(word, 32);
  }
  return word;
}

template <class Unsigned>
HWY_INLINE std::uint64_t hash_integers(const std::byte* records, std::size_t count) {
  std::uint64_t sum = 0;
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<Word> tag;
  const hn::Repartition<std::uint32_t, decltype(tag)> halves;
  auto sums = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    const auto loaded =
        hn::LoadU(hn::Rebind<Unsigned, decltype(tag)>(), reinterpret_cast<const Unsigned*>(records) + i);
    auto words = hn::Zero(tag);
    if constexpr (std::is_same_v<Unsigned, Word>) {
      words = loaded;
    } else {
      words = hn::PromoteTo(tag, loaded);
    }
    for (const Word salt : round_salts) {
      const auto salted = hn::BitCast(halves, hn::Xor(words, hn::Set(tag, salt)));
      const auto swapped = hn::BitCast(tag, hn::Shuffle2301(hn::BitCast(halves, words)));
      words = hn::Add(hn::MulEven(salted, hn::Shuffle2301(salted)), swapped);
    }
    sums = hn::Add(sums, words);
  }
  sum = hn::GetLane(hn::SumOfLanes(tag, sums));
#endif
  for (; i < count; ++i) {
    Unsigned value = 0;
    std::memcpy(&value, records + i * sizeof value, sizeof value);
    sum += hash_integer(value);
  }
  return sum;
}

std::uint64_t HashRecords(const std::byte* records, std::size_t record_size, std::size_t count) {
  if (record_size == 8) return hash_integers<std::uint64_t>(records, count);
  if (record_size == 4) return hash_integers<std::uint32_t>(records, count);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += XXH3_64bits(records + i * record_size, record_size);
  return sum;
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

HWY_EXPORT(PackItems);
HWY_EXPORT(FindCells);
HWY_EXPORT(HashRecords);

HWY_EXPORT(CopyPastCache);
HWY_EXPORT(WordsRise);

unsigned pack_items(const Word* words, std::size_t count, unsigned number_bits, Word* items) {
  return HWY_DYNAMIC_DISPATCH(PackItems)(words, count, number_bits, items);
}

void find_cells(const Grid& grid, const Word* words, std::size_t count, std::uint32_t* cells) {
  HWY_DYNAMIC_DISPATCH(FindCells)(grid, words, count, cells);
}

std::uint64_t hash_records(const std::byte* records, std::size_t record_size, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(HashRecords)(records, record_size, count);
}

void copy_past_cache(const std::byte* from, std::size_t size, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(CopyPastCache)(from, size, to);
}

bool words_rise(const Word* words, std::size_t count, bool strictly) {
  return HWY_DYNAMIC_DISPATCH(WordsRise)(words, count, strictly);
}

}  // namespace vastsort
#endif
