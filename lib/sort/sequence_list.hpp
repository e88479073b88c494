// The sorted sequences of one sort, in input order, and the merges that make them fewer.
#pragma once

#include "spill/run.hpp"
#include "stages/stage_list.hpp"

namespace vastsort {

class SequenceList {
 public:
  SequenceList(SortContext& context, RecordTally& tally)
      : context_(context), tally_(tally), store_(context) {}

  FrameStore& store() { return store_; }
  std::size_t count() const { return sequences_.size(); }

  /// Of all together. What is unknown of one is unknown of all.
  SourceSize size() const { return size_of(sequences_); }

  /// That sequence must be a run.
  Run& run(std::size_t number) const { return dynamic_cast<Run&>(*sequences_.at(number)); }

  void add(std::unique_ptr<SortedSequence> sequence) { sequences_.push_back(std::move(sequence)); }

  /// Takes slices in the record order through the stages to a new run.
  void add_run(const SliceStream& slices, std::size_t most_slots);

  /// Moves runs from memory to the disk until the budget has so many bytes free, or none is left there. All
  /// sequences must be runs, and none may be open.
  void free_memory(std::uint64_t bytes);

  /// How many one merge can take now.
  std::size_t fan_in() const;
  void cap_fan_in(std::size_t most) { most_fan_in_ = most; }

  /// Merges as few as it must. They are neighbours, which keeps ties in order.
  void merge_until(std::size_t most_sequences);

  void merge_until_one_pass_is_left();

  /// Replaces the first sequences by runs, each of as many as `widths` says.
  void merge_pass(const std::vector<std::size_t>& widths);

  /// Merges all, which must take one pass. Returns the number of records written.
  std::uint64_t write(const Destination& destination, Reading reading, std::string_view phase);

 private:
  using Sequences = std::span<const std::unique_ptr<SortedSequence>>;

  static SourceSize size_of(Sequences sequences);
  std::uint64_t merge_into(const Destination& destination, Sequences sequences, Reading reading);

  SortContext& context_;
  RecordTally& tally_;
  FrameStore store_;
  std::vector<std::unique_ptr<SortedSequence>> sequences_;
  std::size_t most_fan_in_ = SIZE_MAX;
};

/// Begins a phase that will pass over sorted records of this size.
void begin_sorted_phase(SortContext& context, std::string_view name, const SourceSize& size);

/// The progress that such a phase makes with some of them.
ProgressScale progress_scale(const RecordForms& forms);

}  // namespace vastsort
