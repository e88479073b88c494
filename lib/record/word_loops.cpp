#include "record/word_loops.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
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

// An integer's hash is two rounds. Each multiplies the two halves of the salted word, and adds that word with
// its halves swapped. Products of whole words would take several times as long on most vector units.
constexpr std::array<Word, 2> round_salts{0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9};

HWY_INLINE Word hash_integer(Word word) {
  for (const Word salt : round_salts) {
    word ^= salt;
    word = (word & UINT32_MAX) * (word >> 32) + std::rotl(word, 32);
  }
  return word;
}

/// What a device has written is in no core's cache, and the hardware does not fetch across small pages.
constexpr std::size_t bytes_hashed_ahead = 2048;

#if HWY_TARGET != HWY_SCALAR
template <class Tag>
HWY_INLINE hn::Vec<Tag> hash_round(Tag tag, hn::Vec<Tag> words, hn::Vec<Tag> salts) {
  const hn::Repartition<std::uint32_t, Tag> halves;
  const auto salted = hn::BitCast(halves, hn::Xor(words, salts));
  const auto swapped = hn::Shuffle2301(salted);
  return hn::Add(hn::MulEven(salted, swapped), hn::BitCast(tag, swapped));
}

/// A vector of words, from integers of their size or half of it.
template <class Unsigned, class Tag>
HWY_INLINE hn::Vec<Tag> load_as_words(Tag tag, const Unsigned* from) {
  if constexpr (std::is_same_v<Unsigned, Word>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<Unsigned, Tag>(), from));
  }
}

/// Each lane holds a record, or a part of one, that has passed one round.
template <class Tag>
HWY_INLINE hn::Vec<Tag> bind_to_positions(Tag tag, hn::Vec<Tag> lanes, hn::Vec<Tag> positions) {
  const auto bound = hash_round(tag, hn::Add(lanes, positions), hn::Set(tag, round_salts[1]));
  return hash_round(tag, bound, hn::Set(tag, round_salts[0]));
}

/// For records of one or two integers, a vector of them at a time.
template <class Unsigned, std::size_t integers>
HWY_INLINE std::uint64_t hash_placed_integers(const std::byte* records,
                                              std::span<const std::uint32_t> positions) {
  const hn::ScalableTag<Word> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto hash_vector = [&](const Unsigned* from, const std::uint32_t* places) HWY_ATTR {
    auto first = load_as_words(tag, from);
    auto rest = hn::Zero(tag);
    if constexpr (integers == 2) {
      hn::LoadInterleaved2(tag, from, first, rest);
      rest = hash_round(tag, rest, hn::Set(tag, round_salts[1]));
    }
    first = hash_round(tag, first, hn::Set(tag, round_salts[0]));
    return bind_to_positions(tag, hn::Add(first, rest), load_as_words(tag, places));
  };
  const auto* values = reinterpret_cast<const Unsigned*>(records);
  auto sums = hn::Zero(tag);
  std::size_t i = 0;
  for (; i + lanes <= positions.size(); i += lanes) {
    for (std::size_t part = 0; part < integers; ++part)
      __builtin_prefetch(records + (i * integers + part * lanes) * sizeof(Unsigned) + bytes_hashed_ahead);
    sums = hn::Add(sums, hash_vector(values + i * integers, &positions[i]));
  }
  if (const std::size_t left = positions.size() - i; left > 0) {
    std::array<Unsigned, integers * hn::MaxLanes(tag)> last_values{};
    std::array<std::uint32_t, hn::MaxLanes(tag)> last_positions{};
    std::memcpy(last_values.data(), values + i * integers, left * integers * sizeof(Unsigned));
    std::ranges::copy(positions.last(left), last_positions.begin());
    const auto hashes = hash_vector(last_values.data(), last_positions.data());
    sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(tag, left), hashes));
  }
  return hn::GetLane(hn::SumOfLanes(tag, sums));
}

/// For records of a vector or more, whose last vector overlaps the one before it. Each lane sums its own
/// words of a record, and is bound to the position by itself, which spares adding the lanes up.
template <class Tag>
HWY_INLINE std::uint64_t hash_placed_vectors(Tag tag, const std::byte* records, std::size_t record_size,
                                             std::span<const std::uint32_t> positions) {
  const std::size_t step = hn::Lanes(tag) * sizeof(Word);
  const auto first_salts = hash_round(tag, hn::Iota(tag, 1), hn::Set(tag, round_salts[1]));
  const auto load = [&](std::size_t at) HWY_ATTR {
    __builtin_prefetch(records + at + bytes_hashed_ahead);
    const hn::Repartition<std::uint8_t, Tag> bytes;
    return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(records + at)));
  };
  auto sums = hn::Zero(tag);
  for (const std::uint32_t position : positions) {
    auto salts = first_salts;
    auto lanes = hn::Zero(tag);
    for (std::size_t at = 0; at + step < record_size; at += step) {
      lanes = hn::Add(lanes, hash_round(tag, load(at), salts));
      salts = hn::Add(salts, hn::Set(tag, round_salts[0]));
    }
    lanes = hn::Add(lanes, hash_round(tag, load(record_size - step), salts));
    sums = hn::Add(sums, bind_to_positions(tag, lanes, hn::Set(tag, position)));
    records += record_size;
  }
  return hn::GetLane(hn::SumOfLanes(tag, sums));
}
#endif

template <class Unsigned>
HWY_INLINE std::uint64_t hash_integers(const std::byte* records, std::size_t count) {
  std::uint64_t sum = 0;
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<Word> tag;
  auto sums = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    __builtin_prefetch(records + i * sizeof(Unsigned) + bytes_hashed_ahead);
    auto words = load_as_words(tag, reinterpret_cast<const Unsigned*>(records) + i);
    for (const Word salt : round_salts) words = hash_round(tag, words, hn::Set(tag, salt));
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

std::uint64_t HashPlacedRecords(const std::byte* records, std::size_t record_size,
                                std::span<const std::uint32_t> positions) {
#if HWY_TARGET != HWY_SCALAR
  if (record_size == 4) return hash_placed_integers<std::uint32_t, 1>(records, positions);
  if (record_size == 8) return hash_placed_integers<Word, 1>(records, positions);
  if (record_size == 16) return hash_placed_integers<Word, 2>(records, positions);
  const auto fills = [&](auto tag) HWY_ATTR { return record_size >= hn::Lanes(tag) * sizeof(Word); };
  if (const hn::ScalableTag<Word> tag; fills(tag))
    return hash_placed_vectors(tag, records, record_size, positions);
  if (const hn::CappedTag<Word, 2> tag; fills(tag))
    return hash_placed_vectors(tag, records, record_size, positions);
#endif
  std::uint64_t sum = 0;
  for (const std::uint32_t position : positions) {
    sum += hash_integer(XXH3_64bits(records, record_size) + position);
    records += record_size;
  }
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

template <class Unsigned>
HWY_INLINE bool any_of_size_has_all_or_none(Unsigned bits, const std::byte* integers, std::size_t count) {
  Unsigned found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Unsigned value = 0;
    std::memcpy(&value, integers + i * sizeof value, sizeof value);
    found |= static_cast<Unsigned>((value & bits) == 0) | static_cast<Unsigned>((value & bits) == bits);
  }
  return found != 0;
}

bool AnyHasAllOrNone(Word bits, const std::byte* integers, std::size_t size, std::size_t count) {
  return size == sizeof(Word)
             ? any_of_size_has_all_or_none(bits, integers, count)
             : any_of_size_has_all_or_none(static_cast<std::uint32_t>(bits), integers, count);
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
HWY_EXPORT(PackItems);
HWY_EXPORT(FindCells);
HWY_EXPORT(HashRecords);
HWY_EXPORT(HashPlacedRecords);
HWY_EXPORT(CopyPastCache);
HWY_EXPORT(AnyHasAllOrNone);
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

unsigned pack_items(const Word* words, std::size_t count, unsigned number_bits, Word* items) {
  return HWY_DYNAMIC_DISPATCH(PackItems)(words, count, number_bits, items);
}

void find_cells(const Grid& grid, const Word* words, std::size_t count, std::uint32_t* cells) {
  HWY_DYNAMIC_DISPATCH(FindCells)(grid, words, count, cells);
}

std::uint64_t hash_records(const std::byte* records, std::size_t record_size, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(HashRecords)(records, record_size, count);
}

std::uint64_t hash_placed_records(const std::byte* records, std::size_t record_size,
                                  std::span<const std::uint32_t> positions) {
  return HWY_DYNAMIC_DISPATCH(HashPlacedRecords)(records, record_size, positions);
}

void copy_past_cache(const std::byte* from, std::size_t size, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(CopyPastCache)(from, size, to);
}

bool any_has_all_or_none(Word bits, const std::byte* integers, std::size_t size, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(AnyHasAllOrNone)(bits, integers, size, count);
}

bool words_rise(const Word* words, std::size_t count, bool strictly) {
  return HWY_DYNAMIC_DISPATCH(WordsRise)(words, count, strictly);
}

}  // namespace vastsort
#endif
