#include "chunk/buckets.hpp"

#include "cpu/slice_sorter.hpp"
#include "merge/merged_slices.hpp"
#include "plan/tuning.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

/// `records` are those of `place` in another order.
void overwrite(const Records& place, const Records& records) {
  if (records.data() == place.data()) return;
  copy_bytes(records.bytes(), RecordBuffer::editable(place.bytes()).data());
  if (place.stride() != 0) return;
  auto* offsets = const_cast<std::uint32_t*>(place.offsets());
  for (std::size_t i = 1; i < place.count(); ++i)
    offsets[i] = offsets[0] + (records.offsets()[i] - records.offsets()[0]);
}

void add_weights_before(const ChunkBlock& block, std::span<std::uint64_t> totals) {
  const std::uint32_t* starts = block.starts.data();
  const std::uint32_t* offsets = block.records.offsets();
  const std::uint64_t stride = block.records.stride();
  if (stride != 0) {
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += starts[i] * stride;
    return;
  }
  for (std::size_t i = 0; i < totals.size(); ++i) {
    totals[i] += offsets[starts[i]] - offsets[0] + starts[i] * weight_of_offset;
  }
}

}  // namespace

Buckets::Buckets(SortContext& context, const Partitioner& partitioner, std::span<const ChunkBlock> blocks)
    : context_(context),
      order_(*context.forms.record_order),
      slice_weight_(context.slice_weight(order_)),
      partitioner_(partitioner),
      blocks_(blocks),
      weight_before_(partitioner.buckets() + 1) {
  std::vector<std::vector<std::uint64_t>> partial_sums(context.plan.slots);
  for_each_index(blocks.size(), partial_sums.size(), [&](std::size_t slot, std::size_t block) {
    partial_sums[slot].resize(weight_before_.size());
    add_weights_before(blocks[block], partial_sums[slot]);
  });
  for (const std::vector<std::uint64_t>& sums : partial_sums) {
    for (std::size_t i = 0; i < sums.size(); ++i) weight_before_[i] += sums[i];
  }
}

std::vector<std::size_t> Buckets::large_buckets_of_many_keys() const {
  std::vector<std::size_t> large;
  for (std::size_t bucket = 0; bucket < partitioner_.buckets(); ++bucket) {
    if (is_large(bucket) && !partitioner_.holds_one_key(bucket)) large.push_back(bucket);
  }
  return large;
}

std::uint64_t Buckets::weight_of_large_buckets() const {
  std::uint64_t weight = 0;
  for (const std::size_t bucket : large_buckets_of_many_keys()) weight += weight_between(bucket, bucket + 1);
  return weight;
}

void Buckets::sort_pieces_of_large_buckets() const {
  const std::vector<std::size_t> large = large_buckets_of_many_keys();
  if (large.empty()) return;
  for_each_index(blocks_.size(), context_.plan.slots, [&](std::size_t slot, std::size_t block) {
    for (const std::size_t bucket : large) {
      const Records piece = blocks_[block].piece(bucket, bucket + 1);
      if (piece.count() > 1) overwrite(piece, sort_slice(order_, {&piece, 1}, context_.scratch(slot)));
    }
    context_.job.advance(0);
  });
}

Pieces Buckets::pieces(std::size_t first, std::size_t end) const {
  Pieces pieces;
  pieces.reserve(blocks_.size());
  for (const ChunkBlock& block : blocks_) {
    if (const Records piece = block.piece(first, end); !piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

SliceStream Buckets::slices() const {
  // A pipe's slices are planned for a chunk that fills the budget. In a smaller one, lighter slices have long
  // enough pieces, and fit the cache better.
  const std::uint64_t joined_weight = std::min<std::uint64_t>(
      slice_weight_ / 2, std::max(tuning::least_slice_bytes, blocks_.size() * tuning::piece_bytes));
  return [this, joined_weight, next = std::size_t{0}, large_bucket = SliceStream()]() mutable -> Slice {
    const std::size_t buckets = partitioner_.buckets();
    while (true) {
      if (Slice slice = large_bucket ? large_bucket() : Slice()) return slice;
      if (next == buckets) return {};
      const std::size_t first = next++;
      if (is_large(first)) {
        large_bucket = merged_slices(context_, order_, pieces(first, next));
        continue;
      }
      while (next < buckets && weight_between(first, next + 1) <= joined_weight) ++next;
      if (weight_between(first, next) == 0) continue;
      const bool is_one_key = next == first + 1 && partitioner_.holds_one_key(first);
      return {[this, first, end = next, is_one_key](std::size_t slot) {
        Scratch& scratch = context_.scratch(slot);
        return is_one_key ? join_slice(pieces(first, end), scratch)
                          : sort_slice(order_, pieces(first, end), scratch);
      }};
    }
  };
}

}  // namespace vastsort
