// A sample sort. The first blocks give the splitters, and each later block is divided into buckets as it
// arrives. Input that is sorted already, or nearly, is merged from its blocks instead.

#include "chunk/block_list.hpp"
#include "chunk/chunk_sorter.hpp"
#include "cpu/slice_sorter.hpp"
#include "merge/merged_slices.hpp"
#include "plan/tuning.hpp"

namespace vastsort {
namespace {

class CpuChunkSorter final : public ChunkSorter {
 public:
  explicit CpuChunkSorter(SortContext& context)
      : context_(context),
        order_(*context.forms.record_order),
        slice_weight_(context.slice_weight(order_)),
        list_(context) {}

  std::uint64_t load(Source& source) override {
    if (list_.records() > 0) list_.start_over();
    buckets_.reset();
    partitioner_.reset();
    read_all(source);
    arrangement_ = arrange();
    return list_.records();
  }

  SliceStream slices() override {
    return arrangement_ == Arrangement::buckets ? buckets_.value().slices()
                                                : slices_without_buckets(list_.blocks());
  }

  /// A chunk that has taken all the memory goes in portions, each of which makes room for the next one's run.
  void spill(const std::function<void(const SliceStream&)>& write_run) override {
    ChunkMemory& memory = list_.memory();
    if (memory.capacity() <= context_.plan.chunk_bytes) return write_run(slices());
    for (std::span left = list_.blocks(); !left.empty();) {
      const std::span portion = first_portion(left);
      left = left.subspan(portion.size());
      write_run(partitioner_ ? Buckets(context_, *partitioner_, portion).slices()
                             : slices_without_buckets(portion));
      std::uint64_t needed_from = memory.capacity();
      for (const ChunkBlock& block : left)
        needed_from = std::min(needed_from, memory.offset_of(block.records));
      memory.give_back_until(needed_from);
    }
  }

  // One slice is sorted sooner than a thread starts.
  std::size_t most_slots() const override { return list_.blocks().size() > 1 ? SIZE_MAX : 1; }

  std::uint64_t reserved_bytes() const override { return list_.memory().reserved_bytes(); }
  void shrink_to_fit() override { list_.memory().shrink_to_fit(); }

 private:
  enum class Arrangement {
    whole_blocks,  // There is one at most, or they are sorted and seldom overlap.
    buckets
  };

  /// What the first blocks of a chunk have shown of the rest.
  enum class Forecast {
    trusted,
    misleading  // Splitters are then taken from the whole chunk, at the cost of another pass over it.
  };

  void read_all(Source& source) {
    const auto read = [&](std::uint64_t claims) {
      return list_.read(source, claims, partitioner_.get()) && !source.at_end();
    };
    if (!read(1)) return;
    if (forecast_ == Forecast::trusted && list_.records() > 0) {
      const std::size_t buckets = buckets_for(expected_weight(), slice_weight_);
      const std::uint64_t further_claims = claims_for_sample(buckets) - 1;
      if (further_claims > 0 && !read(further_claims)) return;
      const bool is_sample = list_.records() >= tuning::least_samples_per_bucket * buckets &&
                             !std::ranges::all_of(list_.blocks(), &ChunkBlock::is_sorted);
      if (is_sample) {
        partition_all(buckets);
        const bool has_more = read(1);
        if (is_lopsided(list_.blocks().back())) {
          forecast_ = Forecast::misleading;
          partitioner_.reset();
        }
        if (!has_more) return;
      }
    }
    read(UINT64_MAX);
  }

  /// That of the whole chunk, going by the blocks so far.
  std::uint64_t expected_weight() const {
    const ChunkMemory& memory = list_.memory();
    const double chunks_per_block =
        static_cast<double>(memory.capacity()) / static_cast<double>(memory.used());
    const auto when_full = static_cast<std::uint64_t>(chunks_per_block * static_cast<double>(list_.weight()));
    return std::min(when_full, context_.workload.weight.value_or(when_full));
  }

  std::uint64_t claims_for_sample(std::size_t buckets) const {
    const std::uint64_t wanted = divide_up(tuning::samples_per_bucket * buckets, list_.records());
    return std::min(wanted, expected_weight() / slice_weight_ / tuning::blocks_per_sampled_block + 1);
  }

  void partition_all(std::size_t buckets) {
    partitioner_ = make_partitioner(order_, list_.sample(tuning::samples_per_bucket * buckets), buckets);
    list_.partition(*partitioner_);
  }

  /// Whether the block shows the sample to have been far off, as it is for nearly sorted input.
  bool is_lopsided(const ChunkBlock& block) const {
    constexpr std::size_t least_to_tell = 32;
    if (partitioner_->buckets() < least_to_tell || block.records.count() < least_to_tell) return false;
    for (std::size_t bucket = 0; bucket < partitioner_->buckets(); ++bucket) {
      const bool is_crowded = block.piece(bucket, bucket + 1).count() > block.records.count() / 4;
      if (is_crowded && !partitioner_->holds_one_key(bucket)) return true;
    }
    return false;
  }

  Arrangement arrange() {
    if (!partitioner_ && (list_.blocks().size() <= 1 || blocks_form_a_chain()))
      return Arrangement::whole_blocks;
    if (partitioner_) {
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
    return Arrangement::buckets;
  }

  /// Equal keys across the seams of reversed blocks spoil a strict chain, but cost the cutter little.
  bool blocks_form_a_chain() const {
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

  SliceStream slices_without_buckets(std::span<const ChunkBlock> blocks) const {
    Pieces pieces;
    for (const ChunkBlock& block : blocks) pieces.push_back(block.records);
    if (std::ranges::all_of(blocks, &ChunkBlock::is_sorted)) return merged_slices(context_, order_, pieces);
    assert(pieces.size() == 1);
    const auto sort = [this, pieces](std::size_t slot) {
      return sort_slice(order_, pieces, context_.scratch(slot));
    };
    return [only = Slice{sort}]() mutable { return std::exchange(only, {}); };
  }

  std::span<const ChunkBlock> first_portion(std::span<const ChunkBlock> blocks) const {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < blocks.size() && bytes < context_.plan.chunk_bytes; ++count) {
      bytes += blocks[count].records.bytes().size();
    }
    return blocks.first(count);
  }

  SortContext& context_;
  const RecordOrder& order_;
  const std::size_t slice_weight_;
  BlockList list_;
  std::unique_ptr<Partitioner> partitioner_;
  std::optional<Buckets> buckets_;
  Arrangement arrangement_ = Arrangement::whole_blocks;
  Forecast forecast_ = Forecast::trusted;  // It holds for later chunks too.
};

}  // namespace

std::unique_ptr<ChunkSorter> make_cpu_chunk_sorter(SortContext& context) {
  return std::make_unique<CpuChunkSorter>(context);
}

}  // namespace vastsort
