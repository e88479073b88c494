#include "format/tables/cell_numbers.hpp"

#include <array>

#include "format/tables/cell_text.hpp"

namespace vastsort {
namespace {

constexpr std::string_view unicode_minus = "\xE2\x88\x92";

// The plain, no-break, narrow and thin spaces in UTF-8, and the no-break space in Latin-1.
constexpr std::array<std::string_view, 5> number_spaces{" ", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89",
                                                        "\xA0"};

bool take_number_space(std::string_view& text) {
  return std::ranges::any_of(number_spaces, [&](std::string_view space) { return take_start(text, space); });
}

std::string_view without_number_spaces(std::string_view text) {
  while (take_number_space(text)) continue;
  for (const std::string_view space : number_spaces) {
    while (text.ends_with(space)) text.remove_suffix(space.size());
  }
  return text;
}

void take_exponent(std::string_view& text, Decimal& number) {
  constexpr std::size_t longest_exponent = max_word_digits - 1;
  std::string_view rest = text;
  if (!take_start(rest, "e") && !take_start(rest, "E")) return;
  const bool shrinks = take_start(rest, "-");
  if (!shrinks) take_start(rest, "+");
  const std::string_view digits = take_digit_run(rest);
  if (digits.empty()) return;
  const std::string_view significant = without_leading_zeros(digits);
  const std::int64_t size = significant.size() > longest_exponent ? INT64_MAX : value_of_digits(significant);
  number.exponent = shrinks ? -size : size;
  text = rest;
}

// Takes what follows the whole part. Fails if the number has no digits.
bool take_number_end(std::string_view& text, char point, Decimal& number) {
  if (take_start(text, {&point, 1})) number.fraction = take_digit_run(text);
  if (number.whole.empty() && number.fraction.empty()) return false;
  take_exponent(text, number);
  return true;
}

// Groups have three digits. In India, all but the last have two.
std::string_view take_grouped_digits(std::string_view& text, char point, ByteBuilder& scratch) {
  std::string_view whole = take_digit_run(text);
  if (whole.empty() || whole.size() > 3 || whole[0] == '0' || text.empty()) return whole;
  scratch.clear();
  scratch.room(whole.size() + text.size());  // So that the digits never move.
  scratch.append(whole);
  for (std::string_view rest = text;;) {
    const bool is_comma = point != ',' && take_start(rest, ",");
    const bool is_separator = is_comma || (point != '.' && take_start(rest, ".")) || take_start(rest, "'") ||
                              take_start(rest, "\xE2\x80\x99") || take_number_space(rest);
    if (!is_separator) return whole;
    const std::string_view group = take_digit_run(rest);
    if (group.size() != 3 && !(is_comma && group.size() == 2)) return whole;
    scratch.append(group);
    if (group.size() == 3) {
      whole = scratch.text();
      text = rest;
    }
  }
}

// The sign stands at either end of what precedes or follows the digits: "-$5", "$-5", "5-".
bool take_minus(std::string_view& affix) {
  affix = without_number_spaces(affix);
  for (const std::string_view sign : {std::string_view("-"), unicode_minus, std::string_view("+")}) {
    if (!take_start(affix, sign)) {
      if (!affix.ends_with(sign)) continue;
      affix.remove_suffix(sign.size());
    }
    affix = without_number_spaces(affix);
    return sign != "+";
  }
  return false;
}

bool is_likely_currency(std::string_view text) {
  const auto is_capital = [](char byte) { return byte >= 'A' && byte <= 'Z'; };
  if (text.size() > longest_likely_unit) return false;
  return text.ends_with('$') || std::ranges::all_of(text, is_beyond_ascii) ||
         (text.size() == 3 && std::ranges::all_of(text, is_capital));
}

bool is_likely_unit(std::string_view text) {
  if (text.empty() || text == "%" || is_likely_currency(text)) return true;
  const bool starts_as_word = is_cell_letter(text.front()) || is_beyond_ascii(text.front());
  return text.size() <= longest_likely_unit && starts_as_word && is_cell_letter(text.back());
}

}  // namespace

std::optional<Decimal> read_plain_number(std::string_view cell) {
  Decimal number{.negative = take_start(cell, "-")};
  if (!number.negative) take_start(cell, "+");
  number.whole = take_digit_run(cell);
  if (!take_number_end(cell, '.', number) || !cell.empty()) return std::nullopt;
  return number;
}

std::optional<WrittenNumber> read_written_number(std::string_view cell, char point, ByteBuilder& scratch) {
  const bool is_debit = cell.starts_with('(') && cell.ends_with(')');
  if (is_debit) cell = cell.substr(1, cell.size() - 2);
  std::size_t start = std::ranges::find_if(cell, is_digit) - cell.begin();
  const bool follows_mark = start > 0 && (cell[start - 1] == '.' || cell[start - 1] == ',');
  if (follows_mark && (start == 1 || !is_cell_letter(cell[start - 2]))) --start;  // Not the dot of "Rs.5".

  WrittenNumber number{.value = {}, .before = cell.substr(0, start), .after = cell.substr(start)};
  number.value.whole = take_grouped_digits(number.after, point, scratch);
  if (!take_number_end(number.after, point, number.value) || has_digit(number.after)) return std::nullopt;

  const std::string_view name = number.before.substr(0, start - (number.before.ends_with('-') ? 1 : 0));
  number.touches_letter = (!name.empty() && is_cell_letter(name.back())) ||
                          (!number.after.empty() && is_cell_letter(number.after.front()));
  number.value.negative = take_minus(number.before) || is_debit;
  number.after = without_number_spaces(number.after);
  // A dash after the point stands for no cents, as in "12,-".
  const bool ends_with_point = cell.size() >= 2 && cell[cell.size() - 2] == point;
  if (number.after == "-" && take_minus(number.after) && !ends_with_point) number.value.negative = true;
  return number;
}

bool looks_like_number(std::string_view cell, ByteBuilder& scratch) {
  return std::ranges::any_of(std::string_view(".,"), [&](char point) {
    const std::optional<WrittenNumber> number = read_written_number(cell, point, scratch);
    return number && !number->touches_letter && is_likely_currency(number->before) &&
           is_likely_unit(number->after);
  });
}

}  // namespace vastsort
