#include "format/lines/line_keys.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "format/lines/lines.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::string_view modifier_letters = "bdfghiMnRVr";
constexpr std::string_view ordering_letters = modifier_letters.substr(0, modifier_letters.find('r'));

// Past the end of any line, and far from overflow.
constexpr std::size_t farthest_place = SIZE_MAX / 4;

// FIELD[.CHARACTER][LETTERS]
struct WrittenPlace {
  std::size_t field = 1;
  std::optional<std::size_t> character{};
  std::string_view letters{};
};

struct WrittenKey {
  WrittenPlace start{};
  std::optional<WrittenPlace> end{};
};

bool take_mark(std::string_view& text, char mark) {
  const bool found = text.starts_with(mark);
  if (found) text.remove_prefix(1);
  return found;
}

std::string_view take_any_of(std::string_view& text, std::string_view bytes) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(bytes));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<std::size_t> take_place_number(std::string_view& text) {
  take_any_of(text, " \t\n\v\f\r");
  take_mark(text, '+');
  const std::string_view digits = take_any_of(text, "0123456789");
  if (digits.empty()) return std::nullopt;
  std::size_t number = farthest_place;  // It stays so if the digits overflow.
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return std::min(number, farthest_place);
}

bool take_place(std::string_view& text, WrittenPlace& place) {
  const std::optional<std::size_t> field = take_place_number(text);
  if (!field) return false;
  place.field = *field;
  if (take_mark(text, '.')) {
    place.character = take_place_number(text);
    if (!place.character) return false;
  }
  place.letters = take_any_of(text, modifier_letters);
  return true;
}

std::optional<WrittenKey> read_written_key(std::string_view text) {
  WrittenKey key;
  if (!take_place(text, key.start)) return std::nullopt;
  if (take_mark(text, ',') && !take_place(text, key.end.emplace())) return std::nullopt;
  return text.empty() ? std::optional(key) : std::nullopt;
}

WrittenKey checked_written_key(std::string_view text) {
  const std::optional<WrittenKey> key = read_written_key(text);
  if (!key) {
    fail("--key: {} is not a key for lines; write FIELD[.CHAR][{}][,FIELD[.CHAR][{}]], as in 2,2n",
         quote(text), modifier_letters, modifier_letters);
  }
  if (key->start.field == 0 || (key->end && key->end->field == 0))
    fail("--key: {} names field 0, but fields count from 1", quote(text));
  if (key->start.character == 0U)
    fail("--key: {} starts at character 0, but characters count from 1", quote(text));
  return *key;
}

bool has_letter(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

// A number or a month is read in one way, and from all of its bytes.
void refuse_clashing_letters(std::string_view letters) {
  const std::size_t reading = letters.find_first_of("ghMn");
  if (reading == std::string_view::npos) return;
  for (const char other : std::string_view("dghiMnRV")) {
    if (other != letters[reading] && has_letter(letters, other))
      fail("the orderings -{} and -{} are incompatible; give a key only one", letters[reading], other);
  }
}

Comparison comparison_of(std::string_view letters) {
  // Random comes before version, which it overrules.
  constexpr std::array<std::pair<char, Comparison>, 6> comparisons{{{'n', Comparison::number},
                                                                    {'h', Comparison::human_number},
                                                                    {'g', Comparison::general_number},
                                                                    {'M', Comparison::month},
                                                                    {'R', Comparison::random},
                                                                    {'V', Comparison::version}}};
  refuse_clashing_letters(letters);
  for (const auto& [letter, comparison] : comparisons) {
    if (has_letter(letters, letter)) return comparison;
  }
  return Comparison::text;
}

LineKey resolve_key(const WrittenKey& written, std::string_view inherited) {
  std::string_view start_letters = written.start.letters;
  std::string_view end_letters = written.end ? written.end->letters : "";
  if (start_letters.empty() && end_letters.empty()) start_letters = end_letters = inherited;
  const std::string letters = std::string(start_letters).append(end_letters);

  LineKey key{.comparison = comparison_of(letters),
              .folds_case = has_letter(letters, 'f'),
              .reverse = has_letter(letters, 'r')};
  if (has_letter(letters, 'i')) key.kept = KeptBytes::printable;
  if (has_letter(letters, 'd')) key.kept = KeptBytes::dictionary;
  key.start = {written.start.field - 1, has_letter(start_letters, 'b'),
               written.start.character.value_or(1) - 1};
  if (const auto& end = written.end)
    key.end = {end->field - 1, has_letter(end_letters, 'b'), end->character.value_or(0)};
  return key;
}

}  // namespace

bool is_gnu_key(std::string_view key) {
  return read_written_key(key).has_value();
}

std::vector<LineKey> parse_line_keys(const Options& options) {
  if (options.ordering.find_first_not_of(ordering_letters) != std::string::npos)
    fail("the ordering {} may only have the letters {}", quote(options.ordering), ordering_letters);
  const std::string inherited = options.ordering + (options.reverse ? "r" : "");
  if (options.keys.empty()) return {resolve_key({}, inherited)};
  std::vector<LineKey> keys;
  keys.reserve(options.keys.size());
  for (const std::string& text : options.keys)
    keys.push_back(resolve_key(checked_written_key(text), inherited));
  return keys;
}

}  // namespace vastsort
