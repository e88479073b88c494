// Sorts chunks on the CPU.
#pragma once

#include "chunk/block_list.hpp"
#include "chunk/chunk_sorter.hpp"

namespace vastsort {

class CpuChunkSorter final : public ChunkSorter {
 public:
  explicit CpuChunkSorter(SortContext& context, const ChunkLimits& limits = {});

  std::uint64_t load(Source& source) override;
  SliceStream slices() override;
  void spill(const std::function<void(const SliceStream&)>& write_run) override;

  // One slice is sorted sooner than a thread starts.
  std::size_t most_slots() const override { return list_.blocks().size() > 1 ? SIZE_MAX : 1; }

  std::uint64_t reserved_bytes() const override { return list_.memory().reserved_bytes(); }
  void shrink_to_fit() override { list_.memory().shrink_to_fit(); }

  /// Asked now and then, with the weight of the chunk so far: whether the CPU is likely to sort it.
  using StaysOnCpu = std::function<bool(std::uint64_t weight)>;

  /// The first half of load(). While `stays_on_cpu` says no, the records are only stored.
  void read(Source& source, const StaysOnCpu& stays_on_cpu = {});

  /// The second half of load().
  void arrange();

  /// What has been read, for records with a stride. Equal keys are in their input order.
  Records records() const;

  /// Whether what has been read is so nearly in order that its blocks need only be joined.
  bool is_nearly_sorted() const { return list_.blocks().size() <= 1 || blocks_form_a_chain(); }

  /// Whether spill() makes several runs of it.
  bool spills_in_portions() const { return list_.memory().capacity() > context_.plan.chunk_bytes; }

 private:
  /// What the first blocks of a chunk have shown of the rest.
  enum class Forecast {
    trusted,
    misleading  // Splitters are then taken from the whole chunk, at the cost of another pass over it.
  };

  bool read_claims(Source& source, std::uint64_t claims, const Partitioner* partitioner);
  bool read_sample(Source& source);
  std::uint64_t expected_weight() const;
  std::uint64_t claims_for_sample(std::size_t buckets) const;
  void partition_all(std::size_t buckets);
  bool is_lopsided(const ChunkBlock& block) const;
  bool blocks_form_a_chain() const;
  SliceStream slices_without_buckets(std::span<const ChunkBlock> blocks) const;
  std::span<const ChunkBlock> first_portion(std::span<const ChunkBlock> blocks) const;

  SortContext& context_;
  const RecordOrder& order_;
  const std::size_t slice_weight_;
  BlockList list_;
  std::unique_ptr<Partitioner> partitioner_;
  std::optional<Buckets> buckets_;         // None for a chunk that is nearly sorted.
  Forecast forecast_ = Forecast::trusted;  // It holds for later chunks too.
};

}  // namespace vastsort
