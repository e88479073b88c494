// Splits a row of CSV into its cells.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "format/tables/cell_text.hpp"
#include "format/tables/csv_marks.hpp"

namespace vastsort {

/// The separator of a table with one column. No row holds it outside quotes, but as its end.
inline constexpr char no_separator = '\n';

/// For one thread. It keeps its memory from row to row.
class CsvCells {
 public:
  explicit CsvCells(char separator) : separator_(separator) {}

  /// Finds the first `most` cells, at least one. `row` may have its line end, and slack_bytes after it must
  /// be readable. A blank row has one empty cell.
  void split(std::string_view row, std::size_t most = SIZE_MAX) {
    row_ = row;
    while (row_.ends_with('\n') || row_.ends_with('\r')) row_.remove_suffix(1);
    for (;; starts_.resize(2 * starts_.size())) {
      const std::size_t room = std::min(most, starts_.size() - 1);
      size_ = find_unquoted(row_, separator_, separator_, {&starts_[1], room});
      if (size_ == most) return;
      if (size_ < room) break;
    }
    starts_[++size_] = row_.size() + 1;
  }

  std::size_t size() const { return size_; }

  /// With its quotes and blanks. Empty if the row is too short.
  std::string_view written(std::size_t cell) const {
    if (cell >= size_) return {row_.data(), 0};
    return {row_.data() + starts_[cell], starts_[cell + 1] - starts_[cell] - 1};
  }

  /// Without its quotes and outer blanks. Empty if the row is too short. slack_bytes after it are readable,
  /// and it lasts until the next call.
  std::string_view text(std::size_t cell) {
    const std::string_view text = written(cell);
    const auto is_ordinary = [](char byte) { return static_cast<unsigned char>(byte) > '"'; };
    if (!text.empty() && is_ordinary(text.front()) && is_ordinary(text.back())) return text;
    return without_blanks(unquoted(text));
  }

  /// Without its quotes, but with its blanks. It lasts until the next call.
  std::string_view unquoted(std::string_view written);

  /// Whether the last cell opens a quote and does not close it.
  bool ends_inside_quotes();

 private:
  static constexpr std::size_t first_room = 128;

  char separator_;
  std::string_view row_;
  std::vector<std::uint32_t> starts_ = std::vector<std::uint32_t>(first_room);  // And where one more would.
  std::size_t size_ = 0;
  ByteBuilder unquoted_;
  bool was_unclosed_ = false;
};

}  // namespace vastsort
