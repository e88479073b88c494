#include "input/input_header.hpp"

#include "format/binary/layout_options.hpp"
#include "format/binary/npy_header.hpp"
#include "input/wrong_kind.hpp"
#include "io/file.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {

HeaderReader::HeaderReader(Options options, std::string_view raw_type) : options_(std::move(options)) {
  if (options_.from == Format::text) fail("--from takes raw or npy; text is only an output format");
  // This also finds a mistyped option before a slow pipe has sent anything.
  if (!described_record(options_)) raw_type_ = raw_type;
}

Contents HeaderReader::read(const std::string& path, Lookahead input) {
  const bool is_npy = options_.from != Format::raw && input.starts_with(npy_magic);
  if (!is_npy && options_.from != Format::raw) refuse_if_packed(path, input.kind());
  if (!is_npy && options_.from == Format::npy) fail("--from npy: {} has no .npy header", input_name(path));
  if (!first_name_.empty() && is_npy != format_.npy.has_value()) {
    fail("{} is .npy but {} is raw, and formats cannot be mixed; convert the raw one with --to npy first",
         is_npy ? input_name(path) : first_name_, is_npy ? first_name_ : input_name(path));
  }
  Contents contents = is_npy ? read_npy(path, input) : read_raw(path, input);
  contents.first_bytes = std::move(input).rest();
  if (first_name_.empty()) first_name_ = input_name(path);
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
  return {header.rows, header.fortran_order && header.row.elements() > 1};
}

Contents HeaderReader::read_raw(const std::string& path, Lookahead& input) {
  if (first_name_.empty()) {
    if (!raw_type_.empty()) options_.type = raw_type_;
    if (!described_record(options_)) {
      if (options_.from != Format::raw) refuse_if_text(path, input.kind());
      fail(
          "{} has no .npy header, so it needs a layout: give --type (as in -t u64), --record-size or "
          "--fields",
          input_name(path));
    }
    format_ = raw_format(options_);
  }
  const std::size_t size = options_.header;
  const std::string start = input.take(size);
  if (start.size() < size) {
    fail("{} has {} bytes, fewer than its {}-byte --header", input_name(path), start.size(), size);
  }
  if (options_.from != Format::raw && first_key_is_number(format_.layout)) {
    refuse_if_text(path, input.kind());
  }
  Contents contents;
  if (const std::optional<Field>& count = format_.header_count) {
    const Uint128 bits = load_bits(count->type, reinterpret_cast<const std::byte*>(&start[count->offset]));
    if (bits > INT64_MAX) {
      fail("{} has a negative or absurd count in its header; check --header-count {} and its byte order",
           input_name(path), printable(count->name));
    }
    contents.records = static_cast<std::uint64_t>(bits);
  }
  if (first_name_.empty()) format_.header = start;
  if (!options_.first_header) require_same_header(path, start);
  return contents;
}

void HeaderReader::require_same_header(const std::string& path, std::string_view header) const {
  const std::optional<Field>& count = format_.header_count;
  for (std::size_t at = 0; at < header.size(); ++at) {
    if (header[at] == format_.header[at] || (count && at >= count->offset && at < count->end())) continue;
    fail(
        "the headers of {} and {} differ at byte {}; {}give --first-header if the first one is true of all "
        "records",
        first_name_, input_name(path), at, count ? "" : "name a record count with --header-count, or ");
  }
}

void HeaderReader::check_length(const std::string& path, std::optional<std::uint64_t> declared,
                                std::uint64_t bytes) const {
  const std::size_t size = format_.layout.record_size;
  if (declared && bytes / size < *declared) {
    fail("{} is truncated: its header declares {} records of {} bytes, but only {} bytes follow",
         input_name(path), *declared, size, bytes);
  }
  if (declared && bytes != *declared * size) fail_for_surplus(path, *declared);
  if (bytes % size != 0) {
    fail("{} ends in a partial record: {} bytes{} are not a multiple of {}; check the layout and --header",
         input_name(path), bytes, options_.header != 0 ? " after the header" : "", size);
  }
}

void HeaderReader::fail_for_surplus(const std::string& path, std::uint64_t declared) const {
  fail("{} has bytes left over after the {} records that its header declares; {}", input_name(path), declared,
       format_.npy ? "save each array to a file of its own" : "check the layout and --header-count");
}

}  // namespace vastsort
