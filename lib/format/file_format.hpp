// What surrounds the records in a file, and how they are written out.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "format/binary/dtype.hpp"
#include "record/layout.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// A --header is held in memory, outside the budget.
inline constexpr std::uint64_t max_header_size = 8 << 20;

class KeyedRows;

struct InputFormat {
  Layout layout;
  std::optional<Dtype> npy{};               // One row of a .npy input.
  std::string header{};                     // The --header of the first raw input.
  std::optional<Field> header_count{};      // Within that header.
  std::shared_ptr<const KeyedRows> rows{};  // Set for text, which has none of the above.
};

struct OutputFormat {
  /// The bytes that precede this many records. Their length does not depend on the number. Unset if none.
  std::function<std::string(std::uint64_t records)> header{};
  bool header_holds_count = false;

  /// Appends one line for each of `count` output records. Thread-safe. Unset for binary output.
  std::function<void(const std::byte* records, std::size_t count, std::string& text)> text{};
  std::size_t longest_line = 0;
};

/// The layout of raw records, from the layout options alone. The header is all zeros.
InputFormat raw_format(const Options& options);

/// The layout of a .npy file's rows. Layout options must agree with it. `name` is the file's, for messages.
InputFormat npy_format(const Dtype& row, const Options& options, std::string_view name);

/// An output record is the input record (with `index`, a u64 in its place), then with `count` a u64.
OutputFormat output_format(const InputFormat& input, const Options& options, const std::string& output_path);

}  // namespace vastsort
