#include "cpu/classifier.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/vector_sort.hpp"

namespace vastsort {
namespace {

constexpr Word highest_word = std::numeric_limits<Word>::max();

std::vector<std::uint32_t> cells_of(const Grid& grid, std::span<const Word> words) {
  std::vector<std::uint32_t> cells(words.size());
  find_cells(grid, words.data(), words.size(), cells.data());
  return cells;
}

/// The most boundaries in one cell.
std::size_t crowding(const Grid& grid, std::span<const Word> boundaries) {
  const std::vector<std::uint32_t> cells = cells_of(grid, boundaries);
  std::size_t most = 0;
  for (std::size_t first = 0, i = 0; i < cells.size(); ++i) {
    if (cells[i] != cells[first]) first = i;
    most = std::max(most, i - first + 1);
  }
  return most;
}

Grid linear_grid(std::span<const Word> boundaries, int cell_bits) {
  const unsigned shift = std::max<int>(std::bit_width(boundaries.back() - boundaries.front()) - cell_bits, 0);
  const Word origin = (std::max<Word>(boundaries.front() >> shift, 1) - 1) << shift;
  return {origin, shift, false, static_cast<std::uint32_t>(((boundaries.back() - origin) >> shift) + 1)};
}

Grid logarithmic_grid(Word origin, int cell_bits) {
  constexpr int side_and_exponent_bits = 7;
  constexpr unsigned fraction_bits = 52;
  const unsigned kept = std::max(cell_bits - side_and_exponent_bits, 0);
  return {origin, fraction_bits - kept, true, 1U << (side_and_exponent_bits + kept)};
}

/// The cheapest grid that leaves the least to search. Words that need a fine grid use few of its cells, so
/// even a large table stays in the cache.
Grid choose_grid(std::span<const Word> boundaries) {
  if (boundaries.empty()) return {};
  const int bits = std::bit_width(boundaries.size());
  Grid best;
  int least_steps = std::numeric_limits<int>::max();
  for (const int extra_bits : {2, 6, 10}) {
    const int cell_bits = std::min(bits + extra_bits, 20);
    // Keys crowd round their median, as signed ones do round zero, or at one end, as sizes and counts do.
    for (const Grid& grid :
         {linear_grid(boundaries, cell_bits), logarithmic_grid(boundaries[boundaries.size() / 2], cell_bits),
          logarithmic_grid(boundaries.front(), cell_bits), logarithmic_grid(boundaries.back(), cell_bits)}) {
      const int steps = std::bit_width(crowding(grid, boundaries));
      if (steps == 1) return grid;
      if (steps >= least_steps) continue;
      best = grid;
      least_steps = steps;
    }
  }
  return best;
}

/// The lowest word of each word's cell.
std::vector<Word> cell_starts(const Grid& grid, std::span<const Word> words) {
  const std::vector<std::uint32_t> cells = cells_of(grid, words);
  std::vector<Word> starts(words.begin(), words.end());
  std::vector<Word> tried(words.size());
  for (Word step = Word{1} << 63; step > 0; step /= 2) {
    std::ranges::transform(starts, tried.begin(), [&](Word start) { return start - std::min(start, step); });
    const std::vector<std::uint32_t> reached = cells_of(grid, tried);
    for (std::size_t i = 0; i < words.size(); ++i) starts[i] = reached[i] == cells[i] ? tried[i] : starts[i];
  }
  return starts;
}

}  // namespace

Classifier::Classifier(std::span<const Word> boundaries) : Classifier(boundaries, choose_grid(boundaries)) {}

Classifier::Classifier(std::span<const Word> boundaries, const Grid& grid)
    : buckets_(boundaries.size() + 1), grid_(grid), boundaries_(boundaries.begin(), boundaries.end()) {
  // A boundary at the start of a cell is settled by the table alone; the others need the search.
  const std::vector<std::uint32_t> cells = cells_of(grid, boundaries);
  const std::vector<Word> starts = cell_starts(grid, boundaries);
  first_bucket_.reserve(grid.last_cell + 1);
  std::uint32_t most_inside = 0;
  for (std::uint32_t i = 0; i < boundaries.size(); ++i) {
    const bool at_start = boundaries[i] == starts[i];
    first_bucket_.resize(cells[i] + (at_start ? 0 : 1), i);
    if (!at_start) most_inside = std::max(most_inside, i + 1 - first_bucket_.back());
  }
  first_bucket_.resize(grid.last_cell + 1, static_cast<std::uint32_t>(boundaries.size()));
  search_steps_ = std::bit_width(most_inside);
  boundaries_.resize(boundaries.size() + (std::size_t{1} << search_steps_), highest_word);
}

Classifier Classifier::fit(std::span<Word> sample, std::size_t buckets, std::span<const Word> required) {
  VectorSort()(sample);
  std::vector<Word> boundaries;
  std::vector<bool> pinned;
  const auto add = [&](Word boundary, bool pin) {
    if (boundaries.empty() || boundaries.back() < boundary) {
      boundaries.push_back(boundary);
      pinned.push_back(pin);
    } else if (pin && boundaries.back() == boundary) {
      pinned.back() = true;
    }
  };
  const std::size_t step = std::max<std::size_t>(sample.size() / buckets, 1);
  for (std::size_t at = std::min(step, sample.size() - 1); at < sample.size(); at += step) {
    const auto [first, end] = std::equal_range(sample.begin(), sample.end(), sample[at]);
    const bool frequent = static_cast<std::size_t>(end - first) >= std::max<std::size_t>(step, 2);
    for (; !required.empty() && required[0] <= sample[at]; required = required.subspan(1))
      add(required[0], true);
    add(sample[at], frequent);
    if (frequent && sample[at] != highest_word) add(sample[at] + 1, true);
  }
  for (const Word boundary : required) add(boundary, true);

  // Moving lone boundaries to the start of their cells costs little balance, and often spares the search.
  const Grid grid = choose_grid(boundaries);
  const std::vector<Word> starts = cell_starts(grid, boundaries);
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    const bool alone =
        (i == 0 || starts[i - 1] != starts[i]) && (i + 1 == starts.size() || starts[i + 1] != starts[i]);
    if (alone && !pinned[i]) boundaries[i] = starts[i];
  }
  return {boundaries, grid};
}

bool Classifier::holds_one_word(std::size_t bucket) const {
  // The padding after the last boundary is the highest word.
  return bucket > 0 && boundaries_[bucket] - boundaries_[bucket - 1] == (bucket + 1 < buckets_ ? 1U : 0U);
}

std::size_t Classifier::classify(Word word) const {
  // For the few boundaries that this is used with, counting beats a search that branches.
  const std::span<const Word> boundaries = std::span(boundaries_).first(buckets_ - 1);
  if (boundaries.size() > 8) return std::ranges::upper_bound(boundaries, word) - boundaries.begin();
  return std::ranges::count_if(boundaries, [&](Word boundary) { return boundary <= word; });
}

void Classifier::classify(const Word* words, std::size_t count, std::uint32_t* buckets) const {
  find_cells(grid_, words, count, buckets);
  const std::uint32_t* first_bucket = first_bucket_.data();
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) buckets[i] = first_bucket[buckets[i]];
  if (search_steps_ == 0) return;

  // One step for all words before the next, so that no load waits for another. Masks keep out branches.
  for (std::uint32_t stride = 1U << (search_steps_ - 1); stride > 0; stride /= 2) {
    const Word* probes = boundaries_.data() + stride - 1;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) {
      buckets[i] += stride & (static_cast<std::uint32_t>(words[i] < probes[buckets[i]]) - 1);
    }
  }
  // The highest word also passes the padding.
  const auto last_bucket = static_cast<std::uint32_t>(buckets_ - 1);
  for (std::size_t i = 0; i < count; ++i) buckets[i] = std::min(buckets[i], last_bucket);
}

}  // namespace vastsort
