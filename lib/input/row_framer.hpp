// Cuts the blocks of one input into whole rows. Most of the search runs in parallel, on the guess that a
// block starts where a row does. The ordered step only finds where the true rows fall in with the guessed
// ones.
#pragma once

#include <optional>

#include "format/text_format.hpp"
#include "record/records.hpp"

namespace vastsort {

/// What rows will weigh as records.
struct RowCost {
  double per_byte = 1;
  double per_row = weight_of_offset;

  double of(double bytes, double rows) const { return bytes * per_byte + rows * per_row; }
};

/// The text of one claim.
struct TextBlock {
  /// Room in `ends` for the rows that come before the first one that was guessed right.
  static constexpr std::size_t spare_ends = 256;

  // New bytes lie near the end of the area, so that the rest of the block before can go in front of them.
  // The area is followed by slack.
  Bytes area{};
  std::size_t first = 0;
  std::size_t end = 0;

  std::span<std::uint32_t> ends{};  // spare_ends + 1 more than the rows that it may have.
  std::size_t guessed = 0;

  RowCost cost{};
  std::size_t most_weight = 0;
  bool ends_input = false;
  bool is_urgent = false;  // No more bytes may come until its rows have been used.

  // The result.
  Records rows{};
  ByteBuilder long_row{};  // Holds a row that is larger than the area.

  std::size_t most_rows() const { return ends.size() - spare_ends - 1; }
  std::span<std::uint32_t> guesses() const { return ends.subspan(spare_ends + 1); }
  std::string_view text(std::size_t from, std::size_t to) const {
    return text_of(area).substr(from, to - from);
  }
};

/// The parallel step.
void guess_rows(const TextFormat& format, TextBlock& block);

/// A row is longer than the limit.
struct RowTooLong {};

/// The ordered step. What a block cannot give waits here: part of a row, or whole rows beyond its weight.
class RowFramer {
 public:
  RowFramer(const TextFormat& format, std::size_t longest_row) : format_(format), longest_row_(longest_row) {}

  /// Sets the block's rows. Throws RowTooLong or RowError about the row that would have been its first.
  void frame(TextBlock& block);

  std::size_t waiting_bytes() const { return waiting_.size() - start_; }

  /// If not, what waits is part of one row.
  bool may_have_rows() const { return may_have_rows_; }

 private:
  std::string_view waiting() const { return waiting_.text().substr(start_); }
  void frame_in_place(TextBlock& block);
  std::span<std::uint32_t> confirm_guesses(TextBlock& block, std::size_t start) const;
  void frame_waiting(TextBlock& block);
  bool is_worth_a_search(const TextBlock& block);
  std::optional<std::size_t> find_lone_row(const TextBlock& block);
  void give_long_row(TextBlock& block, std::size_t size);
  void drop_waiting(std::size_t size);

  const TextFormat& format_;
  const std::size_t longest_row_;
  ByteBuilder waiting_;
  std::size_t start_ = 0;
  bool may_have_rows_ = false;

  // A row can only be searched from its start, so a long one is searched again only if these allow it.
  bool has_new_line_end_ = false;
  std::size_t next_search_size_ = 0;
};

}  // namespace vastsort
