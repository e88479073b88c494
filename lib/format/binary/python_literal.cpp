#include "format/binary/python_literal.hpp"

#include <algorithm>
#include <charconv>

#include "runtime/message.hpp"

namespace vastsort {

bool PythonReader::next_is(std::string_view token) {
  at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
  return text_.substr(at_).starts_with(token);
}

bool PythonReader::accept(std::string_view token) {
  if (!next_is(token)) return false;
  at_ += token.size();
  return true;
}

void PythonReader::expect(std::string_view token) {
  if (!accept(token)) fail_to_find(quote(token));
}

void PythonReader::expect_end() {
  next_is("");
  if (at_ != text_.size()) fail_to_find("the end");
}

std::uint64_t PythonReader::natural_number() {
  next_is("");
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
  if (error != std::errc{}) fail_to_find("a length from 0 to 2^64");
  at_ = end - text_.data();
  accept("L");  // Python 2's long.
  return value;
}

std::string PythonReader::string() {
  if (!accept("u")) accept("b");
  if (!accept("'") && !accept("\"")) fail_to_find("a string");
  const char close = text_[at_ - 1];
  std::string text;
  while (at_ < text_.size()) {
    const char letter = text_[at_++];
    if (letter == close) return text;
    if (letter == '\\') {
      read_escape(text);
    } else {
      append_letter(letter, text);
    }
  }
  fail_to_find("the end of a string");
}

std::string PythonReader::literal() {
  if (next_is("'") || next_is("\"") || next_is("u'") || next_is("u\"")) return python_string(string());
  const std::size_t start = at_;
  for (std::size_t depth = 0; depth > 0 || !next_is(",");) {
    if (next_is("'") || next_is("\"")) {
      string();
      continue;
    }
    if (at_ == text_.size()) fail_to_find("the end of a title");
    if (std::string_view("([{").find(text_[at_]) != std::string_view::npos) ++depth;
    if (std::string_view(")]}").find(text_[at_]) != std::string_view::npos && depth-- == 0)
      fail_to_find("','");
    ++at_;
  }
  if (at_ == start) fail_to_find("a title");
  std::string source;
  for (const char letter : text_.substr(start, at_ - start)) append_letter(letter, source);
  return source;
}

void PythonReader::append_letter(char letter, std::string& text) const {
  if (is_utf8_) return text.push_back(letter);
  append_utf8(static_cast<unsigned char>(letter), text);
}

void PythonReader::read_escape(std::string& text) {
  constexpr std::string_view escapes = "\\'\"tnrxuU";
  constexpr std::string_view meanings = "\\'\"\t\n\r";
  const std::size_t which = at_ < text_.size() ? escapes.find(text_[at_++]) : std::string_view::npos;
  if (which == std::string_view::npos) fail_to_find("a known escape");
  if (which < meanings.size()) return text.push_back(meanings[which]);
  const std::size_t digits = 2U << (which - meanings.size());
  const std::string_view hex = text_.substr(at_, digits);
  std::uint32_t code_point = 0;
  const char* end = std::from_chars(hex.data(), hex.data() + hex.size(), code_point, 16).ptr;
  if (static_cast<std::size_t>(end - hex.data()) != digits || !append_utf8(code_point, text)) {
    fail_to_find("a character's number");
  }
  at_ += digits;
}

void PythonReader::fail_to_find(std::string_view expected) const {
  fail("its .npy header is damaged: expected {} at {}", expected,
       at_ < text_.size() ? quote(text_.substr(at_, 16)) : "its end");
}

std::string python_string(std::string_view utf8) {
  std::string text = "'";
  for (const char letter : utf8) {
    if (letter == '\'' || letter == '\\') text += '\\';
    const auto code = static_cast<unsigned char>(letter);
    text += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return text + "'";
}

bool append_utf8(std::uint32_t code_point, std::string& text) {
  if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point < 0xE000)) return false;
  int following = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  const unsigned lead = following == 0 ? 0 : 0xFF80U >> following;
  text += static_cast<char>(lead | code_point >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code_point >> 6 * following & 0x3F));
  return true;
}

}  // namespace vastsort
