// One sort: a chunk that stays in memory, or runs and their merge.
#pragma once

#include <memory>
#include <vector>

#include "merge/merger.hpp"
#include "spill/run.hpp"

namespace vastsort {

class ExternalSort {
 public:
  explicit ExternalSort(Workspace& workspace);

  /// Reads all the chunk records. Runs are spilled unless they fit in one chunk.
  void read(std::unique_ptr<Source> records, std::unique_ptr<ChunkSorter> sorter);

  /// Takes inputs that are sorted already. They are read, and checked, by the merge.
  void read_sorted(InputSet& inputs);

  /// Whether all records are in one chunk.
  bool is_in_memory() const { return sorter_ != nullptr; }

  /// Whether write() has nothing left to do that can fail: no disk, device or check is involved.
  bool cannot_fail() const {
    return sorter_ && !sorter_->is_device() && shape_.sums.empty() && !shape_.verified;
  }

  /// How many records write() will write, if that is known yet.
  std::optional<std::uint64_t> output_records() const;

  /// Returns the number of records written. With Reading::keep it may be called again.
  std::uint64_t write(Destination destination, Run::Reading reading = Run::Reading::consume);

  /// Leaves all records in at most `most` runs, and returns those in input order.
  std::vector<const Run*> spill_to_runs(std::size_t most);

  /// In place of spilling the one chunk, gives its groups to `sink`. Returns their number.
  std::uint64_t hand_over(Sink& sink);

  const Plan& plan() const { return workspace_.plan; }

  /// Complete after write().
  std::uint64_t records_read() const { return records_read_; }
  Ledger& ledger() { return ledger_; }

 private:
  /// A run of our own, or else an input of the user's.
  struct Part {
    std::unique_ptr<Run> run{};
    std::size_t input = 0;
    std::optional<std::uint64_t> records{};
  };

  std::uint64_t drain_chunk(Sink& sink);
  void spill_chunk();
  void release_sorter();
  std::size_t fan_in() const;
  void merge_until(std::size_t most_parts);
  void merge_pass(const std::vector<std::size_t>& group_sizes);
  std::uint64_t merge_parts(std::span<const Part> parts, Destination destination, Run::Reading reading);
  std::optional<std::uint64_t> records_in(std::span<const Part> parts) const;
  void begin_phase(std::string_view name, std::optional<std::uint64_t> records);

  Workspace& workspace_;
  const Shape& shape_;
  Job& job_;
  RunStore store_;
  Ledger ledger_;
  std::unique_ptr<ChunkSorter> sorter_;
  std::vector<Part> parts_;
  InputSet* inputs_ = nullptr;
  std::uint64_t records_read_ = 0;
};

/// How many of so many records the shape lets through, if that can be told without sorting them.
std::optional<std::uint64_t> records_kept(const Shape& shape, std::optional<std::uint64_t> records);

}  // namespace vastsort
