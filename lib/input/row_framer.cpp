#include "input/row_framer.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace vastsort {
namespace {

/// The guess is nearly always right from the first row on. Inside quotes, it recovers within a few.
constexpr std::array<std::size_t, 3> rows_to_confirm{1, 16, TextBlock::spare_ends};

/// A long row whose line ends are quoted is searched again when it has grown by this part.
constexpr std::size_t size_per_growth = 4;

/// Memory that more waiting text than this has touched goes back to the system.
constexpr std::size_t kept_waiting_bytes = 256 * kib;

void shift(std::span<std::uint32_t> ends, std::size_t by) {
  for (std::uint32_t& end : ends) end += static_cast<std::uint32_t>(by);
}

/// Writes the ends of the rows from `start` on, as offsets in the area.
std::span<std::uint32_t> search(const TextFormat& format, const TextBlock& block, std::size_t start,
                                std::span<std::uint32_t> ends) {
  ends = ends.first(format.find_rows(block.text(start, block.end), ends));
  shift(ends, start);
  return ends;
}

/// How many of the rows the block may give: one at least, if there are any.
std::size_t rows_that_fit(const TextBlock& block, std::size_t start, std::span<const std::uint32_t> ends) {
  const auto fits = [&](std::size_t row) {
    return row == 0 || block.cost.of(static_cast<double>(ends[row] - start), static_cast<double>(row + 1)) <=
                           static_cast<double>(block.most_weight);
  };
  const std::size_t most = std::min(ends.size(), block.most_rows());
  if (most == 0 || fits(most - 1)) return most;
  return first_number_that_fails(1, most - 1, fits);
}

/// There must be a place before `ends`.
Records rows_of(const void* base, std::size_t start, std::span<std::uint32_t> ends) {
  std::uint32_t* const offsets = ends.data() - 1;
  *offsets = static_cast<std::uint32_t>(start);
  return {static_cast<const std::byte*>(base), offsets, ends.size()};
}

}  // namespace

void guess_rows(const TextFormat& format, TextBlock& block) {
  block.guessed = search(format, block, block.first, block.guesses()).size();
}

void RowFramer::frame(TextBlock& block) {
  const bool has_bytes = block.first < block.end;
  if (has_bytes && waiting_bytes() <= block.first) return frame_in_place(block);
  waiting_.append(block.text(block.first, block.end));
  if (is_worth_a_search(block)) frame_waiting(block);
}

void RowFramer::frame_in_place(TextBlock& block) {
  const std::size_t start = block.first - waiting_bytes();
  copy_bytes(bytes_of(waiting()), &block.area[start]);
  drop_waiting(waiting_bytes());
  const std::span<std::uint32_t> ends = confirm_guesses(block, start);
  const std::size_t count = rows_that_fit(block, start, ends);
  block.rows = rows_of(block.area.data(), start, ends.first(count));
  waiting_.append(block.text(count == 0 ? start : ends[count - 1], block.end));
  const bool search_was_cut = std::max(ends.size(), block.guessed) >= block.most_rows();
  may_have_rows_ = waiting_bytes() > 0 && (count < ends.size() || search_was_cut);
}

/// The true ends. From a row's start on, the search gives the same ends however it got there.
std::span<std::uint32_t> RowFramer::confirm_guesses(TextBlock& block, std::size_t start) const {
  const std::span<std::uint32_t> guessed = block.guesses().first(block.guessed);
  if (start == block.first) return guessed;
  std::array<std::uint32_t, TextBlock::spare_ends> room;
  for (const std::size_t rows : rows_to_confirm) {
    const std::span<std::uint32_t> found = search(format_, block, start, std::span(room).first(rows));
    std::span<std::uint32_t> after = guessed.first(0);
    if (found.size() == rows) {
      const auto same = std::ranges::lower_bound(guessed, found.back());
      if (same == guessed.end() || *same != found.back()) continue;
      after = {same + 1, guessed.end()};
    }
    std::uint32_t* const first = after.data() - found.size();
    std::ranges::copy(found, first);
    return {first, found.size() + after.size()};
  }
  return search(format_, block, start, block.guesses());
}

bool RowFramer::is_worth_a_search(const TextBlock& block) {
  if (may_have_rows_ || block.ends_input || waiting_bytes() > longest_row_) return true;
  has_new_line_end_ =
      has_new_line_end_ || block.guessed > 0 || format_.lines_in(block.text(block.first, block.end)) > 0;
  return has_new_line_end_ && (block.is_urgent || waiting_bytes() >= next_search_size_);
}

void RowFramer::frame_waiting(TextBlock& block) {
  std::span<std::uint32_t> ends = block.guesses();
  const std::size_t searched = std::min(waiting_bytes(), block.area.size());
  const std::size_t found = format_.find_rows(waiting().substr(0, searched), ends);
  std::size_t count = rows_that_fit(block, 0, ends.first(found));
  const bool found_all = searched == waiting_bytes() && count == found && found < ends.size();
  if (count == 0) {
    const std::optional<std::size_t> size = find_lone_row(block);
    if (!size) return;
    ends[count++] = static_cast<std::uint32_t>(*size);
  }
  const std::size_t size = ends[count - 1];
  if (size > block.area.size()) {
    give_long_row(block, size);
  } else {
    copy_bytes(bytes_of(waiting().substr(0, size)), block.area.data());
    drop_waiting(size);
  }
  block.rows =
      rows_of(size > block.area.size() ? static_cast<void*>(block.long_row.data()) : block.area.data(), 0,
              ends.first(count));
  may_have_rows_ = waiting_bytes() > 0 && !found_all;
}

/// The size of a first row that is larger than the area, or that only the end of the input ends.
std::optional<std::size_t> RowFramer::find_lone_row(const TextBlock& block) {
  std::uint32_t end = 0;
  if (format_.find_rows(waiting().substr(0, longest_row_), {&end, 1}) == 1) return end;
  if (waiting_bytes() > longest_row_) throw RowTooLong();
  if (block.ends_input && waiting_bytes() > 0) {
    waiting_.append(format_.missing_end(waiting()));
    return waiting_bytes();
  }
  may_have_rows_ = false;
  if (std::exchange(has_new_line_end_, false))
    next_search_size_ = waiting_bytes() + waiting_bytes() / size_per_growth;
  return std::nullopt;
}

/// Copies the row or what follows it, whichever is less.
void RowFramer::give_long_row(TextBlock& block, std::size_t size) {
  const std::string_view rest = waiting().substr(size);
  if (start_ > 0 || rest.size() > size) {
    block.long_row.append(waiting().substr(0, size));
    return drop_waiting(size);
  }
  block.long_row = std::exchange(waiting_, {});
  drop_waiting(0);
  waiting_.append(rest);
}

void RowFramer::drop_waiting(std::size_t size) {
  has_new_line_end_ = false;
  next_search_size_ = 0;
  start_ += size;
  // Moving the rest only when it is the smaller part keeps the time linear.
  if (start_ < waiting_bytes() || start_ == 0) return;
  const std::string_view rest = waiting();
  if (waiting_.size() > kept_waiting_bytes) {
    const ByteBuilder large = std::exchange(waiting_, {});
    waiting_.append(rest);
  } else {
    copy_bytes(bytes_of(rest), reinterpret_cast<std::byte*>(waiting_.data()));
    waiting_.keep_until(waiting_.data() + rest.size());
  }
  start_ = 0;
}

}  // namespace vastsort
