#include "chunk/chunk_memory.hpp"

#include "plan/tuning.hpp"
#include "record/record_copy.hpp"

namespace vastsort {
namespace {

std::size_t room_for_bytes(const Records& records) {
  return round_up(records.bytes().size() + slack_bytes, sizeof(std::uint32_t));
}

std::size_t room_for_offsets(const Records& records) {
  return round_up((records.count() + 1) * sizeof(std::uint32_t) + slack_bytes, cache_line);
}

}  // namespace

ChunkMemory::ChunkMemory(SortContext& context, std::uint64_t most_bytes)
    : context_(context),
      capacity_(std::min(context.plan.first_chunk_bytes, most_bytes)),
      reservation_(context.job.budget().reserve(with_tables(capacity_))),
      memory_(capacity_) {}

std::uint64_t ChunkMemory::with_tables(std::uint64_t bytes) const {
  if (context_.workload.has_offsets) return bytes;  // Those blocks' tables are charged as they come.
  return bytes + table_bytes_for(bytes, context_.slice_weight(*context_.forms.record_order));
}

Bytes ChunkMemory::take(std::size_t bytes) {
  const std::uint64_t offset = used_.fetch_add(bytes);
  if (offset + bytes <= capacity_) return memory_.bytes().subspan(offset, bytes);
  const std::lock_guard lock(overflow_mutex_);
  return overflow_.emplace_back(bytes).bytes();
}

RecordBuffer ChunkMemory::take_room_for(const Records& records) {
  const std::size_t bytes = room_for_bytes(records);
  const Bytes room = take(bytes + room_for_offsets(records));
  return RecordBuffer(room.first(bytes), room.subspan(bytes));
}

Bytes ChunkMemory::unused(std::uint64_t skipped, std::size_t bytes) const {
  const std::uint64_t start = std::min(used_ + skipped, capacity_);
  return memory_.bytes().subspan(start, std::min<std::uint64_t>(bytes, capacity_ - start));
}

std::uint64_t ChunkMemory::offset_of(const Records& records) const {
  const auto address = [](const std::byte* place) { return reinterpret_cast<std::uintptr_t>(place); };
  return std::min<std::uint64_t>(address(records.data()) - address(memory_.data()), memory_.size());
}

void ChunkMemory::give_back_until(std::uint64_t offset) {
  const std::uint64_t later_capacity = context_.plan.chunk_bytes;
  if (capacity_ <= later_capacity) return;
  memory_.discard(0, offset);
  reservation_.shrink_to(with_tables(std::max(left_after(capacity_, offset), later_capacity)));
}

void ChunkMemory::shrink_to_fit() {
  capacity_ = std::min<std::uint64_t>(capacity_, used_);
  discard_beyond(capacity_);
  reservation_.shrink_to(with_tables(capacity_));
}

void ChunkMemory::start_over() {
  give_back_until(capacity_);
  capacity_ = std::min(capacity_, context_.plan.chunk_bytes);
  used_ = 0;
  overflow_.clear();
}

RecordBuffer buffer_in_place_of(const Records& records) {
  if (records.stride() != 0) return RecordBuffer(RecordBuffer::editable(records.bytes()));
  const auto* offsets = reinterpret_cast<const std::byte*>(records.offsets());
  return RecordBuffer(RecordBuffer::editable({records.data(), room_for_bytes(records)}),
                      RecordBuffer::editable({offsets, room_for_offsets(records)}));
}

}  // namespace vastsort
