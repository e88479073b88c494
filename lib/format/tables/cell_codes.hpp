// Turns the values of one key of a table into codes that sort as bytes.
#pragma once

#include "format/key_codes.hpp"
#include "format/tables/cell_dates.hpp"
#include "format/tables/table_keys.hpp"

namespace vastsort {

/// Whether the cell is empty, or is NA or the like.
bool stands_for_no_value(std::string_view cell);

/// For one thread. slack_bytes after any text that is passed here must be readable.
class CellCoder {
 public:
  explicit CellCoder(TableKey key) : key_(std::move(key)) {}

  const CellReading& reading() const { return key_.reading; }

  /// `cell` has no quotes and no outer blanks. Returns whether other spellings have the same code.
  /// Throws RowError if the cell does not fit the reading.
  bool append_cell(std::string_view cell, ByteBuilder& to);

  /// Text that is never a number, under a plain reading, `text`, `nocase` or `version`.
  void append_string(std::string_view text, ByteBuilder& to) const;

  /// `number` must be a plain number.
  void append_number(std::string_view number, ByteBuilder& to) const;

  void append_boolean(bool value, ByteBuilder& to) const;

  static void append_no_value(ByteBuilder& to);

 private:
  bool append_unusual_cell(std::string_view cell, ByteBuilder& to);
  bool append_written_number(std::string_view cell, ByteBuilder& to);
  std::optional<Moment> read_date(std::string_view cell) const;
  [[noreturn]] void refuse(std::string_view cell) const;

  void set_direction(std::size_t start, ByteBuilder& to) const {
    if (key_.descending) invert_codes(start, to);
  }

  TableKey key_;
  ByteBuilder scratch_;
};

}  // namespace vastsort
