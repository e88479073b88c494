// The sorted sequences of a sort that are not runs.
#pragma once

#include "chunk/chunk_sorter.hpp"
#include "input/input.hpp"
#include "merge/sorted_sequence.hpp"
#include "stages/verify.hpp"

namespace vastsort {

/// A last chunk that joins the merge from where it is. It must be on the CPU, and its records must be groups.
std::unique_ptr<SortedSequence> resident_chunk(SortContext& context, std::unique_ptr<ChunkSorter> sorter,
                                               const SourceSize& size);

/// What the inputs of one merge share. They are opened first to last.
struct MergedInputs {
  InputSet& files;
  SortContext& context;
  RecordTally& tally;
  std::vector<std::atomic<std::uint64_t>> records_read =
      std::vector<std::atomic<std::uint64_t>>(files.size());

  /// The inputs before it must have a known size, or have been read.
  std::uint64_t first_position_of(std::size_t input) const;
};

/// One input of --merge.
std::unique_ptr<SortedSequence> sorted_input(MergedInputs& inputs, std::size_t input);

}  // namespace vastsort
