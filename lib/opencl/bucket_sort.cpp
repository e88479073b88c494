// Levels of splits (kernels/plan.cl and partition.cl) pass the items back and forth between the two arrays,
// until each bucket is a few leaves; those are sorted into the first array (kernels/leaves.cl and merge.cl).
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>

#include "bucket_tables.h"
#include "opencl/program.hpp"
#include "opencl/transfer_ring.hpp"
#include "opencl/word_sort.hpp"

namespace vastsort::opencl {
namespace {

constexpr unsigned crowded_groups_per_compute_unit = 4;

// A level nearly always halves a segment at least, so only a device that makes no progress gets this far.
constexpr unsigned most_levels = 128;

class BucketSort final : public WordSort {
 public:
  BucketSort(Device& device, const WordShape& shape, const Tuning& tuning)
      : device_(device),
        word_bytes_(shape.word_bytes),
        tile_(tuning.partition.tile()),
        leaf_(tuning.leaf.tile()),
        sampled_leaf_(static_cast<cl_uint>(tuning.sampled_fill * leaf_)) {
    WordShape samples = shape;
    samples.indexed = false;
    const Program partition(
        device, samples, tuning.partition,
        {"bucket_tables.h", "group.cl", "network.cl", "ramp.cl", "plan.cl", "partition.cl"},
        {{"HAS_INDEX", shape.indexed},
         {"FAN", tuning.fan},
         {"SAMPLES", tuning.samples},
         {"LEAF", leaf_},
         {"EVEN_LEAF", static_cast<cl_uint>(tuning.even_fill * leaf_)},
         {"SAMPLED_LEAF", sampled_leaf_}});
    begin_ = partition.kernel("bucket_begin");
    plan_ = partition.kernel("bucket_plan");
    count_ = partition.kernel("bucket_count");
    settle_ = partition.kernel("bucket_settle");
    scatter_ = partition.kernel("bucket_scatter");
    const Program leaves(device, shape, tuning.leaf,
                         {"bucket_tables.h", "group.cl", "network.cl", "ramp.cl", "leaves.cl", "merge.cl"},
                         {{"BIN_PAIRS", tuning.leaf_bin_pairs}});
    sort_leaves_ = leaves.kernel("bucket_leaves");
    sort_crowded_ = leaves.kernel("bucket_crowded_leaves");
    merge_ = leaves.kernel("bucket_merge");
  }

  std::uint64_t table_bytes(std::uint64_t count) const override {
    const auto sizes = table_sizes(count);
    return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
  }

  void reserve(std::uint64_t count) override {
    tables_ = {};
    std::ranges::transform(table_sizes(count), tables_.begin(),
                           [&](std::uint64_t bytes) { return device_.allocate(bytes); });
  }

  bool sort(Arrays data, Arrays spare, cl_uint first, cl_uint count) override {
    if (count == 0) return false;
    device_.run(begin_, 1, first, count, table(segments), table(leaves), table(tally));
    Tally level{};
    level.segments = count > leaf_ ? 1 : 0;
    level.leaves = 1 - level.segments;
    level.tiles = ceiling(count, tile_);
    level.spans = ceiling(count, tile_ * SPAN_TILES);
    finish_buckets(level, data, data, spare);
    for (unsigned depth = 0; level.segments > 0; ++depth) {
      const bool to_spare = depth % 2 == 0;
      const Arrays from = to_spare ? data : spare, to = to_spare ? spare : data;
      device_.run(plan_, level.segments, table(segments), from.words, from.indices, cl_uint(seeds_()),
                  table(splits), table(pivots), table(counts), table(tiles), table(spans), table(tally));
      device_.run(count_, level.spans, table(spans), table(splits), table(pivots), from.words, from.indices,
                  table(counts));
      device_.run(settle_, level.segments, table(segments), table(splits), table(pivots), table(counts),
                  cl_uint{to_spare}, table(tally), table(next_segments), table(leaves), table(merges));
      const auto scatter = [&, groups = level.tiles] {
        device_.run(scatter_, groups, table(tiles), table(splits), table(pivots), table(counts), from.words,
                    from.indices, to.words, to.indices);
      };
      device_.read(table(tally), 0, pinned_tally_.slot(0), "read tables", scatter);
      std::memcpy(&level, pinned_tally_.slot(0).data(), sizeof level);
      if (depth == most_levels || !fits_tables(level, count)) fail_for_result("its buckets do not add up");
      finish_buckets(level, to, data, spare);
      std::swap(tables_[segments], tables_[next_segments]);
    }
    return false;
  }

 private:
  enum Table {
    tally,
    segments,
    next_segments,
    splits,
    pivots,
    counts,
    tiles,
    spans,
    leaves,
    crowded,
    merges
  };
  static constexpr std::size_t table_count = merges + 1;

  cl_mem table(Table which) const { return tables_[which].get(); }

  std::array<std::uint64_t, table_count> table_sizes(std::uint64_t count) const {
    const std::uint64_t most_segments = count / leaf_ + 1;  // Each is longer than a leaf.
    const std::uint64_t most_buckets = count / sampled_leaf_ + LEAST_FAN * most_segments;
    const std::uint64_t most_slots = 2 * most_buckets;
    const std::uint64_t most_tiles = count / tile_ + most_segments;
    const std::uint64_t most_leaves = most_buckets + most_segments;
    return {sizeof(Tally),
            most_segments * sizeof(Segment),
            most_segments * sizeof(Segment),
            most_segments * SPLIT_BYTES,
            most_slots * word_bytes_,
            most_slots * sizeof(cl_uint),
            most_tiles * sizeof(Piece),
            most_tiles * sizeof(Piece),
            most_leaves * sizeof(Piece),
            most_leaves * sizeof(Piece),
            most_segments * sizeof(Piece)};
  }

  bool fits_tables(const Tally& level, std::uint64_t count) const {
    const auto sizes = table_sizes(count);
    return level.segments * sizeof(Segment) <= sizes[segments] &&
           level.slots * sizeof(cl_uint) <= sizes[counts] &&
           std::max(level.tiles, level.spans) * sizeof(Piece) <= sizes[tiles] &&
           level.leaves * sizeof(Piece) <= sizes[leaves] && level.merges * sizeof(Piece) <= sizes[merges];
  }

  void finish_buckets(Tally left, Arrays from, Arrays data, Arrays spare) {
    device_.run(sort_leaves_, left.leaves, table(leaves), from.words, from.indices, data.words, data.indices,
                spare.words, spare.indices, table(tally), table(crowded));
    // On a CPU, an idle group costs little, and a group for each leaf keeps loops short.
    const Traits& traits = device_.traits();
    const cl_uint groups =
        traits.is_cpu ? left.leaves : crowded_groups_per_compute_unit * traits.compute_units;
    device_.run(sort_crowded_, std::min(left.leaves, groups), table(crowded), from.words, from.indices,
                data.words, data.indices, spare.words, spare.indices, table(tally));
    // Buckets of two leaves lie in the spare array and need one pass; the others need two.
    static_assert(MERGED_LEAVES == 4);
    const auto merge = [&](cl_uint run, cl_uint longest, Arrays source, Arrays target) {
      device_.run(merge_, std::uint64_t{left.merges} * longest, table(merges), run * leaf_,
                  longest / 2 * leaf_, longest * leaf_, source.words, source.indices, target.words,
                  target.indices);
    };
    merge(1, 2, spare, data);
    merge(1, 4, data, spare);
    merge(2, 4, spare, data);
  }

  Device& device_;
  std::uint64_t word_bytes_;
  cl_uint tile_, leaf_, sampled_leaf_;
  Kernel begin_, plan_, count_, settle_, scatter_, sort_leaves_, sort_crowded_, merge_;
  std::array<Buffer, table_count> tables_;
  TransferRing pinned_tally_{device_, 1, sizeof(Tally)};  // A read into other memory stalls the queue.
  std::minstd_rand seeds_{std::random_device()()};        // No input can be built to defeat the sampling.
};

}  // namespace

std::unique_ptr<WordSort> make_bucket_sort(Device& device, const WordShape& shape, const Tuning& tuning) {
  return std::make_unique<BucketSort>(device, shape, tuning);
}

}  // namespace vastsort::opencl
