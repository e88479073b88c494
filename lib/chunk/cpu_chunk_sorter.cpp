// A sample sort. Each block of input is divided into buckets while it is still in the cache from being read.
// A slice is then one or a few buckets, gathered from all blocks.

#include <algorithm>
#include <random>
#include <utility>

#include "chunk/chunk_sorter.hpp"
#include "cpu/partitioner.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

constexpr std::size_t samples_per_bucket = 16;
constexpr std::size_t least_samples_per_bucket = 6;

struct Block {
  Bytes records;
  bool sorted = false;
  std::vector<std::uint32_t> starts{};  // Of its buckets.
};

class CpuChunkSorter : public ChunkSorter {
 public:
  explicit CpuChunkSorter(Workspace& workspace)
      : workspace_(workspace),
        plan_(workspace.plan),
        order_(*workspace.shape.chunk_order),
        size_(order_.record_size()),
        memory_(plan_.chunk_records * size_) {}

  std::uint64_t capacity() const override { return plan_.chunk_records; }

  std::uint64_t load(Source& source) override {
    blocks_.clear();
    partitioner_.reset();
    bucket_ends_.clear();
    records_ = 0;
    read_blocks(source, 1);

    // The first block stands for the rest, until that is seen to be wrong.
    const bool is_sample =
        records_ == plan_.slice_records && records_ >= least_samples_per_bucket * plan_.buckets;
    if (is_sample && !drifts_ && !blocks_[0].sorted && !source.at_end()) partition_all();
    if (partitioner_) {
      read_blocks(source, 1);
      drifts_ = is_lopsided(blocks_.back());
      if (drifts_) partitioner_.reset();
    }
    if (!source.at_end()) read_blocks(source, capacity());
    if (!partitioner_ && blocks_.size() <= 1) return records_;
    if (partitioner_) {
      count_buckets();
      drifts_ = records_in_large_buckets() > records_ / 4;
    }
    if (!partitioner_ && blocks_form_a_chain()) return records_;
    if (!partitioner_ || drifts_) {
      partition_all();
      count_buckets();
    }
    sort_pieces_of_large_buckets();
    return records_;
  }

  SliceStream slices() override {
    if (partitioner_) return bucket_slices();
    if (blocks_.size() == 1 && !blocks_[0].sorted) {
      return [this, done = false]() mutable -> Slice {
        if (std::exchange(done, true)) return {};
        return [this](std::size_t lane) { return workspace_.lane(lane).sort(order_, whole_blocks()); };
      };
    }
    return [this, cutter = SliceCutter(order_, whole_blocks(), plan_.slice_records)]() mutable {
      return workspace_.merging(order_, cutter.next());
    };
  }

 private:
  void read_blocks(Source& source, std::uint64_t most_blocks) {
    std::vector<Block> in_flight(plan_.lanes);
    std::uint64_t started = 0;
    const auto buffer = [&](std::size_t lane, std::uint64_t read) {
      const std::uint64_t first = records_ + read;
      if (started++ == most_blocks || first >= capacity()) return Bytes();
      const std::size_t count = std::min<std::uint64_t>(plan_.slice_records, capacity() - first);
      const std::size_t bytes = count * size_;
      return partitioner_ ? workspace_.lane(lane).spare().first(bytes)
                          : memory_.bytes().subspan(first * size_, bytes);
    };
    const auto place = [&](const Batch& batch) {
      Block& block = in_flight[batch.lane];
      block = {memory_.bytes().subspan((records_ + batch.first) * size_, batch.count * size_)};
      if (partitioner_) return partition(batch.lane, block);
      block.sorted = order_.first_disorder(batch.records, batch.count) == batch.count;
      if (block.sorted) return;
      const ConstBytes reversed = workspace_.lane(batch.lane).reverse(order_, block.records);
      copy_bytes(reversed, block.records.data());
      block.sorted = !reversed.empty();
    };
    const auto keep = [&](const Batch& batch) {
      add_block(std::move(in_flight[batch.lane]));
      workspace_.job.advance(batch.count * workspace_.demand.input_size);
    };
    records_ += scan(source, most_blocks == 1 ? 1 : plan_.lanes, {buffer, place, keep});
  }

  /// Whether the block shows the sample to have been far off, as it is for nearly sorted input.
  bool is_lopsided(const Block& block) const {
    constexpr std::size_t enough_buckets = 32;
    for (std::size_t bucket = 0; plan_.buckets >= enough_buckets && bucket < partitioner_->buckets();
         ++bucket) {
      const bool is_full = piece(block, bucket, bucket + 1).size() > block.records.size() / 4;
      if (is_full && !partitioner_->holds_one_key(bucket)) return true;
    }
    return false;
  }

  /// Joins short blocks, since each block costs a table and a piece in every slice.
  void add_block(Block block) {
    if (partitioner_ || blocks_.empty() ||
        blocks_.back().records.size() + block.records.size() > plan_.slice_records * size_) {
      return blocks_.push_back(std::move(block));
    }
    Block& last = blocks_.back();
    last.sorted = last.sorted && block.sorted &&
                  order_.compare(block.records.data() - size_, block.records.data()) <= 0;
    last.records = {last.records.data(), last.records.size() + block.records.size()};
  }

  /// The block's records are in the lane's spare buffer.
  void partition(std::size_t lane, Block& block) const {
    const SliceSorter& buffers = workspace_.lane(lane);
    block.starts.resize(partitioner_->buckets() + 1);
    partitioner_->partition(buffers.spare().first(block.records.size()), block.records.data(),
                            block.starts.data(), buffers.numbers());
  }

  void partition_all() {
    std::minstd_rand random;  // The sample decides speed, never the result.
    std::vector<const std::byte*> sample(
        std::min<std::uint64_t>(records_, samples_per_bucket * plan_.buckets));
    const std::uint64_t stride = records_ / sample.size();
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = memory_.data() + (i * records_ / sample.size() + random() % stride) * size_;
    }
    partitioner_.emplace(order_, sample, plan_.buckets);
    for_each_block([&](std::size_t lane, Block& block) {
      copy_bytes(block.records, workspace_.lane(lane).spare().data());
      partition(lane, block);
    });
  }

  void for_each_block(const std::function<void(std::size_t lane, Block&)>& work) {
    for_each_index(blocks_.size(), plan_.lanes, [&](std::size_t lane, std::size_t block) {
      work(lane, blocks_[block]);
      workspace_.job.advance(0);
    });
  }

  void count_buckets() {
    bucket_ends_.assign(partitioner_->buckets() + 1, 0);
    for (const Block& block : blocks_) {
      for (std::size_t i = 0; i < bucket_ends_.size(); ++i) bucket_ends_[i] += block.starts[i];
    }
  }

  std::uint64_t records_in(std::size_t first, std::size_t end) const {
    return bucket_ends_[end] - bucket_ends_[first];
  }
  bool is_large(std::size_t bucket) const { return records_in(bucket, bucket + 1) > plan_.slice_records; }

  /// Not counting buckets of one frequent key, which no sample would divide.
  std::uint64_t records_in_large_buckets() const {
    std::uint64_t records = 0;
    for (std::size_t bucket = 0; bucket < partitioner_->buckets(); ++bucket) {
      if (is_large(bucket) && !partitioner_->holds_one_key(bucket)) records += records_in(bucket, bucket + 1);
    }
    return records;
  }

  Bytes piece(const Block& block, std::size_t first, std::size_t end) const {
    return block.records.subspan(block.starts[first] * size_,
                                 (block.starts[end] - block.starts[first]) * size_);
  }

  Pieces pieces(std::size_t first, std::size_t end) const {
    Pieces pieces;
    pieces.reserve(blocks_.size());
    for (const Block& block : blocks_) {
      if (const Bytes bytes = piece(block, first, end); !bytes.empty()) pieces.push_back(bytes);
    }
    return pieces;
  }

  Pieces whole_blocks() const {
    Pieces pieces;
    for (const Block& block : blocks_) pieces.push_back(block.records);
    return pieces;
  }

  /// Equal keys across the seams of reversed blocks spoil a strict chain, but cost the cutter little.
  bool blocks_form_a_chain() const {
    if (!std::ranges::all_of(blocks_, &Block::sorted)) return false;
    std::size_t overlaps = 0;
    for (std::size_t i = 1; i < blocks_.size(); ++i) {
      const auto precedes = [&](const Block& left, const Block& right) {
        return order_.compare(left.records.last(size_).data(), right.records.data()) <= 0;
      };
      if (!precedes(blocks_[i - 1], blocks_[i]) && !precedes(blocks_[i], blocks_[i - 1])) ++overlaps;
    }
    constexpr std::size_t cheap_to_merge = 32;
    return overlaps <= cheap_to_merge;
  }

  /// A bucket that outgrows a slice is merged from sorted pieces, which takes no more memory.
  void sort_pieces_of_large_buckets() {
    std::vector<std::size_t> large;
    for (std::size_t bucket = 0; bucket < partitioner_->buckets(); ++bucket) {
      if (is_large(bucket) && !partitioner_->holds_one_key(bucket)) large.push_back(bucket);
    }
    if (large.empty()) return;
    for_each_block([&](std::size_t lane, Block& block) {
      for (const std::size_t bucket : large) {
        const Bytes records = piece(block, bucket, bucket + 1);
        const ConstBytes unsorted = records;
        const ConstBytes sorted = workspace_.lane(lane).sort(order_, {&unsorted, 1});
        if (sorted.data() != records.data()) copy_bytes(sorted, records.data());
      }
    });
  }

  SliceStream bucket_slices() {
    return [this, next = std::size_t{0}, cutter = std::optional<SliceCutter>()]() mutable -> Slice {
      const std::size_t buckets = partitioner_->buckets();
      while (true) {
        if (Slice slice = cutter ? workspace_.merging(order_, cutter->next()) : Slice()) return slice;
        if (next == buckets) return {};
        const std::size_t first = next++;
        if (is_large(first)) {
          cutter.emplace(order_, pieces(first, next), plan_.slice_records);
          continue;
        }
        while (next < buckets && records_in(first, next + 1) <= plan_.slice_records / 2) ++next;
        if (records_in(first, next) == 0) continue;
        return [this, first, end = next](std::size_t lane) {
          return workspace_.lane(lane).sort(order_, pieces(first, end));
        };
      }
    };
  }

  Workspace& workspace_;
  const Plan& plan_;
  const KeyOrder& order_;
  const std::size_t size_;
  Buffer memory_;
  std::uint64_t records_ = 0;
  std::vector<Block> blocks_;
  std::optional<Partitioner> partitioner_;  // Unset while the blocks are as they were read.
  std::vector<std::uint64_t> bucket_ends_;  // Over all blocks, after a leading zero.
  bool drifts_ = false;                     // The last chunk's first block was unlike the rest.
};

}  // namespace

std::unique_ptr<ChunkSorter> make_cpu_chunk_sorter(Workspace& workspace) {
  return std::make_unique<CpuChunkSorter>(workspace);
}

}  // namespace vastsort
