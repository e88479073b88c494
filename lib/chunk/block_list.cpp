// Records with a stride fill the memory in input order, and can be read straight to their place. Others take
// their room once their size is known.

#include "chunk/block_list.hpp"

#include <random>

#include "cpu/slice_sorter.hpp"
#include "plan/tuning.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {

BlockList::BlockList(SortContext& context, const ChunkLimits& limits)
    : context_(context),
      order_(*context.forms.record_order),
      slice_weight_(context.slice_weight(order_)),
      limits_(limits),
      memory_(context, limits.most_bytes) {}

void BlockList::start_over() {
  blocks_.clear();
  records_placed_ = records_ = weight_ = 0;
  memory_.start_over();
  has_stale_pages_ = true;
}

/// Empty if the chunk is full.
Bytes BlockList::room_for_claim(const Source& source, std::size_t slot, std::uint64_t weight_before,
                                bool partitions) {
  if (order_.stride() != 0) {
    const Bytes place = memory_.unused(weight_before, slice_weight_);
    return partitions ? context_.scratch(slot).reading_room().first(place.size()) : place;
  }
  const std::uint64_t for_heavy_record = tuning::copies_of_a_heavy_record * source.unfinished_weight();
  const std::uint64_t capacity = left_after(memory_.capacity(), for_heavy_record);
  const Plan& plan = context_.plan;
  const std::size_t claim_records =
      std::clamp<std::uint64_t>(limits_.most_records / plan.slots, 1, plan.slice_records);
  const std::uint64_t promised_records = (claims_in_flight_ + 1) * claim_records;
  if (records_placed_ + promised_records > limits_.most_records) return {};
  const std::uint64_t used = memory_.used() + records_placed_ * limits_.bytes_per_record;
  if (used > 0 && used + promised_records * order_.least_weight() > capacity) return {};
  return context_.scratch(slot).reading_room().first(claim_records * order_.least_weight());
}

bool BlockList::read(Source& source, std::uint64_t most_claims, const Partitioner* partitioner) {
  assert(source.least_capacity() == 0);
  const std::size_t slots = std::min<std::uint64_t>(context_.plan.slots, most_claims);
  std::vector<std::vector<ChunkBlock>> placed(slots);
  std::uint64_t claims = 0;
  bool is_full = false;
  bool must_discard = false;

  const auto room = [&](std::size_t slot, std::uint64_t weight_before) {
    // Pages that an earlier chunk has touched must make way for a heavy record, while no thread writes.
    must_discard = has_stale_pages_ && source.unfinished_weight() > 0;
    if (must_discard || claims++ >= most_claims) return Bytes();
    const Bytes bytes = room_for_claim(source, slot, weight_before, partitioner != nullptr);
    is_full = bytes.empty();
    ++claims_in_flight_;
    return bytes;
  };
  const auto place = [&](const Batch& batch) {
    for (Records left = is_scrap(batch.records) ? Records() : batch.records; !left.empty();) {
      const Records part = left.first_by_weight(slice_weight_);
      placed[batch.slot].push_back(order_.stride() != 0 ? place_with_stride(batch, partitioner)
                                                        : place_with_offsets(part, batch.slot, partitioner));
      left = left.after(part.count());
    }
    records_placed_ += batch.records.count();
    --claims_in_flight_;
  };
  const auto keep_all = [&](const Batch& batch) {
    if (is_scrap(batch.records)) scraps_.append(batch.records);
    if (!is_scrap(batch.records) || scraps_.records().weight() > slice_weight_ / 2)
      keep_scraps(batch.slot, partitioner);
    for (ChunkBlock& block : std::exchange(placed[batch.slot], {})) keep(std::move(block));
    context_.job.advance(batch.input_bytes);
  };
  const std::uint64_t weight_before = weight_;
  do {
    if (must_discard) memory_.discard_beyond(memory_.used());
    has_stale_pages_ = has_stale_pages_ && !must_discard;
    claims_in_flight_ = 0;
    scan(source, slots, {room, place, keep_all});
  } while (must_discard);
  keep_scraps(0, partitioner);
  if (order_.stride() != 0) memory_.take(weight_ - weight_before);
  return !is_full;
}

ChunkBlock BlockList::place_with_stride(const Batch& batch, const Partitioner* partitioner) const {
  assert(batch.records.weight() == batch.claimed_weight && batch.claimed_weight <= batch.room.size());
  Scratch& scratch = context_.scratch(batch.slot);
  const Bytes place = memory_.unused(batch.weight_before, batch.claimed_weight);
  ChunkBlock block{Records(place, order_.stride())};
  if (partitioner != nullptr) {
    RecordBuffer to(place);
    block.starts = partitioner->partition(batch.records, to, scratch);
    return block;
  }
  const bool rises = order_.first_disorder(batch.records) == batch.records.count();
  const Records reversed = rises ? Records() : reverse_slice(order_, batch.records, scratch);
  if (reversed.empty()) {
    batch.in_room();
  } else {
    copy_bytes(reversed.bytes(), place.data());
  }
  block.is_sorted = rises || !reversed.empty();
  return block;
}

ChunkBlock BlockList::place_with_offsets(const Records& records, std::size_t slot,
                                         const Partitioner* partitioner) {
  RecordBuffer to = memory_.take_room_for(records);
  ChunkBlock block;
  if (partitioner != nullptr) {
    block.starts = partitioner->partition(records, to, context_.scratch(slot));
  } else {
    to.append(records);
    block.is_sorted = order_.first_disorder(records) == records.count();
  }
  // A block that has no table yet will get one.
  const std::uint64_t chunk_weight =
      std::min(memory_.capacity(), context_.workload.weight.value_or(UINT64_MAX));
  const std::size_t entries =
      partitioner != nullptr ? block.starts.size() : buckets_for(chunk_weight, slice_weight_);
  memory_.charge(entries * sizeof(std::uint32_t) + tuning::bookkeeping_per_block);
  block.records = to.records();
  return block;
}

/// Many tiny inputs give as many tiny batches, whose tables would outweigh them.
bool BlockList::is_scrap(const Records& records) const {
  return order_.stride() == 0 && records.weight() < slice_weight_ / tuning::scraps_per_slice;
}

void BlockList::keep_scraps(std::size_t slot, const Partitioner* partitioner) {
  if (!scraps_.records().empty()) keep(place_with_offsets(scraps_.records(), slot, partitioner));
  scraps_.clear();
}

/// Each block costs a table and a piece in every slice, so short ones are joined where that takes no copy.
bool BlockList::can_join(const ChunkBlock& first, const ChunkBlock& second) const {
  return order_.stride() != 0 && first.starts.empty() && second.starts.empty() &&
         first.records.weight() + second.records.weight() <= slice_weight_;
}

void BlockList::keep(ChunkBlock block) {
  records_ += block.records.count();
  weight_ += block.records.weight();
  if (blocks_.empty() || !can_join(blocks_.back(), block)) return blocks_.push_back(std::move(block));
  ChunkBlock& last = blocks_.back();
  last.is_sorted =
      last.is_sorted && block.is_sorted && order_.compare(last.records.back(), block.records.front()) <= 0;
  last.records =
      Records({last.records.data(), last.records.weight() + block.records.weight()}, order_.stride());
}

void BlockList::partition(const Partitioner& partitioner, Which which) {
  std::vector<ChunkBlock*> chosen;
  for (ChunkBlock& block : blocks_) {
    if (which == Which::all || block.starts.empty()) chosen.push_back(&block);
  }
  for_each_index(chosen.size(), context_.plan.slots, [&](std::size_t slot, std::size_t number) {
    ChunkBlock& block = *chosen[number];
    if (block.records.count() == 1) {
      block.starts = partitioner.starts_around(block.records);
    } else {
      Scratch& scratch = context_.scratch(slot);
      RecordBuffer& copy = scratch.second();
      copy.append(block.records);
      RecordBuffer to = buffer_in_place_of(block.records);
      block.starts = partitioner.partition(copy.records(), to, scratch);
    }
    context_.job.advance(0);
  });
}

std::vector<ConstBytes> BlockList::sample(std::uint64_t most) const {
  std::minstd_rand random;  // The sample decides speed, never the result.
  std::vector<ConstBytes> sample(std::min(records_, most));
  auto block = blocks_.begin();
  std::uint64_t records_before = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const std::uint64_t position = i * records_ / sample.size() + random() % (records_ / sample.size());
    while (position - records_before >= block->records.count()) records_before += block++->records.count();
    sample[i] = block->records[position - records_before];
  }
  return sample;
}

}  // namespace vastsort
