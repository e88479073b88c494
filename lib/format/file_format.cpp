#include "format/file_format.hpp"

#include <algorithm>
#include <memory>

#include "format/binary/layout_options.hpp"
#include "format/binary/npy_header.hpp"
#include "format/binary/python_literal.hpp"
#include "format/binary/text_lines.hpp"
#include "format/format_choice.hpp"
#include "format/keyed_rows.hpp"
#include "format/output_name.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// Whether a field from the options says what a .npy header says. It may name a column, or give a type to
/// void bytes, which is how NumPy saves the types it lacks.
bool agrees(const Field& given, const Layout& row) {
  const auto after = std::ranges::upper_bound(row.fields, given.offset, {}, &Field::offset);
  if (after == row.fields.begin()) return false;
  const Field& own = *(after - 1);
  if (given.end() > own.end()) return false;
  if (!given.name.empty() && !own.name.empty() && own.count == 1 && given.name != own.name) return false;
  if (own.type.kind == Kind::bytes) return true;
  const bool names_string_as_bytes = own.type.kind == Kind::characters && given.type.kind == Kind::bytes;
  const Type type = names_string_as_bytes ? Type{Kind::bytes, own.type.size} : own.type;
  return given.type == type && (given.offset - own.offset) % type.size == 0;
}

Dtype named(Dtype dtype, std::string name) {
  dtype.name = std::move(name);
  return dtype;
}

Dtype output_row(const InputFormat& input, const Options& options) {
  Dtype row = options.index ? dtype_of(u64_type) : input.npy ? *input.npy : dtype_of(input.layout);
  if (!options.count) return row;
  if (!row.code.empty() || !row.shapes.empty())
    row = {.members = {named(row, options.index ? "index" : "key")}};
  std::string name = "count";
  const auto is_taken = [&](const Dtype& member) {
    return member.name == name || member.title == python_string(name);
  };
  while (std::ranges::any_of(row.members, is_taken)) name += '_';
  row.members.push_back(named(dtype_of(u64_type), name));
  return row;
}

TextLines output_lines(const Layout& layout, const Options& options) {
  std::vector<Field> fields = options.index ? std::vector<Field>{{"", 0, u64_type}} : layout.fields;
  const auto size = static_cast<std::uint32_t>(options.index ? u64_type.size : layout.record_size);
  if (options.count) fields.push_back({"", size, u64_type});
  return {size + (options.count ? u64_type.size : 0), std::move(fields)};
}

std::string header_with_count(std::string header, const std::optional<Field>& count, std::uint64_t records) {
  if (!count) return header;
  if (records > largest_integer(count->type)) {
    fail("--header-count {}: the output's {} records do not fit in {}", printable(count->name), records,
         type_name(count->type));
  }
  store_bits(count->type, records, reinterpret_cast<std::byte*>(&header[count->offset]));
  return header;
}

Written written_as(Format to, const Layout& layout, const Options& options) {
  if (to != Format::raw) return to == Format::npy ? Written::npy : Written::dump;
  const bool has_numbers = options.index || options.count || first_key_is_number(layout);
  return has_numbers ? Written::numbers : Written::bytes;
}

bool is_text_format(Format format) {
  return format == Format::lines || format == Format::csv || format == Format::jsonl;
}

OutputFormat rows_output(const InputFormat& input, const Options& options, const std::string& path) {
  const Format to = options.to;
  if (to == Format::raw || to == Format::npy) {
    fail("--to {} writes binary records; to parse text into them, give --from lines or csv, and --fields",
         to == Format::raw ? "raw" : "npy");
  }
  if (is_text_format(to) && to != input.text && to != Format::lines && input.text != Format::lines) {
    fail("--to: the input is {}, and rows are never converted to {}; leave the option out",
         format_name(input.text), format_name(to));
  }
  const Written written = input.text == Format::csv     ? Written::csv
                          : input.text == Format::jsonl ? Written::jsonl
                                                        : Written::lines;
  check_output_name(path, written, to != Format::automatic);
  OutputFormat format{.is_binary = false};
  if (auto header = std::make_shared<const std::string>(input.rows->format().output_header());
      !header->empty())
    format.header = [header](std::uint64_t) { return *header; };
  return format;
}

OutputFormat records_output(const InputFormat& input, const Options& options, const std::string& path) {
  Format to = options.to;
  if (is_text_format(to)) {
    fail("--to: {} are not {}; give --to text for tab-separated values",
         options.index ? "the positions of --index" : "binary records",
         to == Format::lines ? "lines" : format_name(to));
  }
  if (to == Format::automatic) {
    to = input.npy || lower_case(without_codec_suffix(path)).ends_with(".npy") ? Format::npy : Format::raw;
  }
  check_output_name(path, written_as(to, input.layout, options), options.to != Format::automatic);
  OutputFormat format{.is_binary = to != Format::text};
  if (to == Format::text) {
    TextLines lines = output_lines(input.layout, options);
    format.longest_line = lines.longest_line();
    format.text = std::move(lines);
  } else if (to == Format::npy) {
    format.header = [row = output_row(input, options)](std::uint64_t rows) {
      return write_npy_header(row, rows);
    };
    format.header_holds_count = true;
  } else if (!options.index) {
    format.has_trailer = options.trailer;
    if (input.header.empty()) return format;
    format.header = [header = std::make_shared<const std::string>(input.header), count = input.header_count](
                        std::uint64_t records) { return header_with_count(*header, count, records); };
    format.header_holds_count = input.header_count.has_value();
  }
  return format;
}

}  // namespace

InputFormat raw_format(const Options& options) {
  if (!options.header_length.empty())
    fail("--header OFFSET:TYPE needs an input to read; give the header's size");
  if (options.records || options.trailer)
    fail("{} only applies to an input file", options.trailer ? "--trailer" : "--records");
  return raw_file_format(options);
}

InputFormat raw_file_format(const Options& options) {
  refuse_text_options(options, "the records are binary");
  std::optional<Layout> record = described_record(options);
  if (!record) fail("raw records need a layout: give --type (as in -t u64), --record-size or --fields");
  InputFormat format{with_keys(std::move(*record), options)};
  if (options.header > max_header_size) {
    fail("--header: {} is over the limit of {}; skip more with tail -c", options.header,
         format_size(max_header_size));
  }
  const bool states_length = !options.header_length.empty();
  if (states_length && options.header != 0) fail("--header is either a size or OFFSET:TYPE, not both");
  const std::uint64_t most = states_length ? max_header_size : options.header;
  if (options.first_header && most == 0) fail("--first-header needs --header, the header's size in bytes");
  format.header.resize(options.header);
  if (!options.header_count.empty()) {
    const std::string option = "--header-count " + printable(options.header_count);
    if (most == 0) fail("{} needs --header, the header's size in bytes", option);
    if (options.records) fail("{} and --records both give the number of records; leave one out", option);
    format.header_count = parse_place(options.header_count, most, "header", option);
    if (!is_integer(format.header_count->type)) fail("{}: the count must be an integer", option);
  }
  if (options.trailer && !options.records && !format.header_count)
    fail("--trailer needs --records or --header-count, to tell where the records end");
  return format;
}

HeaderLength parse_header_length(std::string_view text) {
  const std::string option = "--header " + printable(text);
  const std::size_t plus = std::min(text.find('+'), text.size());
  const Field place = parse_place(text.substr(0, plus), max_header_size, "limit of a header", option);
  if (!is_integer(place.type)) fail("{}: the length must be an integer", option);
  const std::optional<std::uint64_t> added = plus < text.size() ? parse_unsigned(text.substr(plus + 1)) : 0;
  if (!added || *added > max_header_size) fail("{}: expected OFFSET:TYPE+N, as in 4:u32+8", option);
  return {place, *added};
}

InputFormat npy_format(const Dtype& row, const Options& options, std::string_view name) {
  const std::string reason = fmt::format("{} has a .npy header", name);
  refuse_text_options(options, reason);
  refuse_raw_file_options(options, reason);
  if (options.first_header) fail("{}, so --first-header does not apply; leave it out", reason);
  Layout record = record_of(row);
  if (std::optional<Layout> given = described_record(options)) {
    // On a matrix, --type is that of every value.
    if (!options.type.empty() && !row.code.empty() && row.type.size == given->record_size) {
      given->fields[0].count = static_cast<std::uint32_t>(row.elements());
      given->record_size = record.record_size;
    }
    if (given->record_size != record.record_size ||
        !std::ranges::all_of(given->fields, [&](const Field& field) { return agrees(field, record); })) {
      const std::string option = !options.type.empty() ? "--type " + printable(options.type)
                                 : !options.fields.empty()
                                     ? "--fields"
                                     : fmt::format("--record-size {}", options.record_size);
      // Without a type, void values would be ordered as bytes.
      const bool has_void = std::ranges::any_of(
          record.fields, [](const Field& field) { return field.type.kind == Kind::bytes; });
      fail("{} contradicts the .npy header of {}, which has {}-byte records of {}; {}", option, name,
           record.record_size, describe_row(row),
           has_void ? "give each value of a row its type with --fields" : "leave the option out");
    }
    if (!given->fields.empty()) record = std::move(*given);
  }
  return {with_keys(std::move(record), options), row};
}

Compression output_compression(const Options& options, const std::string& output_path) {
  return options.compress.empty() ? compression_for_name(output_path) : parse_compression(options.compress);
}

OutputFormat output_format(const InputFormat& input, const Options& options, const std::string& output_path) {
  OutputFormat format = input.rows && !options.index ? rows_output(input, options, output_path)
                                                     : records_output(input, options, output_path);
  format.compression = output_compression(options, output_path);
  format.is_binary = format.is_binary || format.compression.codec != Codec::none;
  return format;
}

}  // namespace vastsort
