// Finds the header of a CSV input, and with it the separator and the line end.
#pragma once

#include <optional>
#include <span>

#include "format/tables/table_keys.hpp"
#include "format/text_format.hpp"

namespace vastsort {

struct CsvHeader {
  char separator = ',';    // no_separator if there is one column.
  char terminator = '\n';  // The last byte of every row.
  std::string line_end = "\n";
  std::size_t size = 0;                // With any byte order mark, and the rows above the names.
  std::vector<std::string> columns{};  // None if the input is blank.
  std::optional<std::size_t> unclosed_quote_line{};  // Never set in a header that was found.
};

struct CsvHeaderSearch {
  std::span<const TableKey> keys;
  std::optional<char> separator;
  bool no_header = false;  // The columns are c0, c1 ...
};

/// The first row that holds every key or, with no keys, the first that is not blank. Fails if there is none,
/// unless the input is blank.
CsvHeader find_csv_header(const CsvHeaderSearch& search, const Peek& peek, std::string_view name);

/// Fails unless exactly one column has the key's name.
std::size_t find_csv_column(const CsvHeader& header, const TableKey& key, std::string_view name);

}  // namespace vastsort
