// Dates in cells. A cell has no outer blanks, and slack_bytes after it are readable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vastsort {

/// A time without an offset counts as UTC.
struct Moment {
  std::int64_t seconds = 0;     // Since 1970.
  std::string_view fraction{};  // The digits after the seconds' point.
  bool has_offset = false;
};

/// A calendar, week or ordinal date of ISO 8601, and any time of day.
std::optional<Moment> read_iso_date(std::string_view cell);

/// By strptime() in the C locale.
std::optional<Moment> read_formatted_date(std::string_view cell, const std::string& format);

/// As read_formatted_date(), where `format` is a guess: any time of day may follow, and the year must have as
/// many digits as the format says.
std::optional<Moment> read_guessed_date(std::string_view cell, const std::string& format);

}  // namespace vastsort
