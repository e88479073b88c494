// simdjson finds the tokens and checks how they nest. Numbers and escapes are checked here, since it refuses
// some that JSON allows: integers beyond 64 bits, 1e999 and lone surrogates.
#include "format/tables/json_scanner.hpp"

#include <simdjson.h>

#include <cassert>
#include <charconv>

#include "format/tables/cell_text.hpp"
#include "format/tables/table_keys.hpp"
#include "format/text_format.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= slack_bytes);

// Each level takes a frame of a worker's stack.
constexpr std::size_t max_json_depth = 1000;

constexpr std::size_t most_listed_elements = 4;

constexpr std::string_view escape_letters = "\"\\/bfnrt";
constexpr std::string_view escaped_bytes = "\"\\/\b\f\n\r\t";

[[noreturn]] void refuse_json(std::string_view problem) {
  throw RowError(fmt::format("not valid JSON: {}", problem));
}

[[noreturn]] void refuse_json(simdjson::error_code error) {
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::UNCLOSED_STRING) refuse_json("a string is not closed");
  if (error == simdjson::UNESCAPED_CHARS) refuse_json("a string holds a control character");
  refuse_json(
      "a bracket, comma, colon or value is missing or out of place; each line must hold one whole value");
}

// It gives a reference, since copying simdjson's iterators slows a row by a sixth.
template <class Result>
[[gnu::always_inline]] inline auto&& checked(Result&& result) {
  if (result.error() != simdjson::SUCCESS) [[unlikely]]
    refuse_json(result.error());
  return std::forward<Result>(result).value_unsafe();
}

// Takes the "u" and four hex digits that follow a backslash.
std::optional<std::uint32_t> take_code_unit(std::string_view& text) {
  constexpr std::size_t size = 5;
  std::uint32_t unit = 0;
  if (text.size() < size || text[0] != 'u') return std::nullopt;
  if (std::from_chars(&text[1], text.data() + size, unit, 16).ptr != text.data() + size) return std::nullopt;
  text.remove_prefix(size);
  return unit;
}

void check_escapes(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    text.remove_prefix(at + 1);
    if (take_code_unit(text)) continue;
    if (text.empty() || escape_letters.find(text[0]) == std::string_view::npos)
      refuse_json(fmt::format("{} is not an escape", quote("\\" + std::string(text.substr(0, 1)))));
    text.remove_prefix(1);
  }
}

void append_code_point(std::uint32_t point, ByteBuilder& to) {
  if (point < 0x80) return to.push_back(static_cast<char>(point));
  const unsigned following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  to.push_back(static_cast<char>(0xFF80 >> following | point >> 6 * following));
  for (unsigned left = following; left-- > 0;)
    to.push_back(static_cast<char>(0x80 | (point >> 6 * left & 0x3F)));
}

// Joins a high surrogate with the low one that `text` starts with, if it does.
std::uint32_t take_code_point(std::uint32_t unit, std::string_view& text) {
  std::string_view rest = text;
  if (unit >> 10 != 0xD800 >> 10 || !take_start(rest, "\\")) return unit;
  const std::uint32_t low = take_code_unit(rest).value_or(0);
  if (low >> 10 != 0xDC00 >> 10) return unit;
  text = rest;
  return 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF));
}

[[gnu::always_inline]] inline bool is_json_number(std::string_view token) {
  take_start(token, "-");
  const std::string_view whole = take_digit_run(token);
  if (whole.empty() || (whole[0] == '0' && whole.size() > 1)) return false;
  if (token.empty()) return true;
  if (take_start(token, ".") && take_digit_run(token).empty()) return false;
  if (take_start(token, "e") || take_start(token, "E")) {
    if (!take_start(token, "-")) take_start(token, "+");
    if (take_digit_run(token).empty()) return false;
  }
  return token.empty();
}

}  // namespace

class JsonScanner::Walk {
 public:
  explicit Walk(std::span<const std::string> paths) : values_(paths.size()) {
    assert(paths.size() <= max_json_paths);
    for (const std::string& path : paths) paths_.push_back("." + path);
  }

  std::span<const std::string_view> scan(std::string_view row, std::set<std::string>* listed) {
    std::ranges::fill(values_, std::string_view());
    listed_ = listed;
    row_ = without_blanks(row);
    if (row_.empty()) return values_;
    has_escapes_ = row_.find('\\') != std::string_view::npos;
    if (has_escapes_) check_escapes(row_);

    ondemand::document document;
    parsed_ = row_;
    const bool is_scalar = row_[0] != '{' && row_[0] != '[';
    simdjson::error_code error = is_scalar ? simdjson::SUCCESS : start(document);
    if (is_scalar || error == simdjson::UTF8_ERROR) {
      parsed_ = ascii_copy(is_scalar);
      error = start(document);
    }
    if (error != simdjson::SUCCESS) refuse_json(error);

    const std::uint64_t all_paths = paths_.empty() || is_scalar ? 0 : UINT64_MAX >> (64 - paths_.size());
    if (is_scalar) row_ = parsed_;
    if (listed_ != nullptr) path_ = parsed_[0] == '[' ? "." : "";
    if (parsed_[0] == '{') {
      walk_object(checked(document.get_object()), {all_paths, 0, 1});
    } else if (walk_array(checked(document.get_array()), {all_paths, 1, 1}) != 1 && is_scalar) {
      refuse_json(simdjson::TAPE_ERROR);
    }
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
      refuse_json("more follows the value; each line must hold one");
    return values_;
  }

 private:
  // Where a value lies. Its own path is the first `matched` bytes of each path that has a bit in `paths`.
  struct Place {
    std::uint64_t paths;
    std::size_t matched;
    std::size_t depth;
  };

  simdjson::error_code start(ondemand::document& document) {
    return parser_.iterate(parsed_.data(), parsed_.size(), parsed_.size() + slack_bytes).get(document);
  }

  // simdjson only reads UTF-8, so for other text it gets a copy with the same tokens in the same places.
  // A scalar is put in an array, which is walked like any other.
  std::string_view ascii_copy(bool in_array) {
    copy_.clear();
    if (in_array) copy_.push_back('[');
    for (const char byte : row_) copy_.push_back(is_beyond_ascii(byte) ? '?' : byte);
    if (in_array) copy_.push_back(']');
    return copy_.text();
  }

  const char* in_row(const char* parsed) const { return row_.data() + (parsed - parsed_.data()); }

  // `start` is after the opening quote.
  std::string_view member_name(const char* start) {
    const char* end = start;
    if (has_escapes_) {
      while (*end != '"') end += *end == '\\' ? 2 : 1;
      return unescape_json({start - 1, end + 1}, name_);
    }
    std::uint64_t quotes = 0;
    for (; (quotes = mark_bytes_equal(load_text_word(end), '"')) == 0; end += sizeof quotes) continue;
    return {start, end + first_marked_byte(quotes)};
  }

  // A step is a dot and a member's name, or a bracket and the rest of an index.
  [[gnu::always_inline]] Place step_into(Place place, char mark, std::string_view step) const {
    Place inner{0, place.matched + 1 + step.size(), place.depth + 1};
    for (std::uint64_t left = place.paths; left != 0; left &= left - 1) {
      const std::string_view path = paths_[std::countr_zero(left)];
      if (path.size() < inner.matched || path[place.matched] != mark) continue;
      if (std::equal(step.begin(), step.end(), path.begin() + place.matched + 1, std::equal_to<char>()))
        inner.paths |= left & -left;
    }
    return inner;
  }

  void walk_object(ondemand::object&& object, Place place) {
    for (auto&& result : object) {
      ondemand::field&& member = checked(std::forward<decltype(result)>(result));
      const bool needs_name = place.paths != 0 || listed_ != nullptr;
      const std::string_view name = needs_name ? member_name(in_row(member.key().raw())) : "";
      if (listed_ != nullptr) [[unlikely]] {
        list_value(member.value(), place, '.', name);
      } else {
        walk_value(member.value(), step_into(place, '.', name));
      }
    }
  }

  // Returns how many elements it has.
  std::size_t walk_array(ondemand::array&& array, Place place) {
    std::size_t index = 0;
    for (auto&& result : array) {
      ondemand::value&& element = checked(std::forward<decltype(result)>(result));
      if (listed_ != nullptr) [[unlikely]] {
        std::set<std::string>* const listed = listed_;
        if (index >= most_listed_elements) listed_ = nullptr;
        list_value(element, place, '[', index_step(index));
        listed_ = listed;
      } else {
        walk_value(element, step_into(place, '[', place.paths != 0 ? index_step(index) : ""));
      }
      ++index;
    }
    return index;
  }

  std::string_view index_step(std::size_t index) {
    char* const end = std::to_chars(index_.data(), &index_.back(), index).ptr;
    *end = ']';
    return {index_.data(), end + 1};
  }

  [[gnu::noinline]] void list_value(ondemand::value value, Place place, char mark, std::string_view step) {
    const std::size_t size = path_.size();
    path_.append(1, mark).append(step);
    if (listed_ != nullptr) listed_->insert(path_.substr(1));
    walk_value(value, step_into(place, mark, step));
    path_.resize(size);
  }

  [[gnu::always_inline]] void walk_value(ondemand::value& value, Place place) {
    std::string_view token = value.raw_json_token();
    token = {in_row(token.data()), token.size()};
    if (token.empty()) refuse_json(simdjson::TAPE_ERROR);
    while (is_cell_blank(token.back())) token.remove_suffix(1);
    for (std::uint64_t left = place.paths; left != 0; left &= left - 1) {
      const unsigned path = std::countr_zero(left);
      if (paths_[path].size() == place.matched) values_[path] = token;
    }
    if (token[0] == '"') {
      checked(value.get_raw_json_string());
    } else if (token[0] == '{' || token[0] == '[') {
      if (place.depth > max_json_depth)
        throw RowError(fmt::format("JSON that nests more than {} deep is not supported", max_json_depth));
      if (token[0] == '{') {
        walk_object(checked(value.get_object()), place);
      } else {
        walk_array(checked(value.get_array()), place);
      }
    } else if (!is_json_number(token) && token != "true" && token != "false" && token != "null") {
      refuse_json(fmt::format("{} is not a value", quote_cell(token)));
    }
  }

  std::vector<std::string> paths_;  // Each after a dot, so that the first member is a step like the others.
  std::vector<std::string_view> values_;
  ondemand::parser parser_;
  std::string_view row_;
  std::string_view parsed_;  // The row, or its copy.
  bool has_escapes_ = false;
  ByteBuilder copy_;
  ByteBuilder name_;
  std::array<char, max_word_digits + 2> index_{};
  std::set<std::string>* listed_ = nullptr;
  std::string path_;  // Of the value being listed.
};

JsonScanner::JsonScanner(std::span<const std::string> paths) : walk_(std::make_unique<Walk>(paths)) {}

JsonScanner::~JsonScanner() = default;

std::span<const std::string_view> JsonScanner::scan(std::string_view row) {
  return walk_->scan(row, nullptr);
}

void JsonScanner::list_paths(std::string_view row, std::set<std::string>& paths) {
  walk_->scan(row, &paths);
}

std::string_view unescape_json(std::string_view string, ByteBuilder& scratch) {
  std::string_view rest = string.substr(1, string.size() - 2);
  std::size_t escape = rest.find('\\');
  if (escape == std::string_view::npos) return rest;
  scratch.clear();
  for (; escape != std::string_view::npos; escape = rest.find('\\')) {
    scratch.append(rest.substr(0, escape));
    rest.remove_prefix(escape + 1);
    if (const std::optional<std::uint32_t> unit = take_code_unit(rest)) {
      append_code_point(take_code_point(*unit, rest), scratch);
    } else {
      scratch.push_back(escaped_bytes[escape_letters.find(rest[0])]);
      rest.remove_prefix(1);
    }
  }
  scratch.append(rest);
  return scratch.text();
}

}  // namespace vastsort
