#include "format/tables/cell_dates.hpp"

#include <array>
#include <chrono>
#include <clocale>
#include <ctime>

#include "format/tables/cell_text.hpp"

namespace vastsort {
namespace {

constexpr int no_digits = -1;
constexpr int tm_first_year = 1900;

// No date is longer, and strptime() needs a copy that ends with a zero byte.
constexpr std::size_t longest_formatted_date = 127;

// The value of exactly `count` digits, or no_digits.
int take_date_digits(std::string_view& text, unsigned count) {
  const std::uint64_t word = load_text_word(text.data());
  if (text.size() < count || count_leading_digits(word) < count) return no_digits;
  text.remove_prefix(count);
  return static_cast<int>(value_of_leading_digits(word, count));
}

std::size_t digit_run_size(std::string_view text) {
  return take_digit_run(text).size();
}

std::optional<std::chrono::sys_days> calendar_day(int year, int month, int day) {
  if (month == no_digits || day == no_digits) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  return date.ok() ? std::optional<std::chrono::sys_days>(date) : std::nullopt;
}

std::optional<std::chrono::sys_days> take_week_day(std::string_view& text, int year) {
  using namespace std::chrono;
  const int week = take_date_digits(text, 2);
  take_start(text, "-");
  const int day = text.empty() ? 1 : take_date_digits(text, 1);
  if (week < 1 || week > 53 || day < 1 || day > 7) return std::nullopt;
  const sys_days in_first_week = std::chrono::year(year) / January / 4;
  return in_first_week - (weekday(in_first_week) - Monday) + weeks(week - 1) + days(day - 1);
}

std::optional<std::chrono::sys_days> take_iso_day(std::string_view& text) {
  using namespace std::chrono;
  const int year = take_date_digits(text, 4);
  if (year == no_digits) return std::nullopt;
  if (text.empty()) return calendar_day(year, 1, 1);
  const bool has_dashes = take_start(text, "-");
  if (take_start(text, "W")) return take_week_day(text, year);
  if (digit_run_size(text) == 3) {
    const sys_days day = sys_days(std::chrono::year(year) / January / 0) + days(take_date_digits(text, 3));
    return year_month_day(day).year() == std::chrono::year(year) ? std::optional(day) : std::nullopt;
  }
  const int month = take_date_digits(text, 2);
  if (has_dashes && text.empty()) return calendar_day(year, month, 1);
  if (has_dashes && !take_start(text, "-")) return std::nullopt;
  return calendar_day(year, month, take_date_digits(text, 2));
}

// Minutes or seconds, which may be absent.
int take_sixtieths(std::string_view& text) {
  if (!take_start(text, ":") && digit_run_size(text) == 0) return 0;
  return take_date_digits(text, 2);
}

bool read_offset(std::string_view text, Moment& moment) {
  moment.has_offset = !text.empty();
  if (!take_start(text, "UTC")) take_start(text, "GMT");
  if (text.empty() || text == "Z" || text == "z") return true;
  const bool is_west = take_start(text, "-");
  if (!is_west && !take_start(text, "+")) return false;
  const int hours = take_date_digits(text, 2);
  const int minutes = take_sixtieths(text);
  moment.seconds += (is_west ? 60 : -60) * (60 * hours + minutes);
  return text.empty() && hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
}

// Moves an hour before AM or PM to the 24-hour clock.
int take_half_day(std::string_view& text, int hour) {
  const bool is_late = equal_but_for_case(text.substr(0, 2), "pm");
  if (!is_late && !equal_but_for_case(text.substr(0, 2), "am")) return hour;
  text = without_blanks(text.substr(2));
  return hour >= 1 && hour <= 12 ? hour % 12 + (is_late ? 12 : 0) : no_digits;
}

// `text` is all that follows the day.
std::optional<Moment> read_time_of_day(std::chrono::sys_days day, std::string_view text) {
  Moment moment{.seconds = std::chrono::sys_seconds(day).time_since_epoch().count()};
  if (text.empty()) return moment;
  if (std::string_view("Tt ,:").find(text[0]) == std::string_view::npos) return std::nullopt;
  text = without_blanks(text.substr(1));
  const std::size_t clock_size = text.size();
  int hour = take_date_digits(text, digit_run_size(text) == 1 ? 1 : 2);
  const int minute = take_sixtieths(text);
  const int second = take_sixtieths(text);
  const bool has_seconds = clock_size - text.size() >= std::string_view("hhmmss").size();
  if (has_seconds && (take_start(text, ".") || take_start(text, ","))) moment.fraction = take_digit_run(text);
  text = without_blanks(text);
  hour = take_half_day(text, hour);

  // A day may end at 24:00, and a minute with a leap second.
  if (hour < 0 || minute < 0 || second < 0 || minute > 59 || second > 60) return std::nullopt;
  if (hour > 24 || (hour == 24 && minute + second > 0)) return std::nullopt;
  moment.seconds += 3600 * hour + 60 * minute + second;
  return read_offset(text, moment) ? std::optional(moment) : std::nullopt;
}

// Removes from `text` what the format matches.
std::optional<std::chrono::sys_days> take_formatted_day(std::string_view& text, const std::string& format,
                                                        std::tm& parts) {
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  constexpr int leap_year = 2000;  // For formats without a year.
  if (text.size() > longest_formatted_date) return std::nullopt;
  std::array<char, longest_formatted_date + 1> copy{};
  text.copy(copy.data(), text.size());
  parts.tm_year = leap_year - tm_first_year;
  parts.tm_mday = 1;
  const char* const end = strptime_l(copy.data(), format.c_str(), &parts, c_locale);
  if (end == nullptr) return std::nullopt;
  text.remove_prefix(end - copy.data());
  const std::int64_t year = std::int64_t{parts.tm_year} + tm_first_year;
  if (year < 0 || year > 9999) return std::nullopt;
  return calendar_day(static_cast<int>(year), parts.tm_mon + 1, parts.tm_mday);
}

}  // namespace

std::optional<Moment> read_iso_date(std::string_view cell) {
  const std::optional<std::chrono::sys_days> day = take_iso_day(cell);
  return day ? read_time_of_day(*day, cell) : std::nullopt;
}

std::optional<Moment> read_formatted_date(std::string_view cell, const std::string& format) {
  std::tm parts{};
  const std::optional<std::chrono::sys_days> day = take_formatted_day(cell, format, parts);
  if (!day || !cell.empty()) return std::nullopt;
  const int time = 3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec;
  return Moment{.seconds =
                    std::chrono::sys_seconds(*day).time_since_epoch().count() + time - parts.tm_gmtoff};
}

std::optional<Moment> read_guessed_date(std::string_view cell, const std::string& format) {
  constexpr int first_long_year = 1000;
  std::tm parts{};
  std::string_view rest = cell;
  const std::optional<std::chrono::sys_days> day = take_formatted_day(rest, format, parts);
  if (!day || parts.tm_year + tm_first_year < first_long_year) return std::nullopt;

  // strptime() also takes one digit for %y, and so would take "1/2/3" and the version "1.2.10" for dates.
  const std::string_view date = cell.substr(0, cell.size() - rest.size());
  if (format.ends_with("%y") && !is_digit(date[date.size() - 2])) return std::nullopt;
  const bool must_be_padded = format.starts_with("%y") || format.ends_with(".%y");
  if (must_be_padded && date.size() != format.size()) return std::nullopt;
  return read_time_of_day(*day, rest);
}

}  // namespace vastsort
