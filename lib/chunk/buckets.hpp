// The buckets of a chunk on the CPU, each of which has a piece in every block.
#pragma once

#include "cpu/partitioner.hpp"
#include "plan/sort_context.hpp"

namespace vastsort {

/// Records that arrived together. They weigh no more than a slice, or else are one record.
struct ChunkBlock {
  Records records{};
  bool is_sorted = false;
  std::vector<std::uint32_t> starts{};  // Of its buckets, once it has been partitioned.

  Records piece(std::size_t first_bucket, std::size_t end_bucket) const {
    return records.between(starts[first_bucket], starts[end_bucket]);
  }
};

class Buckets {
 public:
  /// The blocks, which the partitioner has divided, and the partitioner must outlive it.
  Buckets(SortContext& context, const Partitioner& partitioner, std::span<const ChunkBlock> blocks);

  std::uint64_t weight() const { return weight_before_.back(); }

  /// Of those that outgrow a slice, other than by one frequent key, which no sample would divide.
  std::uint64_t weight_of_large_buckets() const;

  /// Such a bucket is merged from sorted pieces, which takes no more memory. Call this before slices(), here
  /// or on buckets that have these blocks among theirs.
  void sort_pieces_of_large_buckets() const;

  /// A slice is one or a few buckets, gathered from all blocks. It must outlive them.
  SliceStream slices() const;

 private:
  std::uint64_t weight_between(std::size_t first, std::size_t end) const {
    return weight_before_[end] - weight_before_[first];
  }
  bool is_large(std::size_t bucket) const { return weight_between(bucket, bucket + 1) > slice_weight_; }
  std::vector<std::size_t> large_buckets_of_many_keys() const;
  Pieces pieces(std::size_t first, std::size_t end) const;

  SortContext& context_;
  const RecordOrder& order_;
  const std::size_t slice_weight_;
  const Partitioner& partitioner_;
  std::span<const ChunkBlock> blocks_;
  std::vector<std::uint64_t> weight_before_;  // Each bucket, and the end.
};

}  // namespace vastsort
