// What surrounds the records in a file, and how they are written out.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "compress/codec.hpp"
#include "format/binary/dtype.hpp"
#include "record/layout.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// A --header is held in memory, outside the budget.
inline constexpr std::uint64_t max_header_size = 8 << 20;

class KeyedRows;

struct InputFormat {
  Layout layout{};
  std::optional<Dtype> npy{};               // One row of a .npy input.
  std::string header{};                     // The --header of the first raw input.
  std::optional<Field> header_count{};      // Within that header.
  std::shared_ptr<const KeyedRows> rows{};  // Set for text, which has none of the above.
  Format text = Format::automatic;          // With rows: lines, csv or jsonl.
};

struct OutputFormat {
  /// The bytes that precede this many records. Their length does not depend on the number. Unset if none.
  std::function<std::string(std::uint64_t records)> header{};
  bool header_holds_count = false;

  /// Appends one line for each of `count` output records. Thread-safe. Unset unless binary records
  /// or positions are written as text.
  std::function<void(const std::byte* records, std::size_t count, std::string& text)> text{};
  std::size_t longest_line = 0;

  bool has_trailer = false;   // The input's trailer follows the records.
  Compression compression{};  // Of all these bytes.
  bool is_binary = true;      // Not for a terminal.
};

/// The layout of raw records, from the layout options alone. The header is all zeros.
InputFormat raw_format(const Options& options);

/// The same for a file that is read, which may also state its header's length and have a trailer.
InputFormat raw_file_format(const Options& options);

/// Where a header states its own length, and what to add to that.
struct HeaderLength {
  Field place;
  std::uint64_t added;
};

HeaderLength parse_header_length(std::string_view text);

/// The layout of a .npy file's rows. Layout options must agree with it. `name` is the file's, for messages.
InputFormat npy_format(const Dtype& row, const Options& options, std::string_view name);

/// An output record is the input record (with `index`, a u64 in its place), then with `count` a u64.
/// Rows of text are written as they are.
OutputFormat output_format(const InputFormat& input, const Options& options, const std::string& output_path);

Compression output_compression(const Options& options, const std::string& output_path);

}  // namespace vastsort
