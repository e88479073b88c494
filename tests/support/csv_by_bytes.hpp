// CSV read one byte at a time, to check the vector code against.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

struct CsvByBytes {
  std::vector<std::uint32_t> ends;
  std::vector<std::vector<std::string>> rows;  // Cells without quotes, but with blanks.

  explicit CsvByBytes(std::string_view text, char separator) {
    enum { at_start, in_text, in_quotes, after_quote } state = at_start;
    std::vector<std::string> row(1);
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char byte = text[at];
      if (state == in_quotes) {
        if (byte == '"') state = after_quote;
        if (byte != '"') row.back() += byte;
      } else if (byte == separator) {
        row.emplace_back();
        state = at_start;
      } else if (byte == '\n') {
        ends.push_back(at + 1);
        rows.push_back(row);
        row = {""};
        state = at_start;
      } else if (byte == '"' && state != in_text) {
        row.back() = state == at_start ? "" : row.back() + byte;
        state = in_quotes;
      } else {
        row.back() += byte;
        if (byte != ' ' || state != at_start) state = in_text;
      }
    }
  }
};
