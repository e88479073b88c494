// One sort, in its two passes: chunks become runs, and the runs are merged. One chunk alone needs neither.
#pragma once

#include "filter/set_filter.hpp"
#include "sort/sequence_list.hpp"
#include "sort/sequences.hpp"

namespace vastsort {

class ExternalSort {
 public:
  explicit ExternalSort(SortContext& context);

  /// Opens the records again from this one on.
  using Reopen = std::function<std::unique_ptr<Source>(std::uint64_t first_record)>;

  /// Reads all the records, in the form that a chunk holds. If a device fails and `reopen` is set, the CPU
  /// takes over from the start of that chunk.
  void read(std::unique_ptr<Source> records, std::unique_ptr<ChunkSorter> sorter, const Reopen& reopen = {});

  /// In place of read(), for records that come in several sources: leaves all of this one in runs.
  void read_into_runs(std::unique_ptr<Source> records, ChunkSorter& sorter);

  /// In place of read(): takes inputs that are sorted already. They are read, and checked, by the merge.
  void read_sorted(InputSet& inputs);

  /// Whether all records are in one chunk.
  bool is_in_memory() const { return sorter_ != nullptr; }

  /// Whether write() has nothing left to do that can fail: no disk, device or check is involved.
  bool cannot_fail() const;

  /// Of the sorted records, before write() drops any.
  SourceSize size() const { return sorter_ ? chunk_size_ : sequences_.size(); }

  /// How many records write() will write, if that is known yet.
  std::optional<std::uint64_t> output_records() const { return context_.forms.records_kept(size().records); }

  /// Needed before write() if the forms have key sets. They must outlive the sort.
  void filter_by(std::span<const SetFilter> sets) { sets_ = sets; }

  /// Returns the number of records written. With Reading::keep it may be called again.
  std::uint64_t write(Destination destination, Reading reading = Reading::consume);

  /// After write() has failed for a device: whether the CPU has taken over, so that it can be called again.
  bool fall_back(const DeviceError& error) { return sorter_ && sorter_->fall_back(error); }

  /// Leaves all records in at most `most` runs, which sequences() then gives in input order.
  void leave_in_runs(std::size_t most);

  /// Complete after write().
  std::uint64_t records_read() const;

  SortContext& context() const { return context_; }
  SequenceList& sequences() { return sequences_; }
  RecordTally& tally() { return tally_; }

 private:
  std::unique_ptr<Source> tracked(std::unique_ptr<Source> records);
  void add_filters(Destination& destination) const;
  bool take_chunk(Source& source);
  void load_chunk(Source& source, ChunkSorter& sorter);
  std::size_t spill_chunk(ChunkSorter& sorter);
  std::uint64_t memory_to_merge() const;
  std::uint64_t beyond_chunk(std::uint64_t bytes, const ChunkSorter& sorter) const;
  void make_room_for_heavy_records(std::uint64_t weight, const ChunkSorter& sorter);
  bool can_keep_last_chunk() const;
  void require_room_for_runs(double packed_share);
  std::uint64_t write_chunk(const Destination& destination, ProgressScale progress);
  std::unique_ptr<ChunkSorter> release_sorter();

  SortContext& context_;
  Job& job_;
  RecordTally tally_;
  std::span<const SetFilter> sets_;
  std::optional<MergedInputs> merged_inputs_;
  SequenceList sequences_;
  std::unique_ptr<ChunkSorter> sorter_;
  SourceSize chunk_size_;
  std::atomic<std::uint64_t> weight_read_ = 0;
  std::atomic<std::uint64_t> heaviest_batch_ = 0;  // Of those that a long row has made outweigh a slice.
  std::uint64_t records_read_ = 0;
};

}  // namespace vastsort
