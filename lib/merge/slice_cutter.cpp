#include "merge/slice_cutter.hpp"

#include <numeric>

namespace vastsort {
namespace {

/// How many records of the piece are below `key`, or with `ties`, not above it.
std::size_t count_before(const RecordOrder& order, const Records& piece, ConstBytes key, bool ties) {
  const auto is_before = [&](std::size_t i) { return order.compare(piece[i], key) < (ties ? 1 : 0); };
  const std::size_t high = piece.count();
  if (high == 0 || !is_before(0)) return 0;
  if (is_before(high - 1)) return high;
  return first_number_that_fails(1, high - 1, is_before);
}

/// The pieces' numbers, ordered by one record of each.
template <class RecordOf>
std::vector<std::size_t> rank_by(const RecordOrder& order, const Pieces& pieces, RecordOf record_of) {
  std::vector<std::size_t> ranked(pieces.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, [&](std::size_t left, std::size_t right) {
    return order.compare(record_of(pieces[left]), record_of(pieces[right])) < 0;
  });
  return ranked;
}

}  // namespace

Pieces take_before(const RecordOrder& order, Pieces& pieces, std::size_t pivot, std::size_t position,
                   bool inclusive) {
  const ConstBytes key = pieces[pivot][position];
  Pieces taken;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const std::size_t count =
        i == pivot ? position + (inclusive ? 1 : 0) : count_before(order, pieces[i], key, i < pivot);
    if (count > 0) taken.push_back(pieces[i].first(count));
    pieces[i] = pieces[i].after(count);
  }
  return taken;
}

bool chain(const RecordOrder& order, Pieces& pieces) {
  const auto precedes = [&](std::size_t left, std::size_t right) {
    return order.compare(pieces[left].back(), pieces[right].front()) < (left < right ? 1 : 0);
  };
  // Two neighbours that overlap settle it without the ranking, as a rule.
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    if (!precedes(i - 1, i) && !precedes(i, i - 1)) return false;
  }
  const auto ranked = rank_by(order, pieces, [](const Records& piece) { return piece.front(); });
  Pieces chained;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    if (i > 0 && !precedes(ranked[i - 1], ranked[i])) return false;
    chained.push_back(pieces[ranked[i]]);
  }
  pieces = std::move(chained);
  return true;
}

SliceCutter::SliceCutter(const RecordOrder& order, Pieces pieces, std::size_t capacity)
    : order_(order), capacity_(capacity) {
  waiting_.push_back({std::move(pieces), false});
}

Pieces SliceCutter::next() {
  while (!waiting_.empty()) {
    Part& part = waiting_.back();
    if (part.chained && !part.pieces.empty()) return take_front(part.pieces);
    std::erase_if(part.pieces, [](const Records& piece) { return piece.empty(); });
    const std::size_t weight = weight_of(part.pieces);
    if (weight <= capacity_) {
      Pieces slice = std::move(part.pieces);
      waiting_.pop_back();
      if (!slice.empty()) return slice;
    } else if (chain(order_, part.pieces)) {
      std::ranges::reverse(part.pieces);
      part.chained = true;
    } else {
      Pieces lower = take_lower_half(part.pieces, weight);
      waiting_.push_back({std::move(lower), false});
    }
  }
  return {};
}

/// The weighted median of the pieces' middles has about a quarter of the records, or more, on either side.
Pieces SliceCutter::take_lower_half(Pieces& pieces, std::size_t weight) const {
  const auto ranked = rank_by(order_, pieces, [](const Records& piece) { return piece[piece.count() / 2]; });
  auto pivot = ranked.begin();
  for (std::size_t below = 0; (below += pieces[*pivot].weight()) <= weight / 2;) ++pivot;
  const std::size_t middle = pieces[*pivot].count() / 2;
  Pieces lower = take_before(order_, pieces, *pivot, middle, false);
  // One heavy record can be both the median and the lowest.
  return lower.empty() ? take_before(order_, pieces, *pivot, middle, true) : lower;
}

Pieces SliceCutter::take_front(Pieces& pieces) const {
  Pieces slice;
  // A long piece goes alone, and so needs no copy.
  for (std::size_t weight = 0; weight <= capacity_ / 2 && !pieces.empty();) {
    Records& piece = pieces.back();
    const Records taken = piece.first_by_weight(capacity_ - weight);
    weight += taken.weight();
    if (weight > capacity_ && !slice.empty()) break;
    slice.push_back(taken);
    piece = piece.after(taken.count());
    if (piece.empty()) pieces.pop_back();
  }
  return slice;
}

}  // namespace vastsort
