// Turns rows of text into records that sort as bytes, so that nothing further on knows the format.
#pragma once

#include "format/keyed_records.hpp"
#include "record/shuffle.hpp"
#include "record/string_order.hpp"
#include "runtime/pool.hpp"

namespace vastsort {

/// Thread-safe.
class KeyedRows {
 public:
  /// A record's payload is its row, or if `indexed`, the row's position in the input as a u64.
  KeyedRows(const std::shared_ptr<const TextFormat>& format, bool indexed)
      : KeyedRows(format, format->order(), indexed) {}

  /// An order with no keys may stand in for the format's own.
  KeyedRows(std::shared_ptr<const TextFormat> format, const RowOrder& order, bool indexed);

  /// Each row's key comes from its position.
  KeyedRows(std::shared_ptr<const TextFormat> format, ShuffleKeys shuffle, bool indexed);

  const TextFormat& format() const { return *format_; }
  const StringLayout& layout() const { return layout_; }
  bool is_indexed() const { return indexed_; }

  /// About the most bytes that the records of so many rows take.
  std::size_t bytes_for(std::size_t row_bytes, std::size_t rows) const;

  /// Appends the rows' records to `to`. Only if layout().has_key, since rows are otherwise their own records.
  /// Throws BadRow.
  void append_records(const Records& rows, std::uint64_t first_position, RecordBuffer& to) const;

 private:
  std::shared_ptr<const TextFormat> format_;
  RowOrder order_;
  bool indexed_;
  std::optional<ShuffleKeys> shuffle_;
  StringLayout layout_;
  mutable Pool<RowKeyer> keyers_;
};

}  // namespace vastsort
