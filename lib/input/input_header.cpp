#include "input/input_header.hpp"

#include <array>

#include "format/binary/layout_options.hpp"
#include "format/binary/npy_header.hpp"
#include "format/format_choice.hpp"
#include "format/keyed_rows.hpp"
#include "format/lines/lines.hpp"
#include "format/tables/tables.hpp"
#include "input/wrong_kind.hpp"
#include "io/file.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

double rows_per_byte_in(const TextFormat& format, std::string_view sample) {
  constexpr std::size_t enough_rows = 2048;
  std::array<std::uint32_t, enough_rows> ends;
  const std::size_t rows = format.find_rows(sample, ends);
  const std::size_t bytes = rows == enough_rows ? ends.back() : sample.size();
  return static_cast<double>(std::max<std::size_t>(rows, 1)) /
         static_cast<double>(std::max<std::size_t>(bytes, 1));
}

std::uint64_t number_in_header(const std::string& path, std::string_view header, const Field& place,
                               std::string_view option) {
  if (place.end() > header.size()) {
    fail("{} has a header of {} bytes, which does not reach {} {}", input_name(path), header.size(), option,
         printable(place.name));
  }
  const Uint128 bits = load_bits(place.type, &bytes_of(header)[place.offset]);
  if (bits > INT64_MAX) {
    fail("{} has a negative or absurd number in its header; check {} {} and its byte order", input_name(path),
         option, printable(place.name));
  }
  return static_cast<std::uint64_t>(bits);
}

}  // namespace

HeaderReader::HeaderReader(Options options, const InputUse& use) : options_(std::move(options)), use_(use) {
  // This finds a mistyped option before a slow pipe has sent anything.
  check_format_options(options_);
  if (options_.from == Format::jsonl && options_.keys.empty() && !use.ignores_keys && !options_.shuffle) {
    fail("JSON Lines need a key; name a member with -k NAME");
  }
  if (!described_record(options_)) raw_type_ = use.raw_type;
}

bool HeaderReader::means_text() const {
  return options_.from == Format::lines || options_.from == Format::csv || options_.from == Format::jsonl;
}

Format HeaderReader::format_of(Lookahead& input, bool is_npy) const {
  if (is_npy) return Format::npy;
  if (text_) return read_as_;
  if (!raw_type_.empty() || (read_as_ == Format::npy && input.kind() != ContentKind::text))
    return Format::raw;
  if (const std::optional<Format> format = format_by_options(options_)) return *format;
  return starts_as_json(input.sample()) ? Format::jsonl : Format::csv;
}

Contents HeaderReader::read(const std::string& path, bool was_compressed, Lookahead& input) {
  const bool is_meant = options_.from == Format::raw || means_text();
  const bool is_npy = !is_meant && input.starts_with(npy_magic);
  if (!is_npy && !is_meant) refuse_if_packed(path, was_compressed, input.kind());
  if (!is_npy && options_.from == Format::npy) fail("--from npy: {} has no .npy header", input_name(path));
  const Format format = format_of(input, is_npy);
  if (!is_first() && format != read_as_) {
    const bool has_raw = format == Format::raw || read_as_ == Format::raw;
    fail("{} is {} but {} is {}, and formats cannot be mixed{}", input_name(path), format_name(format),
         first_name_, format_name(read_as_), has_raw ? "; convert the raw one with --to npy first" : "");
  }
  if (is_first()) read_as_ = format;
  Contents contents = is_npy                  ? read_npy(path, input)
                      : format == Format::raw ? read_raw(path, input)
                                              : read_text(path, input);
  contents.header_size = input.bytes_taken();
  if (is_first()) first_name_ = input_name(path);
  return contents;
}

void HeaderReader::open_text(const std::string& path, Lookahead& input) {
  const std::string name = input_name(path);
  const Peek peek = std::bind_front(&Lookahead::peek, &input);
  const auto open = [&](const Options& options, const TableUse& use) {
    if (read_as_ == Format::lines) return open_lines(options, peek, name);
    check_table_options(options);
    return read_as_ == Format::csv ? open_csv(options, peek, name, use)
                                   : open_jsonl(options, peek, name, use);
  };
  const std::string reason = fmt::format("{} is read as {}", name, format_name(read_as_));
  if (parses_text(options_)) {
    refuse_raw_file_options(options_, reason);
    format_ = raw_format(options_for_records(options_));
    text_ = open(options_for_rows(options_), {});
    parser_ = std::make_unique<RowParser>(options_, format_.layout, peek, name);
    return;
  }
  refuse_binary_options(options_, reason);
  const KeyedRows* const like = use_.like != nullptr ? use_.like->rows.get() : nullptr;
  const bool is_table = read_as_ != Format::lines;
  text_ = open(options_, {use_.spelling_matters || options_.unique || options_.count,
                          like != nullptr && is_table ? &like->format() : nullptr});
  // Lines have the same keys wherever they come from, but for the order that -R has drawn.
  const auto keying = like != nullptr && !is_table
                          ? std::shared_ptr<const TextFormat>(use_.like->rows, &like->format())
                          : text_;
  const RowOrder order =
      use_.ignores_keys ? RowOrder{.has_keys = false, .then_by_row = true} : keying->order();
  format_ = {.rows = std::make_shared<KeyedRows>(keying, order, options_.index), .text = read_as_};
  if (options_.shuffle)
    format_.rows = std::make_shared<KeyedRows>(text_, ShuffleKeys(options_.seed.value()), options_.index);
}

Contents HeaderReader::read_text(const std::string& path, Lookahead& input) {
  const bool has_nul = !means_text() && input.sample().find('\0') != std::string_view::npos;
  if (!means_text()) refuse_if_utf16(path, input.kind(), input.sample());
  if (has_nul && !says_text(options_) && options_.keys.empty()) fail_as_binary(path);
  Contents contents;
  try {
    if (is_first()) open_text(path, input);
    if (!input.sample().empty()) {
      const std::size_t size =
          text_->header_size(std::bind_front(&Lookahead::peek, &input), input_name(path));
      contents.header_lines = text_->lines_in(input.peek(size));
      input.take(size);
    }
  } catch (const FileError&) {
    throw;
  } catch (const Error&) {
    // A key by name may be meant for a field of binary records.
    if (has_nul && !says_text(options_)) fail_as_binary(path);
    throw;
  }
  const std::string_view rows = input.peek(std::min(input.at_hand().size(), content_sample_size));
  contents.rows_per_byte = rows_per_byte_in(*text_, rows);
  if (is_first() && format_.rows) first_rows_.append(rows);
  return contents;
}

Contents HeaderReader::read_npy(const std::string& path, Lookahead& input) {
  input.take(npy_magic.size());
  // After a version as well, the magic is no accident, and --from raw would sort the header as records.
  const bool has_version =
      input.starts_with({"\1\0", 2}) || input.starts_with({"\2\0", 2}) || input.starts_with({"\3\0", 2});
  NpyHeader header;
  try {
    header = read_npy_header([&](std::size_t size) { return input.take(size); });
    if (!format_.npy) record_of(header.row);
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    const bool expected_raw =
        !has_version && options_.from == Format::automatic && described_record(options_);
    fail("cannot read {}: {}{}", input_name(path), error.what(),
         expected_raw ? "; if it is raw and only starts like a .npy, add --from raw" : "");
  }
  if (!format_.npy) {
    format_ = npy_format(header.row, options_, input_name(path));
  } else if (header.row != *format_.npy) {
    fail("{} holds {} but {} holds {}; inputs must have the same dtype and row shape", input_name(path),
         describe_row(header.row), first_name_, describe_row(*format_.npy));
  }
  return {.records = header.rows, .fortran_order = header.fortran_order && header.row.elements() > 1};
}

Contents HeaderReader::read_raw(const std::string& path, Lookahead& input) {
  if (is_first()) {
    if (!raw_type_.empty()) options_.type = raw_type_;
    if (!described_record(options_)) {
      fail(
          "{} has no .npy header, so it needs a layout: give --type (as in -t u64), --record-size or "
          "--fields",
          input_name(path));
    }
    format_ = raw_file_format(options_);
  }
  const std::string header = take_raw_header(path, input);
  if (options_.from != Format::raw && first_key_is_number(format_.layout)) {
    refuse_if_text(path, input.kind());
  }
  Contents contents{.records = options_.records};
  if (format_.header_count)
    contents.records = number_in_header(path, header, *format_.header_count, "--header-count");
  if (is_first()) format_.header = header;
  if (!options_.first_header) require_same_header(path, header);
  return contents;
}

std::string HeaderReader::take_raw_header(const std::string& path, Lookahead& input) const {
  std::uint64_t size = options_.header;
  if (!options_.header_length.empty()) {
    const auto [place, added] = parse_header_length(options_.header_length);
    size = number_in_header(path, input.peek(place.end()), place, "--header") + added;
    if (size < place.end() || size > max_header_size) {
      fail("{} states a header of {} bytes, which is {}; check --header {} and its byte order",
           input_name(path), size,
           size < place.end() ? "too short to state that"
                              : "over the limit of " + format_size(max_header_size),
           printable(options_.header_length));
    }
  }
  std::string header = input.take(size);
  if (header.size() < size)
    fail("{} has {} bytes, fewer than its {}-byte --header", input_name(path), header.size(), size);
  return header;
}

void HeaderReader::require_same_header(const std::string& path, std::string_view header) const {
  const std::optional<Field>& count = format_.header_count;
  for (std::size_t at = 0; at < std::max(header.size(), format_.header.size()); ++at) {
    const bool is_in_both = at < std::min(header.size(), format_.header.size());
    if (is_in_both &&
        (header[at] == format_.header[at] || (count && at >= count->offset && at < count->end())))
      continue;
    fail(
        "the headers of {} and {} differ at byte {}; {}give --first-header if the first one is true of all "
        "records",
        first_name_, input_name(path), at, count ? "" : "name a record count with --header-count, or ");
  }
}

std::uint64_t HeaderReader::size_of_records(const std::string& path, std::optional<std::uint64_t> declared,
                                            std::uint64_t bytes) const {
  const std::size_t size = format_.layout.record_size;
  if (declared && bytes / size < *declared) {
    fail("{} is truncated: {} declares {} records of {} bytes, but only {} bytes follow", input_name(path),
         options_.records ? "--records" : "its header", *declared, size, bytes);
  }
  if (declared && bytes != *declared * size) require_trailer_option(path, *declared);
  if (!declared && bytes % size != 0) {
    fail("{} ends in a partial record: {} bytes{} are not a multiple of {}; check the layout and --header",
         input_name(path), bytes, format_.header.empty() ? "" : " after the header", size);
  }
  return declared ? *declared * size : bytes;
}

void HeaderReader::require_trailer_option(const std::string& path, std::uint64_t declared) const {
  if (options_.trailer) return;
  const std::string_view declarer = options_.records ? "--records" : "--header-count";
  fail("{} has bytes left over after the {} records that {} declares; {}", input_name(path), declared,
       options_.records ? declarer : "its header",
       format_.npy ? "save each array to a file of its own"
                   : fmt::format("check the layout and {}, or give --trailer to keep them", declarer));
}

}  // namespace vastsort
