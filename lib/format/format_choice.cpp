#include "format/format_choice.hpp"

#include <algorithm>

#include "format/binary/layout_options.hpp"
#include "format/lines/lines.hpp"
#include "format/tables/tables.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

struct MaybeGiven {
  bool is_given;
  std::string name;
};

std::string first_given(std::initializer_list<MaybeGiven> options) {
  const auto* const found = std::ranges::find_if(options, &MaybeGiven::is_given);
  return found == options.end() ? "" : found->name;
}

std::string line_option(const Options& options) {
  return first_given({{!options.ordering.empty(), "-" + printable(options.ordering.substr(0, 1))},
                      {options.zero_terminated, "-z"}});
}

std::string text_option(const Options& options) {
  return first_given({{!line_option(options).empty(), line_option(options)},
                      {options.field_separator.has_value(), "--field-separator (-t CHAR)"},
                      {!options.locale.empty(), "--locale"},
                      {!options.random_source.empty(), "--random-source"},
                      {options.header_lines != 0, "--header-lines"},
                      {!options.comment.empty(), "--comment"},
                      {options.no_header, "--no-header"}});
}

std::string layout_option(const Options& options) {
  return first_given({{!options.type.empty(), "--type"},
                      {options.record_size != 0, "--record-size"},
                      {!options.fields.empty(), "--fields"}});
}

std::string raw_file_option(const Options& options) {
  return first_given({{options.header != 0 || !options.header_length.empty(), "--header"},
                      {!options.header_count.empty(), "--header-count"},
                      {options.records.has_value(), "--records"},
                      {options.trailer, "--trailer"}});
}

void refuse_option(const std::string& option, std::string_view input, std::string_view belongs_to) {
  if (!option.empty()) fail("{}, but {} only applies to {}; leave it out", input, option, belongs_to);
}

/// As "8:u32" is, and the columns "2024:num" and "2024:desc" are not.
bool is_place_key(std::string_view key) {
  const std::size_t colon = key.find(':');
  if (colon == std::string_view::npos || !parse_unsigned(key.substr(0, colon))) return false;
  const std::string_view type = key.substr(colon + 1, key.find(':', colon + 1) - colon - 1);
  return !type.starts_with("date") && type.find_first_of("0123456789") != std::string_view::npos;
}

}  // namespace

std::optional<Format> format_by_options(const Options& options) {
  if (options.from != Format::automatic) return options.from;
  if (!layout_option(options).empty()) return Format::raw;
  if (!line_option(options).empty() || std::ranges::any_of(options.keys, is_gnu_key)) return Format::lines;
  if (std::ranges::any_of(options.keys, is_place_key)) return Format::raw;  // It lacks only --record-size.
  return options.keys.empty() ? std::optional(Format::lines) : std::nullopt;
}

bool says_text(const Options& options) {
  return !text_option(options).empty() || std::ranges::any_of(options.keys, is_gnu_key);
}

bool parses_text(const Options& options) {
  return (options.from == Format::lines || options.from == Format::csv) &&
         (options.to == Format::raw || options.to == Format::npy) &&
         (!options.fields.empty() || !options.type.empty());
}

void check_format_options(const Options& options) {
  if (options.from == Format::text) fail("--from takes raw, npy, lines, csv or jsonl; text is only written");
  described_record(options);
  if (parses_text(options)) return;
  const std::optional<Format> format = format_by_options(options);
  if (format == Format::raw && !layout_option(options).empty())
    refuse_text_options(options, layout_option(options) + " means binary records");
  if (format == Format::lines && (options.from == Format::lines || says_text(options)))
    check_line_options(options);
  if (format == Format::csv || format == Format::jsonl) check_table_options(options);
}

void refuse_text_options(const Options& options, std::string_view input) {
  refuse_option(text_option(options), input, "text");
}

void refuse_binary_options(const Options& options, std::string_view input) {
  if (const std::string option = layout_option(options); !option.empty()) {
    fail(
        "{}, but {} describes binary records; to parse text into them, give --from lines or csv, --fields, "
        "and --to raw or npy",
        input, option);
  }
  refuse_option(options.sums.empty() ? "" : "--sum", input, "binary records, such as --fields describes");
  refuse_raw_file_options(options, input);
}

void refuse_raw_file_options(const Options& options, std::string_view input) {
  refuse_option(raw_file_option(options), input, "files of raw records");
}

std::string_view format_name(Format format) {
  switch (format) {
    case Format::raw:
      return "raw";
    case Format::npy:
      return ".npy";
    case Format::csv:
      return "CSV";
    case Format::jsonl:
      return "JSON Lines";
    default:
      return "text";
  }
}

}  // namespace vastsort
