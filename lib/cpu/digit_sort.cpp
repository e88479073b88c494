#include "cpu/digit_sort.hpp"

#include <array>
#include <bit>
#include <utility>

#include "cpu/column_sort.hpp"
#include "record/word_loops.hpp"
#include "runtime/staggered_loop.hpp"

namespace vastsort {
namespace {

/// With more, a pass would fill more places at once than a core's cache can hold.
constexpr unsigned most_digit_bits = 11;

/// The digits have this many bits more than it takes to number the words, so that few words tie.
constexpr unsigned spare_bits = 5;

/// For fewer words, clearing and summing the counts takes longer than the passes.
constexpr std::size_t least_words_for_digits = 128;

/// With fewer, visiting each possible value takes longer than a second pass over the words.
constexpr std::size_t least_words_per_counted_value = 2;

/// Narrower gaps, such as those between the digits of a text, cost less than closing them does.
constexpr unsigned least_gap_bits = 5;

/// Where a word is likely to tie with more others than this, insertion would undo the gain.
constexpr double most_expected_ties = 4;

/// A word that must move further shows a crowd of ties, which is sorted on its own.
constexpr std::size_t longest_insertion = 16;

/// With 64-byte vectors, the quicksort is as fast as the passes or faster. With 32-byte ones it takes up to
/// three times as long for 64-bit words. For 32-bit words, the passes were a third faster on AMD's cores and
/// slower on Intel's.
template <class Unsigned>
bool digits_beat_vectors() {
  constexpr std::size_t wide_vector_bytes = 64;
  if (vector_bytes() >= wide_vector_bytes) return false;
#ifdef __x86_64__
  return sizeof(Unsigned) == sizeof(std::uint64_t) || __builtin_cpu_is("amd");
#else
  return sizeof(Unsigned) == sizeof(std::uint64_t);
#endif
}

using DigitCounts = std::array<std::uint32_t, std::size_t{1} << most_digit_bits>;

/// Turns counts into places. Returns the chance that two words have the same digit.
double counts_to_places(std::span<std::uint32_t> counts) {
  std::uint64_t pairs = 0;
  std::uint32_t place = 0;
  for (std::uint32_t& entry : counts) {
    const std::uint32_t count = std::exchange(entry, place);
    pairs += std::uint64_t{count} * count;
    place += count;
  }
  return static_cast<double>(pairs - place) / place / place;
}

template <class Unsigned, class DigitOf>
void scatter_by_digit(const Unsigned* from, std::size_t count, DigitCounts& places, Unsigned* to,
                      DigitOf digit_of) {
  staggered_loop(
      count, [=](std::size_t i) { return digit_of(from[i]); },
      [&](std::size_t, std::size_t digit) { return places[digit]++; },
      [=](std::size_t i, std::uint32_t place) { to[place] = from[i]; });
}

/// Neighbouring bits in which all words agree.
struct Gap {
  unsigned start = 0;
  unsigned width = 0;
};

/// The first wide gap below the top of the `differing` bits, if fewer than `wanted_bits` of those are above
/// it. A pair of ids in one word has one, and the digits would be wasted on it.
template <class Unsigned>
Gap first_gap(Unsigned differing, unsigned wanted_bits) {
  for (unsigned above = 0; differing != 0 && above + 1 < wanted_bits; ++above) {
    const unsigned end = std::bit_width(differing) - 1;
    differing ^= Unsigned{1} << end;
    const unsigned start = std::bit_width(differing);
    if (end - start >= least_gap_bits) return {start, end - start};
  }
  return {};
}

/// Calls `sort` while the words' higher bits have moved down over the gap.
template <class Unsigned, class Sort>
void without_gap(std::span<Unsigned> words, Gap gap, const Sort& sort) {
  const Unsigned below = (Unsigned{1} << gap.start) - 1;
  const Unsigned shared = words[0] & ((Unsigned{1} << gap.width) - 1) << gap.start;
  for (Unsigned& word : words) word = (word >> gap.width & ~below) | (word & below);
  sort();
  for (Unsigned& word : words) word = (word & ~below) << gap.width | shared | (word & below);
}

/// For words that agree in their lowest `shift` bits, as floats on a grid do. Returns false unless they have
/// so few possible values that most of those repeat.
template <class Unsigned>
bool sort_by_counting(std::span<Unsigned> words, Unsigned lowest, Unsigned highest, unsigned shift,
                      Bytes spare) {
  if ((highest - lowest) >> shift >= words.size() / least_words_per_counted_value) return false;
  const std::span counts(reinterpret_cast<std::uint32_t*>(spare.data()), ((highest - lowest) >> shift) + 1);
  std::ranges::fill(counts, 0);
  staggered_loop(
      words.size(), [=](std::size_t i) { return (words[i] - lowest) >> shift; },
      [=](std::size_t, Unsigned value) { ++counts[value]; });

  // Writing too many, which the next value overwrites, spares a branch that is hard to predict.
  constexpr std::size_t written_at_once = 16;
  Unsigned value = lowest;
  for (const std::uint32_t count : counts) {
    if (count <= written_at_once && words.size() >= written_at_once) {
      std::fill_n(words.data(), written_at_once, value);
    } else {
      std::fill_n(words.data(), count, value);
    }
    words = words.subspan(count);
    value += Unsigned{1} << shift;
  }
  return true;
}

}  // namespace

template <class Unsigned>
void DigitSort::operator()(std::span<Unsigned> words, Bytes spare) const {
  const Records all(std::as_bytes(words), sizeof(Unsigned));
  if (!sort_in_columns({&all, 1}, words, spare)) sort_uneven(words, spare);
}

template <class Unsigned>
void DigitSort::sort_uneven(std::span<Unsigned> all, Bytes spare) const {
  const std::size_t count = all.size();
  if (count < least_words_for_digits) return quicksort_(all);
  Unsigned* const words = all.data();
  const auto [lowest, highest] = range_of(words, count);
  if (lowest == highest) return;
  const Unsigned differing = differing_bits(words, count);
  if (sort_by_counting(all, lowest, highest, std::countr_zero(differing), spare)) return;
  if (!digits_beat_vectors<Unsigned>()) return quicksort_(all);
  if (const Gap gap = first_gap(differing, std::bit_width(count) + spare_bits); gap.start > 0)
    return without_gap(all, gap, [&] { (*this)(all, spare); });
  const unsigned range_bits = std::bit_width<Unsigned>(highest - lowest);
  const unsigned wanted_bits = std::min<unsigned>(std::bit_width(count) + spare_bits, range_bits);
  const unsigned digit_bits = std::min((wanted_bits + 1) / 2, most_digit_bits);
  const unsigned shift = range_bits - std::min(range_bits, 2 * digit_bits);
  const std::size_t digits = std::size_t{1} << digit_bits;
  const auto top_bits = [lowest = lowest, shift](Unsigned word) { return (word - lowest) >> shift; };
  const auto low_digit = [=](Unsigned word) { return top_bits(word) & (digits - 1); };
  const auto high_digit = [lowest = lowest, by = shift + digit_bits](Unsigned word) {
    return (word - lowest) >> by;
  };

  DigitCounts low;
  DigitCounts high;
  std::fill_n(low.begin(), digits, 0);
  std::fill_n(high.begin(), digits, 0);
  staggered_loop(
      count, [=](std::size_t i) { return top_bits(words[i]); },
      [&](std::size_t, Unsigned top) {
        ++low[top & (digits - 1)];
        ++high[top >> digit_bits];
      });
  const double tie_chance = counts_to_places({low.data(), digits}) * counts_to_places({high.data(), digits});
  if (shift > 0 && tie_chance * static_cast<double>(count) > most_expected_ties) return quicksort_(all);
  auto* const halfway = reinterpret_cast<Unsigned*>(spare.data());
  scatter_by_digit(words, count, low, halfway, low_digit);
  scatter_by_digit(halfway, count, high, words, high_digit);
  if (shift == 0) return;

  for (std::size_t next = 1; next < count; ++next) {
    const Unsigned word = words[next];
    if (words[next - 1] <= word) [[likely]]
      continue;
    if (next >= longest_insertion && word < words[next - longest_insertion]) {
      Unsigned* const first_tie = std::ranges::lower_bound(words, words + next, top_bits(word), {}, top_bits);
      Unsigned* const end =
          std::ranges::upper_bound(words + next, words + count, top_bits(word), {}, top_bits);
      (*this)(std::span(first_tie, end), spare);
      next = end - words - 1;
      continue;
    }
    std::size_t place = next;
    for (; place > 0 && word < words[place - 1]; --place) words[place] = words[place - 1];
    words[place] = word;
  }
}

template void DigitSort::sort_uneven(std::span<std::uint32_t>, Bytes) const;
template void DigitSort::sort_uneven(std::span<std::uint64_t>, Bytes) const;
template void DigitSort::operator()(std::span<std::uint32_t>, Bytes) const;
template void DigitSort::operator()(std::span<std::uint64_t>, Bytes) const;

}  // namespace vastsort
