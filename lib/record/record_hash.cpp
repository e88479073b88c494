#include "record/record_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "record/record_copy.hpp"

// Highway compiles this once for each instruction set.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "record/record_hash.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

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

HWY_INLINE std::uint64_t hash_words(const std::byte* records, std::size_t count) {
  std::uint64_t sum = 0;
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<Word> tag;
  auto sums = hn::Zero(tag);
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    __builtin_prefetch(records + i * sizeof(Word) + bytes_hashed_ahead);
    auto words = hn::LoadU(tag, reinterpret_cast<const Word*>(records) + i);
    for (const Word salt : round_salts) words = hash_round(tag, words, hn::Set(tag, salt));
    sums = hn::Add(sums, words);
  }
  sum = hn::GetLane(hn::SumOfLanes(tag, sums));
#endif
  for (; i < count; ++i) sum += hash_integer(load_u64(records + i * sizeof(Word)));
  return sum;
}

/// A vector holds twice as many of these if they are mixed within 32 bits. The hash is the product of the
/// record when it is half mixed and when it is fully. Without either shift, sums of two would often agree.
HWY_INLINE std::uint64_t hash_half_words(const std::byte* records, std::size_t count) {
  constexpr auto salt = static_cast<std::uint32_t>(round_salts[0]);
  constexpr auto odd_factor = static_cast<std::uint32_t>(round_salts[0] >> 32);
  constexpr int first_shift = 16;
  constexpr int second_shift = 15;
  std::uint64_t sum = 0;
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint32_t> tag;
  const hn::Repartition<Word, decltype(tag)> words;
  auto sums = hn::Zero(words);
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    __builtin_prefetch(records + i * sizeof(std::uint32_t) + bytes_hashed_ahead);
    const auto values = hn::LoadU(tag, reinterpret_cast<const std::uint32_t*>(records) + i);
    const auto half = hn::Xor(hn::Xor(values, hn::ShiftRight<first_shift>(values)), hn::Set(tag, salt));
    const auto spread = hn::Mul(half, hn::Set(tag, odd_factor));
    const auto full = hn::Xor(spread, hn::ShiftRight<second_shift>(spread));
    sums = hn::Add(
        sums, hn::Add(hn::MulEven(half, full), hn::MulEven(hn::Shuffle2301(half), hn::Shuffle2301(full))));
  }
  sum = hn::GetLane(hn::SumOfLanes(words, sums));
#endif
  for (; i < count; ++i) {
    const auto value = load_word<std::uint32_t>(records, i);
    const std::uint32_t half = value ^ value >> first_shift ^ salt;
    const std::uint32_t spread = half * odd_factor;
    sum += Word{half} * (spread ^ spread >> second_shift);
  }
  return sum;
}

std::uint64_t HashRecords(const std::byte* records, std::size_t record_size, std::size_t count) {
  if (record_size == 8) return hash_words(records, count);
  if (record_size == 4) return hash_half_words(records, count);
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

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(HashRecords);
HWY_EXPORT(HashPlacedRecords);

std::uint64_t hash_records(const std::byte* records, std::size_t record_size, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(HashRecords)(records, record_size, count);
}

std::uint64_t hash_placed_records(const std::byte* records, std::size_t record_size,
                                  std::span<const std::uint32_t> positions) {
  return HWY_DYNAMIC_DISPATCH(HashPlacedRecords)(records, record_size, positions);
}

}  // namespace vastsort
#endif
