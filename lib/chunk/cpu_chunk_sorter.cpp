// A sample sort. The first blocks give the splitters, and each later block is divided into buckets as it
// arrives. Input that is sorted already, or nearly, is merged from its blocks instead.

#include "chunk/cpu_chunk_sorter.hpp"

#include "cpu/slice_sorter.hpp"
#include "merge/merged_slices.hpp"
#include "plan/tuning.hpp"

namespace vastsort {

CpuChunkSorter::CpuChunkSorter(SortContext& context, const ChunkLimits& limits)
    : context_(context),
      order_(*context.forms.record_order),
      slice_weight_(context.slice_weight(order_)),
      list_(context, limits) {}

std::uint64_t CpuChunkSorter::load(Source& source) {
  read(source);
  arrange();
  return list_.records();
}

SliceStream CpuChunkSorter::slices() {
  return buckets_ ? buckets_->slices() : slices_without_buckets(list_.blocks());
}

/// A chunk that has taken all the memory goes in portions, each of which makes room for the next one's run.
void CpuChunkSorter::spill(const std::function<void(const SliceStream&)>& write_run) {
  if (!spills_in_portions()) return write_run(slices());
  ChunkMemory& memory = list_.memory();
  for (std::span left = list_.blocks(); !left.empty();) {
    const std::span portion = first_portion(left);
    left = left.subspan(portion.size());
    write_run(partitioner_ ? Buckets(context_, *partitioner_, portion).slices()
                           : slices_without_buckets(portion));
    std::uint64_t needed_from = memory.capacity();
    for (const ChunkBlock& block : left) needed_from = std::min(needed_from, memory.offset_of(block.records));
    memory.give_back_until(needed_from);
  }
}

void CpuChunkSorter::read(Source& source, const StaysOnCpu& stays_on_cpu) {
  if (list_.records() > 0) list_.start_over();
  buckets_.reset();
  partitioner_.reset();
  if (!stays_on_cpu) {
    if (read_sample(source)) read_claims(source, UINT64_MAX, partitioner_.get());
    return;
  }
  const std::uint64_t claims =
      std::max(tuning::weight_between_device_choices / slice_weight_, context_.plan.slots);
  for (bool has_more = !stays_on_cpu(0) || read_sample(source); has_more;) {
    has_more = read_claims(source, claims, stays_on_cpu(list_.weight()) ? partitioner_.get() : nullptr);
  }
}

/// Returns whether the chunk goes on.
bool CpuChunkSorter::read_claims(Source& source, std::uint64_t claims, const Partitioner* partitioner) {
  return list_.read(source, claims, partitioner) && !source.at_end();
}

/// Makes the partitioner, if the first blocks are a fair sample. Returns whether the chunk goes on.
bool CpuChunkSorter::read_sample(Source& source) {
  if (!read_claims(source, 1, nullptr)) return false;
  if (forecast_ == Forecast::misleading || list_.records() == 0) return true;
  const std::size_t buckets = buckets_for(expected_weight(), slice_weight_);
  const std::uint64_t further_claims = claims_for_sample(buckets) - 1;
  if (further_claims > 0 && !read_claims(source, further_claims, nullptr)) return false;
  const bool is_sample = list_.records() >= tuning::least_samples_per_bucket * buckets &&
                         !std::ranges::all_of(list_.blocks(), &ChunkBlock::is_sorted);
  if (!is_sample) return true;
  partition_all(buckets);
  const bool has_more = read_claims(source, 1, partitioner_.get());
  if (is_lopsided(list_.blocks().back())) {
    forecast_ = Forecast::misleading;
    partitioner_.reset();
  }
  return has_more;
}

Records CpuChunkSorter::records() const {
  assert(order_.stride() != 0);
  if (list_.blocks().empty()) return {};
  return Records({list_.blocks().front().records.data(), list_.weight()}, order_.stride());
}

/// That of the whole chunk, going by the blocks so far.
std::uint64_t CpuChunkSorter::expected_weight() const {
  const ChunkMemory& memory = list_.memory();
  const double chunks_per_block = static_cast<double>(memory.capacity()) / static_cast<double>(memory.used());
  const auto when_full = static_cast<std::uint64_t>(chunks_per_block * static_cast<double>(list_.weight()));
  return std::min(when_full, context_.workload.weight.value_or(when_full));
}

std::uint64_t CpuChunkSorter::claims_for_sample(std::size_t buckets) const {
  const std::uint64_t wanted = divide_up(tuning::samples_per_bucket * buckets, list_.records());
  return std::min(wanted, expected_weight() / slice_weight_ / tuning::blocks_per_sampled_block + 1);
}

void CpuChunkSorter::partition_all(std::size_t buckets) {
  partitioner_ = make_partitioner(order_, list_.sample(tuning::samples_per_bucket * buckets), buckets);
  list_.partition(*partitioner_, BlockList::Which::all);
}

/// Whether the block shows the sample to have been far off, as it is for nearly sorted input.
bool CpuChunkSorter::is_lopsided(const ChunkBlock& block) const {
  constexpr std::size_t least_to_tell = 32;
  if (partitioner_->buckets() < least_to_tell || block.records.count() < least_to_tell) return false;
  for (std::size_t bucket = 0; bucket < partitioner_->buckets(); ++bucket) {
    const bool is_crowded = block.piece(bucket, bucket + 1).count() > block.records.count() / 4;
    if (is_crowded && !partitioner_->holds_one_key(bucket)) return true;
  }
  return false;
}

void CpuChunkSorter::arrange() {
  if (!partitioner_ && is_nearly_sorted()) return;
  if (partitioner_) {
    list_.partition(*partitioner_, BlockList::Which::undivided);
    const Buckets& early = buckets_.emplace(context_, *partitioner_, list_.blocks());
    if (early.weight_of_large_buckets() > early.weight() / 4) {
      forecast_ = Forecast::misleading;
      buckets_.reset();
    }
  }
  if (!buckets_) {
    partition_all(buckets_for(list_.weight(), slice_weight_));
    buckets_.emplace(context_, *partitioner_, list_.blocks());
  }
  buckets_->sort_pieces_of_large_buckets();
}

/// Equal keys across the seams of reversed blocks spoil a strict chain, but cost the cutter little.
bool CpuChunkSorter::blocks_form_a_chain() const {
  const std::span blocks = list_.blocks();
  if (!std::ranges::all_of(blocks, &ChunkBlock::is_sorted)) return false;
  const auto precedes = [&](const ChunkBlock& left, const ChunkBlock& right) {
    return order_.compare(left.records.back(), right.records.front()) <= 0;
  };
  std::size_t overlaps = 0;
  for (std::size_t i = 1; i < blocks.size(); ++i) {
    if (!precedes(blocks[i - 1], blocks[i]) && !precedes(blocks[i], blocks[i - 1])) ++overlaps;
  }
  return overlaps <= tuning::cheap_runs;
}

SliceStream CpuChunkSorter::slices_without_buckets(std::span<const ChunkBlock> blocks) const {
  Pieces pieces;
  for (const ChunkBlock& block : blocks) pieces.push_back(block.records);
  if (std::ranges::all_of(blocks, &ChunkBlock::is_sorted)) return merged_slices(context_, order_, pieces);
  assert(pieces.size() == 1);
  const auto sort = [this, pieces](std::size_t slot) {
    return sort_slice(order_, pieces, context_.scratch(slot));
  };
  return [only = Slice{sort}]() mutable { return std::exchange(only, {}); };
}

std::span<const ChunkBlock> CpuChunkSorter::first_portion(std::span<const ChunkBlock> blocks) const {
  std::size_t count = 0;
  for (std::uint64_t bytes = 0; count < blocks.size() && bytes < context_.plan.chunk_bytes; ++count) {
    bytes += blocks[count].records.bytes().size();
  }
  return blocks.first(count);
}

std::unique_ptr<ChunkSorter> make_cpu_chunk_sorter(SortContext& context) {
  return std::make_unique<CpuChunkSorter>(context);
}

}  // namespace vastsort
