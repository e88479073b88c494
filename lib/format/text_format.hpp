// What the engine asks of lines, CSV and JSON Lines: where rows end, and a key for each that sorts as bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/byte_builder.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// What is wrong with one row. The reader, which knows the file and the line, puts those in front.
struct RowError : Error {
  explicit RowError(const std::string& problem, std::uint64_t lines_into_row = 0)
      : Error(problem), lines_into_row(lines_into_row) {}
  std::uint64_t lines_into_row;
};

/// The first `bytes` of an input, or all of a shorter one. slack_bytes after them are readable. The view
/// lasts until the next call.
using Peek = std::function<std::string_view(std::size_t bytes)>;

class RecordBuffer;
struct RowsToKey;

/// Makes keys, on one thread at a time.
class RowKeyer {
 public:
  virtual ~RowKeyer() = default;

  /// Keys compare as memcmp does, and none is the start of another. The key depends on the row alone.
  /// `row` includes its line end, and slack_bytes after it are readable. May throw RowError.
  virtual void append_key(std::string_view row, ByteBuilder& to) = 0;

  /// See LoopingKeyer.
  virtual void append_records(const RowsToKey& rows, RecordBuffer& to) = 0;
};

/// How rows are ordered, given their keys.
struct RowOrder {
  bool has_keys = true;
  bool then_by_row = false;  // Ties between keys go to the rows' own bytes, less the last one.
  bool descending = false;   // The whole comparison is reversed: that of the keys, and that of the rows.

  // For planning memory: a key seldom takes more than this for each byte of its row, and this beside.
  std::size_t key_bytes_per_byte = 1;
  std::size_t key_bytes_per_row = 0;
};

/// What the rows that have been given keys have shown, for TextFormat::check_whole_input().
struct KeySightings {
  std::uint64_t keys = 0;  // A bit for each that some row has.
  bool any_record = false;
};

/// Made from the options and the start of the first input. Thread-safe.
class TextFormat {
 public:
  virtual ~TextFormat() = default;

  /// The bytes that stay on top of the output.
  virtual std::string output_header() const = 0;

  /// How many bytes at the start of an input, the first one too, are not rows. Fails if that header does not
  /// agree with the first input's. `name` is how messages call the input.
  virtual std::size_t header_size(const Peek& peek, std::string_view name) const = 0;

  /// Writes where each whole row of `text` ends, line end included, until `ends` is full. Returns how many.
  /// `text` starts where a row does, and slack_bytes after it are readable. The reader also guesses row
  /// starts, so any text must give some answer, and never an error.
  virtual std::size_t find_rows(std::string_view text, std::span<std::uint32_t> ends) const = 0;

  /// What to add to the end of an input, in which find_rows() found no whole row, to make it one.
  /// May be empty, and may throw RowError.
  virtual std::string missing_end(std::string_view last_row) const = 0;

  /// How many lines, as an editor numbers them, these whole rows or this header take.
  virtual std::uint64_t lines_in(std::string_view text) const = 0;

  virtual RowOrder order() const = 0;

  /// Only if order().has_keys.
  virtual std::unique_ptr<RowKeyer> make_keyer() const = 0;

  /// Appends the row as --count writes it.
  virtual void append_counted(std::string_view row, std::uint64_t count, ByteBuilder& to) const = 0;

  /// Called once all rows have been given keys, for errors that only the whole input shows.
  virtual void check_whole_input() const {}

  // Processes that each read a part of the input pool their sightings before that check.
  virtual KeySightings sightings() const { return {}; }
  virtual void add_sightings(const KeySightings& /*seen*/) const {}
};

}  // namespace vastsort
