#include "format/tables/cell_codes.hpp"

#include <array>
#include <cassert>

#include "format/tables/cell_numbers.hpp"
#include "format/tables/cell_text.hpp"
#include "format/text_format.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

// The first byte of a code tells the kind of value. That of no value is never inverted, and no other becomes
// it when inverted, so it is last in both directions.
constexpr unsigned char false_lead = lowest_decimal_lead - 2;
constexpr unsigned char moment_lead = highest_decimal_lead + 1;
constexpr unsigned char text_lead = highest_decimal_lead + 2;
constexpr unsigned char no_value_lead = 0xFF;

void append_lead_and_three_bytes(unsigned char lead, std::uint64_t value, ByteBuilder& to) {
  assert(value >> 24 == 0);
  char* const code = to.room(4);
  store_big_endian(std::uint64_t{lead} << 56 | value << 32, code);
  to.keep_until(code + 4);
}

// The day, the second and its fraction each tell in their lowest bit whether the next follows.
void append_moment_code(const Moment& moment, ByteBuilder& to) {
  constexpr std::int64_t day_seconds = 86400;
  constexpr std::int64_t days_before_1970 = 720000;  // From before the year 0, at any offset.
  const std::uint64_t seconds = moment.seconds + days_before_1970 * day_seconds;
  const std::uint64_t second = seconds % day_seconds;
  const std::string_view fraction = without_trailing_zeros(moment.fraction);
  const bool has_time = second != 0 || !fraction.empty();
  append_lead_and_three_bytes(moment_lead, seconds / day_seconds * 2 + (has_time ? 1 : 0), to);
  if (!has_time) return;
  char* const code = to.room(3);
  store_big_endian((second * 2 + (fraction.empty() ? 0 : 1)) << 46, code);
  to.keep_until(code + 3);
  if (!fraction.empty()) append_decimal_code({.fraction = fraction}, to);
}

// A text "has the date shape" if each byte lies between those of these two. Such texts are few enough to be
// numbered in byte order, and any other text falls between two of them.
constexpr std::string_view lowest_date_shape = "1000-00-00";
constexpr std::string_view highest_date_shape = "2999-19-39";

enum ShapeMatch : std::uint32_t { before_shape, is_shape, starts_with_shape, shape_matches };

// In byte order, as append_text_code(), but a date takes four bytes with its lead.
void append_shaped_text_code(std::string_view text, ByteBuilder& to) {
  std::uint32_t shapes_before = 0;
  bool matches = true;
#pragma GCC unroll 10
  for (std::size_t at = 0; at < lowest_date_shape.size(); ++at) {
    const int choices = highest_date_shape[at] - lowest_date_shape[at] + 1;
    shapes_before *= choices;
    if (!matches) continue;
    const int choice = at < text.size() ? static_cast<unsigned char>(text[at]) - lowest_date_shape[at] : -1;
    matches = choice >= 0 && choice < choices;
    shapes_before += std::clamp(choice, 0, choices);
  }
  ShapeMatch match = before_shape;
  if (matches) {
    text.remove_prefix(lowest_date_shape.size());
    match = text.empty() ? is_shape : starts_with_shape;
  }
  append_lead_and_three_bytes(text_lead, shapes_before * shape_matches + match, to);
  if (match != is_shape) append_text_code(text, to);
}

// What append_shaped_text_code() does for a whole date, by words. Appends nothing for any other text.
bool append_date_shape_code(std::string_view text, ByteBuilder& to) {
  if (text.size() != lowest_date_shape.size()) return false;
  const auto choices_at = [&](std::size_t at, std::uint64_t& misfits) {
    const std::uint64_t word = load_text_word(&text[at]);
    const std::uint64_t choices = word - load_text_word(&lowest_date_shape[at]);
    misfits |= word | choices | (load_text_word(&highest_date_shape[at]) - word);
    return choices;
  };
  std::uint64_t misfits = 0;
  const std::uint64_t head = choices_at(0, misfits);
  const std::uint64_t tail = choices_at(2, misfits);
  if ((misfits & in_each_byte(0x80)) != 0) return false;
  const std::uint64_t pairs = 10 * tail + (tail >> 8);  // Each byte is the value of two digits.
  const std::uint64_t year = 100 * ((10 * head + (head >> 8)) & 0xFF) + (pairs & 0xFF);
  const std::uint64_t shapes_before = (year * 20 + (pairs >> 24 & 0xFF)) * 40 + (pairs >> 48 & 0xFF);
  append_lead_and_three_bytes(text_lead, shapes_before * shape_matches + is_shape, to);
  return true;
}

// Most numbers in tables are these. Appends nothing for any other text.
bool append_unsigned_code(std::string_view text, ByteBuilder& to) {
  const std::uint64_t word = load_text_word(text.data());
  if (text.empty() || text.size() > max_word_digits) return false;
  if (text.size() <= sizeof word) {
    if (count_leading_digits(word) < text.size()) return false;
    append_integer_code(value_of_leading_digits(word, text.size()), false, to);
    return true;
  }
  const char* const end = text.data() + text.size();
  if (skip_digits(text.data(), end) != end) return false;
  append_integer_code(value_of_digits(text), false, to);
  return true;
}

[[gnu::noinline]] void append_plain_number_code(std::string_view number, ByteBuilder& to) {
  append_decimal_code(read_plain_number(number).value(), to);
}

}  // namespace

bool stands_for_no_value(std::string_view cell) {
  constexpr std::array<std::string_view, 5> words{"NA", "N/A", "NaN", "NULL", "\\N"};
  if (cell.empty()) return true;
  if ((cell[0] | 0x20) != 'n' && cell[0] != '\\') return false;
  return std::ranges::any_of(words, [&](std::string_view word) { return equal_but_for_case(cell, word); });
}

[[gnu::flatten]] bool CellCoder::append_cell(std::string_view cell, ByteBuilder& to) {
  const std::size_t start = to.size();
  const CellType type = key_.reading.type;
  if (type == CellType::plain_dates && append_date_shape_code(cell, to)) {
    set_direction(start, to);
    return false;
  }
  const bool reads_numbers = key_.reading.is_plain() || key_.reading.reads_written_numbers();
  if (reads_numbers && append_unsigned_code(cell, to)) {
    set_direction(start, to);
    return true;
  }
  return append_unusual_cell(cell, to);
}

[[gnu::noinline]] bool CellCoder::append_unusual_cell(std::string_view cell, ByteBuilder& to) {
  const CellType type = key_.reading.type;
  if (type == CellType::text ? cell.empty() : stands_for_no_value(cell)) {
    append_no_value(to);
    return true;
  }
  const std::size_t start = to.size();
  const bool reads_points = key_.reading.is_plain() || type == CellType::point_number;
  if (const std::optional<Decimal> number = reads_points ? read_plain_number(cell) : std::nullopt) {
    append_decimal_code(*number, to);
  } else if (key_.reading.reads_numbers_or_dates()) {
    const std::optional<Moment> moment = type == CellType::date ? read_date(cell) : std::nullopt;
    if (moment) {
      append_moment_code(*moment, to);
    } else if (type == CellType::date || !append_written_number(cell, to)) {
      if (key_.reading.is_typed || has_digit(cell)) refuse(cell);
      append_string(cell, to);
      return false;
    }
  } else {
    if (type == CellType::plain_numbers && looks_like_number(cell, scratch_)) refuse(cell);
    append_string(cell, to);
    return type == CellType::nocase || type == CellType::version;
  }
  set_direction(start, to);
  return true;
}

bool CellCoder::append_written_number(std::string_view cell, ByteBuilder& to) {
  const CellReading& reading = key_.reading;
  const char point = reading.type == CellType::comma_number ? ',' : '.';
  const std::optional<WrittenNumber> number = read_written_number(cell, point, scratch_);
  if (!number) return false;
  if (!reading.is_typed && !number->unit().empty() && number->unit() != reading.unit) return false;
  append_decimal_code(number->value, to);
  return true;
}

std::optional<Moment> CellCoder::read_date(std::string_view cell) const {
  const CellReading& reading = key_.reading;
  if (!reading.date_format.empty()) {
    const auto read = reading.is_typed ? read_formatted_date : read_guessed_date;
    if (const std::optional<Moment> moment = read(cell, reading.date_format)) return moment;
  }
  return read_iso_date(cell);
}

void CellCoder::refuse(std::string_view cell) const {
  const CellReading& reading = key_.reading;
  std::string problem = "is not spelled as in the first rows; give the key a TYPE, one of ";
  problem += table_type_names;
  if (reading.is_typed && reading.type != CellType::date) {
    problem = reading.type == CellType::comma_number
                  ? "is not a number with a decimal comma; the type num reads a decimal point"
                  : "is not a number with a decimal point; the type num-comma reads a decimal comma";
  } else if (reading.is_typed) {
    problem = reading.date_format.empty()
                  ? "is not an ISO 8601 date; give its format, as in date=%d/%m/%Y"
                  : fmt::format("is not a date in the format {}", quote(reading.date_format));
  }
  throw RowError(fmt::format("{} under {} {}", quote_cell(cell), quote(key_.name), problem));
}

void CellCoder::append_string(std::string_view text, ByteBuilder& to) const {
  const std::size_t start = to.size();
  const CellType type = key_.reading.type;
  if (type == CellType::plain_dates) {
    if (!append_date_shape_code(text, to)) append_shaped_text_code(text, to);
  } else {
    to.push_back(static_cast<char>(text_lead));
    if (type == CellType::nocase) {
      append_folded_code(text, to);
    } else if (type == CellType::version) {
      append_version_code(text, to);
    } else {
      append_text_code(text, to);
    }
  }
  set_direction(start, to);
}

[[gnu::flatten]] void CellCoder::append_number(std::string_view number, ByteBuilder& to) const {
  const std::size_t start = to.size();
  if (!append_unsigned_code(number, to)) append_plain_number_code(number, to);
  set_direction(start, to);
}

void CellCoder::append_boolean(bool value, ByteBuilder& to) const {
  const std::size_t start = to.size();
  to.push_back(static_cast<char>(false_lead + (value ? 1 : 0)));
  set_direction(start, to);
}

void CellCoder::append_no_value(ByteBuilder& to) {
  to.push_back(static_cast<char>(no_value_lead));
}

}  // namespace vastsort
