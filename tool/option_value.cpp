#include "option_value.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "record/value.hpp"
#include "runtime/message.hpp"
#include "runtime/resources.hpp"

namespace vastsort {
namespace {

constexpr double two_to_the_64 = 0x1p64;

/// Takes a finite number from the start of `text`.
std::optional<double> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

/// As in "1.5G", "2 GiB" or "100b".
std::optional<double> parse_size(std::string_view whole, double bare_unit) {
  const std::string lower = lower_case(whole);
  std::string_view text = lower;
  const std::optional<double> number = take_number(text);
  if (!number || *number < 0) return std::nullopt;
  if (text.empty()) return *number * bare_unit;
  if (text.starts_with(' ')) text.remove_prefix(1);
  if (text == "b") return number;
  const std::size_t power = std::string_view("kmgtpe").find(text.empty() ? ' ' : text[0]);
  if (power == std::string_view::npos) return std::nullopt;
  text.remove_prefix(1);
  if (!text.empty() && text != "b" && text != "ib") return std::nullopt;
  return std::ldexp(*number, 10 * (static_cast<int>(power) + 1));
}

std::uint64_t saturated(double value) {
  return value < two_to_the_64 ? static_cast<std::uint64_t>(value) : UINT64_MAX;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

std::vector<std::string_view> words_starting_with(std::string_view start, std::string_view text) {
  std::vector<std::string_view> words = words_of(text);
  std::erase_if(words, [&](std::string_view word) { return start.empty() || !word.starts_with(start); });
  return words;
}

void OptionValue::reject(std::string_view expected) const {
  fail("--{}: {} is not {}", option, quote(text), expected);
}

std::uint64_t OptionValue::count(std::uint64_t least, std::uint64_t most) const {
  std::string digits = text;
  std::erase(digits, '_');
  std::optional<std::uint64_t> value = parse_unsigned(digits);
  std::string_view rest = digits;
  if (const std::optional<double> real = value ? std::nullopt : take_number(rest)) {
    constexpr double exact_up_to = 0x1p53;
    if (rest.empty() && *real >= 0 && *real <= exact_up_to && *real == std::floor(*real))
      value = saturated(*real);
  }
  if (value && *value >= least && *value <= most) return *value;
  if (most != UINT64_MAX) reject(fmt::format("a whole number from {} to {}", least, most));
  reject(value ? fmt::format("at least {}", least) : "a whole number, such as 1000 or 1e9");
}

std::uint64_t OptionValue::bytes(std::uint64_t least) const {
  const std::optional<std::uint64_t> plain = parse_unsigned(text);
  const std::optional<double> size = plain ? static_cast<double>(*plain) : parse_size(text, 1);
  if (!size || *size != std::floor(*size)) reject("a number of bytes, such as 100 or 4K");
  if (saturated(*size) < least) reject(fmt::format("at least {}", least));
  return saturated(*size);
}

std::uint64_t OptionValue::memory_size() const {
  const std::optional<double> size = parse_size(text, 1024);
  if (!size || *size < 1) reject("a size, such as 512M or 1.5G");
  return saturated(*size);
}

std::uint64_t OptionValue::host_memory_size() const {
  if (!text.ends_with('%')) return memory_size();
  std::string_view rest = text;
  const std::optional<double> percent = take_number(rest);
  if (!percent || rest != "%" || *percent <= 0 || *percent > 100)
    reject("a percentage above 0 and up to 100");
  return std::max<std::uint64_t>(1, saturated(static_cast<double>(usable_memory()) * *percent / 100));
}

unsigned OptionValue::choice() const {
  const std::vector<std::string_view> words = words_of(choices);
  const auto found = std::ranges::find(words, lower_case(text));
  if (found != words.end()) return static_cast<unsigned>(found - words.begin());
  std::string list(words[0]);
  for (std::size_t i = 1; i < words.size(); ++i) {
    list += fmt::format("{}{}", i + 1 < words.size() ? ", " : " or ", words[i]);
  }
  reject(list);
}

unsigned OptionValue::abbreviated_choice() const {
  const std::vector<std::string_view> meanings = words_starting_with(text, choices);
  return meanings.size() == 1 ? OptionValue{option, choices, std::string(meanings[0])}.choice() : choice();
}

std::optional<char> OptionValue::character() const {
  if (text == "\\t") return '\t';
  if (text == "\\0") return '\0';
  return text.size() == 1 ? std::optional(text[0]) : std::nullopt;
}

Range OptionValue::range() const {
  std::string_view rest = text;
  const std::optional<double> low = take_number(rest);
  const bool has_colon = rest.starts_with(':');
  rest.remove_prefix(has_colon ? 1 : 0);
  const std::optional<double> high = take_number(rest);
  if (!low || !has_colon || !high || !rest.empty()) reject("LOW:HIGH with two finite numbers, as in -1:2.5");
  if (*low > *high) reject("in rising order");
  return {*low, *high};
}

}  // namespace vastsort
