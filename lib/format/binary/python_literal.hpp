// The few Python literals that .npy headers are made of, as Python 2 and 3 write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace vastsort {

class PythonReader {
 public:
  PythonReader(std::string_view text, bool is_utf8) : text_(text), is_utf8_(is_utf8) {}

  /// Each call first skips white space.
  bool next_is(std::string_view token);
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void expect_end();

  /// Reads "a, b, c" and an optional comma, up to and including `close`.
  template <class ReadItem>
  void items_until(std::string_view close, const ReadItem& read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

  std::uint64_t natural_number();
  std::string string();  // As UTF-8.

  /// The source of any item of a tuple, as UTF-8. A string is spelled as python_string() does.
  std::string literal();

  [[noreturn]] void fail_to_find(std::string_view expected) const;

 private:
  void append_letter(char letter, std::string& text) const;
  void read_escape(std::string& text);

  std::string_view text_;
  bool is_utf8_;  // Or else Latin-1.
  std::size_t at_ = 0;
};

std::string python_string(std::string_view utf8);

/// Returns false if the number is not a character's.
bool append_utf8(std::uint32_t code_point, std::string& text);

}  // namespace vastsort
