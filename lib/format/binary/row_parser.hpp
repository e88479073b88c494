// Turns rows of text into binary records: the inverse of --dump.
#pragma once

#include <memory>

#include "format/text_format.hpp"
#include "record/layout.hpp"
#include "record/record_buffer.hpp"

namespace vastsort {

/// Thread-safe.
class RowParser {
 public:
  /// `peek` and `name` are the first input's.
  RowParser(const Options& options, const Layout& layout, const Peek& peek, std::string_view name);

  std::size_t record_size() const { return record_size_; }

  /// An empty row gives no record, unless the record is one string.
  std::size_t count_records(const Records& rows) const;

  /// Throws BadRow.
  void append_records(const Records& rows, RecordBuffer& to) const;

 private:
  struct Value {
    std::string name;
    std::uint32_t offset;
    Type type;
    std::size_t cell;
  };

  void match_columns(const std::vector<std::string>& columns);
  std::string_view content_of(ConstBytes row) const;
  bool is_skipped(std::string_view content) const { return content.empty() && !keeps_empty_rows_; }
  void split_line(std::string_view line, std::vector<std::string_view>& cells) const;
  void require_cells(std::size_t count) const;
  void store(const Value& value, std::string_view cell, std::byte* record) const;

  std::size_t record_size_;
  bool is_csv_;
  std::optional<char> separator_;
  std::vector<Value> values_;
  std::size_t cells_ = 0;  // In each row.
  bool keeps_empty_rows_ = false;
};

/// The options by which such rows are found and their header is dropped, without those for the records.
Options options_for_rows(const Options& options);

/// And the other way round.
Options options_for_records(Options options);

}  // namespace vastsort
