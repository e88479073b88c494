// Integers of one or two bytes are counted, not moved. That takes no memory, so any input is one chunk.

#include <algorithm>
#include <numeric>
#include <utility>

#include "chunk/chunk_sorter.hpp"
#include "merge/merger.hpp"
#include "record/atom_loops.hpp"
#include "record/scan.hpp"
#include "runtime/staggered_loop.hpp"

namespace vastsort {
namespace {

constexpr std::size_t pair_values = 1 << 16;

class CountingChunkSorter : public ChunkSorter {
 public:
  explicit CountingChunkSorter(SortContext& context)
      : context_(context), size_(context.workload.record_weight), records_(size_ << 8 * size_) {
    std::vector<std::uint32_t> codes(records_.size() / size_);
    std::iota(codes.begin(), codes.end(), 0);
    decode_bare(static_cast<const KeyOrder&>(*context.forms.record_order), codes.data(), codes.size(),
                records_.data());
  }

  std::uint64_t load(Source& source) override {
    constexpr std::size_t table_bytes = pair_values * sizeof(std::uint64_t);
    const Plan& plan = context_.plan;
    std::vector<std::vector<std::uint64_t>> tables(
        std::min(plan.slots, memory_for_merge(context_.job.budget()) / table_bytes));
    std::vector<std::uint64_t> counts(records_.size() / size_);
    const auto buffer = [&](std::size_t slot, std::uint64_t) {
      return context_.scratch(slot).reading_room().first(plan.slice_records * size_);
    };
    // Single bytes are counted in pairs too, which halves the work.
    const auto count_pairs = [&](const Batch& batch) {
      tables[batch.slot].resize(pair_values);
      std::uint64_t* table = tables[batch.slot].data();
      const Bytes bytes = batch.in_room();  // A view of a caller's memory may not be aligned.
      const auto* pairs = reinterpret_cast<const std::uint16_t*>(bytes.data());
      staggered_loop(
          bytes.size() / 2, [=](std::size_t i) { return pairs[i]; },
          [=](std::size_t, std::uint16_t pair) { ++table[pair]; });
      context_.job.advance(batch.input_bytes);
    };
    const auto count_odd_byte = [&](const Batch& batch) {
      if (batch.records.weight() % 2 != 0) ++counts[value_of(batch.records.back().data())];
    };
    const std::uint64_t records = scan(source, tables.size(), {buffer, count_pairs, count_odd_byte});

    for (const auto& table : tables) {
      for (std::size_t pair = 0; pair < table.size(); ++pair) {
        counts[pair % counts.size()] += table[pair];
        if (size_ == 1) counts[pair >> 8] += table[pair];
      }
    }
    ends_.resize(counts.size());
    for (std::size_t i = 0; i < counts.size(); ++i) ends_[i] = counts[value_of(&records_[i * size_])];
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    return records;
  }

  SliceStream slices() override {
    return [this, next = std::uint64_t{0}]() mutable -> Slice {
      const std::uint64_t end = std::min(next + context_.plan.slice_records, ends_.back());
      if (next == end) return {};
      return {
          [this, first = std::exchange(next, end), end](std::size_t slot) { return fill(slot, first, end); }};
    };
  }

 private:
  std::uint16_t value_of(const std::byte* record) const {
    std::uint16_t value = 0;
    std::memcpy(&value, record, size_);
    return value;
  }

  Records fill(std::size_t slot, std::uint64_t first, std::uint64_t end) const {
    const Bytes slice = context_.scratch(slot).first().append_unset(end - first, size_);
    std::size_t rank = std::upper_bound(ends_.begin(), ends_.end(), first) - ends_.begin();
    for (std::uint64_t at = first; at < end; at = ends_[rank++]) {
      const std::size_t count = std::min(ends_[rank], end) - at;
      std::byte* to = &slice[(at - first) * size_];
      if (size_ == 1) {
        std::fill_n(to, count, records_[rank]);
      } else {
        std::fill_n(reinterpret_cast<std::uint16_t*>(to), count, value_of(&records_[2 * rank]));
      }
    }
    return {slice, size_};
  }

  SortContext& context_;
  const std::size_t size_;
  std::vector<std::byte> records_;   // Every possible one, in order.
  std::vector<std::uint64_t> ends_;  // Of each one's copies in the output.
};

}  // namespace

bool counting_pays(const RecordForms& forms, const Workload& load) {
  if (load.has_offsets || load.record_weight > sizeof(std::uint16_t)) return false;
  return static_cast<const KeyOrder&>(*forms.record_order).is_its_key() &&
         !load.fits_in(4 * pair_values * load.record_weight);
}

std::unique_ptr<ChunkSorter> make_counting_chunk_sorter(SortContext& context) {
  return std::make_unique<CountingChunkSorter>(context);
}

}  // namespace vastsort
