// What rows of text will weigh as records, before they have been read.
#pragma once

#include "input/input_queue.hpp"
#include "input/row_framer.hpp"

namespace vastsort {

class RowCosts {
 public:
  /// `keyed` is null unless rows get keys.
  RowCosts(const HeaderReader& headers, const KeyedRows* keyed);

  /// As the first input's first rows suggest.
  const RowCost& first() const { return first_; }

  /// As rows that have been given their keys show.
  RowCost measured(std::size_t text_bytes, std::size_t rows, std::size_t record_bytes) const;

  SourceSize size_of(std::span<const InputPart> parts) const;

 private:
  RowCost sampled(const TextFormat& format, std::string_view sample) const;

  const KeyedRows* keyed_;
  const RowParser* parser_;
  const RowCost first_;
};

}  // namespace vastsort
