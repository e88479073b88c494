// The keys of a table as the user writes them, and how their cells are read.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vastsort/vastsort.hpp"

namespace vastsort {

inline constexpr std::string_view table_type_names =
    "text, nocase, version, num, num-comma, date, date=FORMAT";

enum class CellType {
  plain,
  plain_numbers,  // The order of `plain`, for a column that starts with nothing but numbers.
  plain_dates,    // The order of `plain`, in codes that are short for ISO dates and longer for other text.
  text,
  nocase,
  version,
  point_number,
  comma_number,
  date,
};

struct CellReading {
  CellType type = CellType::plain;
  bool is_typed = false;      // The user gave the type. Otherwise it comes from the first rows.
  std::string date_format{};  // For strptime(). Unless is_typed, any time of day may follow it.
  std::string unit{};         // Unless is_typed, the one currency sign or unit that numbers may have.

  bool is_plain() const { return type <= CellType::plain_dates; }
  bool reads_written_numbers() const {
    return type == CellType::point_number || type == CellType::comma_number;
  }
  bool reads_numbers_or_dates() const { return reads_written_numbers() || type == CellType::date; }
};

struct TableKey {
  std::string name;
  CellReading reading{};
  bool descending = false;
};

/// Each is NAME[:TYPE][:desc]. Options::reverse is applied.
std::vector<TableKey> parse_table_keys(const Options& options);

/// The places of the names that equal `name` or, if none does, that differ only in case and outer blanks.
std::vector<std::size_t> find_names(std::span<const std::string> names, std::string_view name);

/// For messages: the first few names, quoted.
std::string list_names(std::span<const std::string> names);

/// For messages: the start of a cell, quoted.
std::string quote_cell(std::string_view cell);

/// For the message that `name` was not found: a hint if its end may be a mistyped TYPE, or else nothing.
std::string type_hint(std::string_view name);

}  // namespace vastsort
