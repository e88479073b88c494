// Sorts a table through its TextFormat alone.
#pragma once

#include <algorithm>

#include "format/tables/cell_text.hpp"
#include "format/tables/tables.hpp"
#include "support/error_text.hpp"
#include "support/peek_at.hpp"

namespace vastsort {

using Texts = std::vector<std::string>;

inline std::unique_ptr<TextFormat> open_table(const Options& options, const std::string& text,
                                              const TableUse& use = {}) {
  check_table_options(options);
  return (starts_as_json(text) ? open_jsonl : open_csv)(options, peek_at(text), "'first'", use);
}

inline std::string table_key(const TextFormat& format, const std::string& row) {
  ByteBuilder key;
  format.make_keyer()->append_key(PaddedText(row).text(), key);
  return std::string(key.text());
}

inline std::string counted_row(const TextFormat& format, const std::string& row) {
  ByteBuilder counted;
  format.append_counted(PaddedText(row).text(), 12, counted);
  return std::string(counted.text());
}

inline std::string sorted_table(const Options& options, const std::string& text) {
  const auto format = open_table(options, text);
  std::string rest = text.substr(format->header_size(peek_at(text), "'first'"));
  std::vector<std::pair<std::string, std::string>> rows;
  while (!rest.empty()) {
    std::uint32_t end = 0;
    if (format->find_rows(PaddedText(rest).text(), {&end, 1}) == 0) {
      rest += format->missing_end(rest);
      REQUIRE(format->find_rows(PaddedText(rest).text(), {&end, 1}) == 1);
    }
    rows.emplace_back(table_key(*format, rest.substr(0, end)), rest.substr(0, end));
    rest.erase(0, end);
  }
  format->check_whole_input();
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  std::string sorted = format->output_header();
  for (const auto& row : rows) sorted += row.second;
  return sorted;
}

inline void check_table_refused(const std::string& words, const Options& options, const std::string& text) {
  check_error(words, [&] { sorted_table(options, text); });
}

}  // namespace vastsort
