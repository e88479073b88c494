// The forms that a record takes on its way through a sort.
#pragma once

#include <memory>
#include <optional>

#include "record/key_order.hpp"
#include "record/layout.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

struct ByteRange {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// A chunk holds input records, or with `index`, their keys and position.
/// A run holds groups: a chunk record, then its group's size if counted, then a high word for each sum.
/// The output holds the `kept` part of a group, then its size if counted.
struct Shape {
  Shape(const Layout& layout, const Options& options);

  /// For sorting groups into groups.
  Shape of_groups() const;

  std::size_t chunk_size() const { return chunk_order->record_size(); }
  std::size_t group_size() const { return group_order->record_size(); }
  std::size_t output_size() const { return kept.size + (counted ? sizeof(std::uint64_t) : 0); }
  std::size_t widest() const { return std::max(input_size, group_size()); }

  /// Whether a group takes something from each of its records.
  bool accumulates() const { return counted || !sums.empty(); }
  bool drops_records() const { return grouped || limit; }

  std::size_t input_size;
  std::optional<ByteRange> indexed_keys;  // With `index`: the part of an input record that is sorted.
  std::shared_ptr<const KeyOrder> chunk_order;
  std::shared_ptr<const KeyOrder> group_order;
  ByteRange kept;
  bool grouped;
  bool counted;
  std::vector<Field> sums;
  std::vector<Key> input_keys;  // For messages.
  std::size_t totals_offset;    // Of a group's size and high words.
  std::optional<std::uint64_t> limit;
  bool verified;
};

}  // namespace vastsort
