// Groups in sorted order, wherever they are: in a chunk, a run, a user's input or another rank.
#pragma once

#include <string>

#include "record/source.hpp"

namespace vastsort {

/// A sequence that is consumed may give back its memory or disk space as it is read.
enum class Reading { keep, consume };

class SortedSequence {
 public:
  virtual ~SortedSequence() = default;
  virtual SourceSize size() const = 0;

  /// The source may hold `ahead_bytes` that it has fetched before they are claimed. The sequence must outlive
  /// it.
  virtual std::unique_ptr<Source> open(Reading reading, std::uint64_t ahead_bytes) = 0;

  /// How messages call a user's input, which only claims to be sorted. Empty for the sort's own sequences.
  virtual std::string input_name() const { return {}; }

  /// The most that one claim is known to weigh. A single long record can make that more than any buffer.
  virtual std::size_t heaviest_claim() const { return 0; }
};

}  // namespace vastsort
