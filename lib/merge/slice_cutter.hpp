// Cuts sorted pieces into slices that can be merged independently.
#pragma once

#include "record/record_order.hpp"

namespace vastsort {

/// Takes from each piece, and returns, the records that come before record `position` of piece `pivot`.
/// With `inclusive`, that record too. Positions break ties, so equal keys can be cut anywhere.
Pieces take_before(const RecordOrder& order, Pieces& pieces, std::size_t pivot, std::size_t position,
                   bool inclusive);

/// Puts the pieces, none of them empty, in the order in which they only need joining, if there is one.
bool chain(const RecordOrder& order, Pieces& pieces);

class SliceCutter {
 public:
  /// A slice weighs at most `capacity`, or else is one record.
  SliceCutter(const RecordOrder& order, Pieces pieces, std::size_t capacity);

  /// The next slice of the output, without empty pieces; empty at the end.
  Pieces next();

 private:
  Pieces take_lower_half(Pieces& pieces, std::size_t weight) const;
  Pieces take_front(Pieces& pieces) const;

  struct Part {
    Pieces pieces;
    bool chained;  // Then they are stored last first.
  };

  const RecordOrder& order_;
  std::size_t capacity_;
  std::vector<Part> waiting_;  // The last comes first.
};

}  // namespace vastsort
