// Relates the values of a numeric key to its normalised words, and places a histogram's edges among them.
#pragma once

#include <vector>

#include "ops/modes.hpp"
#include "record/key_order.hpp"

namespace vastsort {

class NumberLine {
 public:
  /// For the first numeric key, whatever its direction.
  explicit NumberLine(const Layout& layout);

  /// Replaces the records with their numbers, side by side. 128-bit integers become f64.
  void keep_numbers(std::byte* records, std::size_t count) const;

  /// The order of those numbers. Each is one word.
  const KeyOrder& order() const { return order_; }
  bool is_single_precision() const { return type_.kind == Kind::floating && type_.size == 4; }

  Word lowest_finite() const { return lowest_finite_; }
  Word highest_finite() const { return highest_finite_; }

  /// Rounded to f64, as NumPy does before it compares with an edge.
  double value(Word word) const;

  /// As numpy.histogram_bin_edges.
  std::vector<double> edges(Range range, std::size_t bins) const;

  /// Where each class of words starts, after that of -inf: below the edges, each bin, above them, +inf, NaN.
  /// Classes that no word can reach are left off the end.
  std::vector<Word> boundaries(const std::vector<double>& edges) const;

 private:
  std::size_t record_size_;
  Key key_;
  Type type_;  // Of the kept numbers.
  KeyOrder order_;
  Word lowest_finite_ = 0;
  Word highest_finite_ = 0;
};

}  // namespace vastsort
