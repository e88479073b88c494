// Decides each input's format from its first bytes, and checks its length against what they declare.
#pragma once

#include <optional>
#include <string>

#include "format/binary/row_parser.hpp"
#include "format/file_format.hpp"
#include "input/input.hpp"
#include "input/lookahead.hpp"

namespace vastsort {

/// What an input's header says of the bytes that follow it.
struct Contents {
  std::uint64_t header_size = 0;

  // Of binary records.
  std::optional<std::uint64_t> records{};
  bool fortran_order = false;

  // Of text.
  std::uint64_t header_lines = 0;
  double rows_per_byte = 1;  // As the first rows suggest.
};

class HeaderReader {
 public:
  HeaderReader(Options options, const InputUse& use);

  bool decompresses() const { return options_.from != Format::raw; }

  /// Takes the header from `input`. The first call settles the format. Later ones only compare with it, and
  /// may run side by side.
  Contents read(const std::string& path, bool was_compressed, Lookahead& input);

  const InputFormat& format() const { return format_; }

  /// Finds the rows of text, whether they are sorted as they are or parsed. Null for binary input.
  const TextFormat* text() const { return text_.get(); }
  const RowParser* parser() const { return parser_.get(); }

  /// Whether each line end ends a row.
  bool rows_are_lines() const { return read_as_ != Format::csv; }

  /// The start of the first input's rows, with slack after it.
  std::string_view first_rows() const { return first_rows_.text(); }

  /// How many of the `bytes` after the header are records. Fails unless they are whole, as many as were
  /// declared, and followed by nothing but a --trailer.
  std::uint64_t size_of_records(const std::string& path, std::optional<std::uint64_t> declared,
                                std::uint64_t bytes) const;

  /// For when bytes follow the declared records.
  void require_trailer_option(const std::string& path, std::uint64_t declared) const;

 private:
  bool is_first() const { return first_name_.empty(); }
  bool means_text() const;
  Format format_of(Lookahead& input, bool is_npy) const;
  Contents read_npy(const std::string& path, Lookahead& input);
  Contents read_raw(const std::string& path, Lookahead& input);
  std::string take_raw_header(const std::string& path, Lookahead& input) const;
  void require_same_header(const std::string& path, std::string_view header) const;
  Contents read_text(const std::string& path, Lookahead& input);
  void open_text(const std::string& path, Lookahead& input);

  Options options_;
  InputUse use_;
  std::string raw_type_;
  std::string first_name_;  // Empty until the first input has been read.
  Format read_as_ = Format::automatic;
  InputFormat format_;
  std::shared_ptr<const TextFormat> text_;
  std::unique_ptr<const RowParser> parser_;
  ByteBuilder first_rows_;
};

}  // namespace vastsort
