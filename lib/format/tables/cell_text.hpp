// Small questions about the text of a cell. Only ASCII has a meaning here; other bytes pass as they are.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "format/text_words.hpp"
#include "runtime/byte_builder.hpp"

namespace vastsort {

constexpr bool is_cell_blank(char byte) {
  return static_cast<unsigned char>(byte) <= ' ' &&
         (byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n');
}

constexpr std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_cell_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_cell_blank(text.back())) text.remove_suffix(1);
  return text;
}

constexpr bool is_cell_letter(char byte) {
  return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

constexpr bool is_beyond_ascii(char byte) {
  return static_cast<unsigned char>(byte) >= 0x80;
}

constexpr bool equal_but_for_case(std::string_view left, std::string_view right) {
  const auto lower = [](char byte) { return is_cell_letter(byte) ? byte | 0x20 : byte; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

inline bool has_digit(std::string_view text) {
  return std::ranges::any_of(text, is_digit);
}

/// Removes `start` if the text starts with it.
constexpr bool take_start(std::string_view& text, std::string_view start) {
  const bool found = text.starts_with(start);
  if (found) text.remove_prefix(start.size());
  return found;
}

/// Removes and returns the digits that the text starts with. slack_bytes after it must be readable.
inline std::string_view take_digit_run(std::string_view& text) {
  const std::string_view digits(text.data(), skip_digits(text.data(), text.data() + text.size()));
  text.remove_prefix(digits.size());
  return digits;
}

constexpr std::size_t byte_order_mark_size(std::string_view start) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return start.starts_with(mark) ? mark.size() : 0;
}

/// A copy of a text, after which slack_bytes are readable.
class PaddedText {
 public:
  explicit PaddedText(std::string_view text) : bytes_(std::string(text).append(slack_bytes, '\0')) {}
  std::string_view text() const { return {bytes_.data(), bytes_.size() - slack_bytes}; }

 private:
  std::string bytes_;
};

}  // namespace vastsort
