// What a locale says about letters, numbers, months and collation. Like GNU sort, it classes single bytes.
#pragma once

#include <array>
#include <clocale>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "format/lines/line_keys.hpp"
#include "runtime/byte_builder.hpp"

namespace vastsort {

/// No locale of the C library has other blanks of one byte. A line holds newlines only under -z.
inline constexpr std::array<char, 3> line_blanks{' ', '\t', '\n'};

constexpr bool is_line_blank(char byte) {
  return byte == line_blanks[0] || byte == line_blanks[1] || byte == line_blanks[2];
}

inline const char* skip_line_blanks(const char* at, const char* end) {
  while (at < end && is_line_blank(*at)) ++at;
  return at;
}

class LineLocale {
 public:
  /// An empty name means "C", whatever the environment says.
  explicit LineLocale(const std::string& name);

  locale_t handle() const { return handle_.get(); }

  /// False if text sorts as bytes.
  bool collates() const { return collates_; }

  /// Whether only a to z have other capitals.
  bool has_ascii_case() const { return has_ascii_case_; }

  /// A point of several bytes leaves '.' in its place, and such a separator none.
  char decimal_point() const { return decimal_point_; }
  bool has_long_decimal_point() const { return has_long_decimal_point_; }
  std::optional<char> thousands_separator() const { return thousands_separator_; }

  /// The text as -d, -i and -f leave it, in place of what `scratch` held.
  std::string_view filter(std::string_view text, KeptBytes kept, bool folds_case, ByteBuilder& scratch) const;

  /// From 1 to 12 if the text starts with blanks and a month, or else 0.
  unsigned month_at_start(std::string_view text) const;

  /// A code that sorts as strcoll() does. Overwrites `scratch`.
  void append_collated_code(std::string_view text, std::string& scratch, ByteBuilder& to) const;

 private:
  struct Release {
    void operator()(locale_t handle) const { ::freelocale(handle); }
  };
  struct Month {
    std::string name;  // In capitals, without blanks.
    unsigned number = 0;
  };

  void read_byte_classes();
  void read_number_marks();
  void read_months();

  std::unique_ptr<std::remove_pointer_t<locale_t>, Release> handle_;
  bool collates_;
  bool has_ascii_case_ = true;
  char decimal_point_ = '.';
  bool has_long_decimal_point_ = false;
  std::optional<char> thousands_separator_;
  std::array<unsigned char, 256> capitals_{};
  std::array<std::array<bool, 256>, 3> kept_{};  // For each KeptBytes.
  std::array<Month, 12> months_;                 // By name.
};

}  // namespace vastsort
