// Rows of text as records, from any number of inputs.
#pragma once

#include "input/row_costs.hpp"
#include "runtime/pool.hpp"

namespace vastsort {

/// What the sources of one set of inputs share. Thread-safe.
class TextInputs {
 public:
  TextInputs(const InputContext& context, std::span<const InputFile> files);

  SourceSize size_of(std::span<const InputPart> parts) const { return costs_.size_of(parts); }

  /// With `checks_whole`, the format's check of the whole input runs once sources have read all the files.
  std::unique_ptr<Source> open(std::vector<InputPart> parts, std::uint64_t first_position, bool checks_whole);

  /// Where the first row starts that does not start before `offset`. `known_start` is that of an earlier one.
  std::uint64_t row_start(const InputFile& file, std::uint64_t offset, std::uint64_t known_start) const;

 private:
  class Reader;  // In text_source.cpp.
  struct Staging {
    ByteBuilder text;
    ByteBuilder ends;
  };

  static constexpr std::uint64_t budget_per_row_byte = 8;
  static constexpr std::uint64_t longest_row_ever = gib;

  void note_end_of(const InputFile& file);
  void note_work_done();

  const InputContext& context_;
  const TextFormat& format_;
  const KeyedRows* keyed_;  // Null if rows are their own records, or are parsed.
  const RowParser* parser_;
  const std::size_t longest_row_;
  const RowCosts costs_;
  Pool<Staging> stagings_;  // For text whose records are made from it.

  std::span<const InputFile> files_;
  std::vector<std::atomic<bool>> has_ended_;
  std::atomic<std::size_t> work_left_;  // Files that have not ended, and claims that are not finished.
};

}  // namespace vastsort
