#include "format/lines/line_locale.hpp"

#include <langinfo.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

// Follows each piece of collated text, since the C library stops at a NUL.
enum class AfterPiece : char { empty_text, end_of_text, another_piece };

// Room for a first try. Latin letters take about seven bytes each.
constexpr std::size_t collated_bytes_per_byte = 12;

void append_collated_piece(const char* piece, std::size_t size, locale_t locale, ByteBuilder& to) {
  for (std::size_t room = collated_bytes_per_byte * (size + 1);;) {
    char* const code = to.room(room);
    const std::size_t needed = ::strxfrm_l(code, piece, room, locale) + 1;
    if (needed <= room) return to.keep_until(code + needed);
    room = needed;
  }
}

}  // namespace

LineLocale::LineLocale(const std::string& name)
    : handle_(::newlocale(LC_COLLATE_MASK | LC_CTYPE_MASK | LC_NUMERIC_MASK | LC_TIME_MASK,
                          name.empty() ? "C" : name.c_str(), nullptr)),
      collates_(!name.empty() && name != "C" && name != "POSIX" && !name.starts_with("C.")) {
  if (!handle_) fail("--locale: {} is not installed; 'locale -a' lists those that are", quote(name));
  read_byte_classes();
  read_number_marks();
  read_months();
}

void LineLocale::read_byte_classes() {
  auto& [all, dictionary, printable] = kept_;
  for (int byte = 0; byte < 256; ++byte) {
    capitals_[byte] = ::toupper_l(byte, handle());
    has_ascii_case_ &= capitals_[byte] == (byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
    all[byte] = true;
    dictionary[byte] = ::isalnum_l(byte, handle()) != 0 || is_line_blank(static_cast<char>(byte));
    printable[byte] = ::isprint_l(byte, handle()) != 0;
  }
}

void LineLocale::read_number_marks() {
  const std::string_view point = ::nl_langinfo_l(RADIXCHAR, handle());
  if (point.size() == 1) decimal_point_ = point[0];
  has_long_decimal_point_ = point.size() > 1;
  const std::string_view separator = ::nl_langinfo_l(THOUSEP, handle());
  if (separator.size() == 1) thousands_separator_ = separator[0];
}

void LineLocale::read_months() {
  ByteBuilder scratch;
  for (unsigned i = 0; i < months_.size(); ++i) {
    std::string name(filter(::nl_langinfo_l(ABMON_1 + i, handle()), KeptBytes::all, true, scratch));
    std::erase_if(name, is_line_blank);
    months_[i] = {name, i + 1};
  }
  std::ranges::sort(months_, {}, &Month::name);
}

std::string_view LineLocale::filter(std::string_view text, KeptBytes kept, bool folds_case,
                                    ByteBuilder& scratch) const {
  const std::array<bool, 256>& keeps = kept_[static_cast<int>(kept)];
  scratch.clear();
  char* const start = scratch.room(text.size());
  char* end = start;
  for (const unsigned char byte : text) {
    *end = static_cast<char>(folds_case ? capitals_[byte] : byte);
    end += static_cast<int>(keeps[byte]);
  }
  return {start, end};
}

unsigned LineLocale::month_at_start(std::string_view text) const {
  const char* const end = text.data() + text.size();
  const char* const start = skip_line_blanks(text.data(), end);
  // Where one name starts another, halving finds the same one as GNU sort does.
  for (std::size_t low = 0, high = months_.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    const std::string& name = months_[middle].name;
    const auto [in_text, in_name] =
        std::mismatch(start, end, name.begin(), name.end(),
                      [&](unsigned char byte, unsigned char capital) { return capitals_[byte] == capital; });
    if (in_name == name.end()) return months_[middle].number;
    if (in_text == end ||
        capitals_[static_cast<unsigned char>(*in_text)] < static_cast<unsigned char>(*in_name)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return 0;
}

void LineLocale::append_collated_code(std::string_view text, std::string& scratch, ByteBuilder& to) const {
  scratch = text;
  for (std::size_t at = 0;;) {
    const std::size_t size = std::strlen(&scratch[at]);
    append_collated_piece(&scratch[at], size, handle(), to);
    at += size + 1;
    if (at > text.size()) break;
    to.push_back(static_cast<char>(AfterPiece::another_piece));
  }
  to.push_back(static_cast<char>(text.empty() ? AfterPiece::empty_text : AfterPiece::end_of_text));
}

}  // namespace vastsort
