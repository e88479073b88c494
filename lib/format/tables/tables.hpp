// CSV and JSON Lines, sorted by named keys.
#pragma once

#include "format/text_format.hpp"

namespace vastsort {

struct TableUse {
  /// For -u, --count and the set operations: untyped cells of equal value get different keys unless they are
  /// spelled alike.
  bool spelling_matters = false;

  /// A table opened with the same options, whose keys must compare with this one's. Each key is read as it is
  /// there, wherever its column lies here. It is only used while opening.
  const TextFormat* like = nullptr;
};

/// Fails on options that tables cannot be sorted by. Reads nothing.
void check_table_options(const Options& options);

/// Whether `{` comes first, after any byte order mark and blanks.
bool starts_as_json(std::string_view start);

/// `peek` and `name` are the first input's. With no keys, all columns are the keys, and only make_keyer()
/// fails if one of them is ambiguous.
std::unique_ptr<TextFormat> open_csv(const Options& options, const Peek& peek, std::string_view name,
                                     const TableUse& use);

/// With no keys, all rows are equal.
std::unique_ptr<TextFormat> open_jsonl(const Options& options, const Peek& peek, std::string_view name,
                                       const TableUse& use);

}  // namespace vastsort
