// Cuts sorted pieces into slices that can be merged independently.
#pragma once

#include <vector>

#include "io/sink.hpp"
#include "record/key_order.hpp"

namespace vastsort {

/// Each piece is sorted. Among equal keys, an earlier piece's records come first.
using Pieces = std::vector<ConstBytes>;

/// Takes from each piece, and returns, the records that come before record `position` of piece `pivot`.
/// With `inclusive`, that record too. Positions break ties, so equal keys can be cut anywhere.
Pieces take_before(const KeyOrder& order, Pieces& pieces, std::size_t pivot, std::size_t position,
                   bool inclusive);

/// Puts the pieces in the order in which they only need joining, if there is one.
bool chain(const KeyOrder& order, Pieces& pieces);

class SliceCutter {
 public:
  /// A slice has at most `capacity` records, which must be two or more.
  SliceCutter(const KeyOrder& order, Pieces pieces, std::size_t capacity);

  /// The next slice of the output, without empty pieces; empty at the end.
  Pieces next();

 private:
  Pieces take_lower_half(Pieces& pieces, std::size_t bytes) const;
  Pieces take_front(Pieces& pieces) const;

  struct Part {
    Pieces pieces;
    bool chained;  // Then they are stored last first.
  };

  const KeyOrder& order_;
  std::size_t capacity_bytes_;
  std::vector<Part> waiting_;  // The last comes first.
};

}  // namespace vastsort
