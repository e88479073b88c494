// Reads a chunk into memory, block by block, and partitions each block while it is still in the cache.
#pragma once

#include "chunk/buckets.hpp"
#include "chunk/chunk_memory.hpp"
#include "record/scan.hpp"

namespace vastsort {

/// What bounds a chunk of records with offsets, beside the plan.
struct ChunkLimits {
  std::uint64_t most_bytes = UINT64_MAX;
  std::uint64_t most_records = UINT64_MAX;
  std::size_t bytes_per_record = 0;  // Left free in the chunk's memory, for the sorter to take afterwards.
};

class BlockList {
 public:
  explicit BlockList(SortContext& context, const ChunkLimits& limits = {});

  ChunkMemory& memory() { return memory_; }
  const ChunkMemory& memory() const { return memory_; }
  std::span<const ChunkBlock> blocks() const { return blocks_; }
  std::uint64_t records() const { return records_; }
  std::uint64_t weight() const { return weight_; }

  /// Makes up to `most_claims` claims, while the memory lasts. With a partitioner, the blocks get their
  /// buckets. Without one, they stay as they came, unless reversal sorts them. Returns false if the memory is
  /// full.
  bool read(Source& source, std::uint64_t most_claims, const Partitioner* partitioner);

  enum class Which { all, undivided };

  /// Divides blocks that are in the memory already.
  void partition(const Partitioner& partitioner, Which which);

  /// Up to `most` records, from all over the blocks.
  std::vector<ConstBytes> sample(std::uint64_t most) const;

  /// Forgets the blocks, for a later chunk.
  void start_over();

 private:
  Bytes room_for_claim(const Source& source, std::size_t slot, std::uint64_t weight_before, bool partitions);
  ChunkBlock place_with_stride(const Batch& batch, const Partitioner* partitioner) const;
  ChunkBlock place_with_offsets(const Records& records, std::size_t slot, const Partitioner* partitioner);
  void keep(ChunkBlock block);
  bool is_scrap(const Records& records) const;
  void keep_scraps(std::size_t slot, const Partitioner* partitioner);
  bool can_join(const ChunkBlock& first, const ChunkBlock& second) const;

  SortContext& context_;
  const RecordOrder& order_;
  const std::size_t slice_weight_;
  const ChunkLimits limits_;
  ChunkMemory memory_;
  std::vector<ChunkBlock> blocks_;
  RecordBuffer scraps_;  // Short batches since the last block, which will make one together.
  std::uint64_t records_ = 0;
  std::uint64_t weight_ = 0;
  bool has_stale_pages_ = false;
  std::atomic<std::size_t> claims_in_flight_ = 0;
  std::atomic<std::uint64_t> records_placed_ = 0;  // Ahead of records_, which counts in order.
};

}  // namespace vastsort
