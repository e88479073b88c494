#include "opencl/record_transfers.hpp"

#include <algorithm>
#include <utility>

namespace vastsort::opencl {

RecordTransfers::RecordTransfers(Device& device, std::size_t slots, std::size_t slot_bytes,
                                 std::size_t record_size, bool indexed)
    : device_(device),
      record_size_(record_size),
      indexed_(indexed),
      ring_(device, 2 * slots, slot_bytes, indexed ? slot_bytes / record_size * sizeof(cl_uint) : 0) {
  for (std::size_t slot = 0; slot < slots; ++slot) {
    held_.push_back(slot);
    spares_.push_back({slots + slot});
  }
}

Bytes RecordTransfers::records_in(std::size_t buffer, std::size_t count) const {
  return ring_.slot(buffer, count * record_size_);
}

std::span<cl_uint> RecordTransfers::positions_in(std::size_t buffer, std::size_t count) const {
  return {reinterpret_cast<cl_uint*>(ring_.annex(buffer).data()), indexed_ ? count : 0};
}

void RecordTransfers::send(std::size_t slot, cl_mem to, std::uint64_t first, std::size_t count) {
  if (count == 0) return;
  std::vector<Device::Command> transfers;
  transfers.push_back(device_.start_write(to, first * record_size_, records_to_send(slot, count), "upload"));
  Spare& spare = spares_[slot];
  spare.fetched.reset();
  std::swap(spare.buffer, held_[slot]);
  device_.await(std::exchange(spare.transfers, std::move(transfers)));
}

void RecordTransfers::settle() {
  for (Spare& spare : spares_) {
    spare.fetched.reset();
    device_.await(std::exchange(spare.transfers, {}));
  }
}

void RecordTransfers::receive_from(cl_mem records, cl_mem positions, std::uint64_t count) {
  records_ = records;
  positions_ = positions;
  count_ = count;
  fetched_until_ = 0;
}

std::vector<Device::Command> RecordTransfers::start_fetching(std::size_t buffer, const Stretch& stretch) {
  const auto [first, count] = stretch;
  std::vector<Device::Command> transfers;
  transfers.push_back(
      device_.start_read(records_, first * record_size_, records_in(buffer, count), "download"));
  if (!indexed_) return transfers;
  const Bytes positions = std::as_writable_bytes(positions_in(buffer, count));
  transfers.push_back(device_.start_read(positions_, first * sizeof(cl_uint), positions, "download"));
  return transfers;
}

void RecordTransfers::fetch_ahead(std::size_t count) {
  // Half of them keep the link busy, and with more, records would leave the last cache before their turn.
  for (Spare& spare : std::span(spares_).first(divide_up(spares_.size(), 2))) {
    if (spare.fetched || fetched_until_ >= count_) continue;
    const Stretch next{fetched_until_, std::min<std::uint64_t>(count, count_ - fetched_until_)};
    spare.transfers = start_fetching(spare.buffer, next);
    spare.fetched = next;
    fetched_until_ += next.count;
  }
}

RecordTransfers::Received RecordTransfers::receive(std::size_t slot, std::uint64_t first, std::size_t count) {
  if (count == 0) return {};
  const Stretch wanted{first, count};
  std::vector<Device::Command> transfers;
  {
    const std::lock_guard lock(receiving_);
    const auto spare = std::ranges::find(spares_, wanted, &Spare::fetched);
    if (spare != spares_.end()) {
      spare->fetched.reset();
      std::swap(spare->buffer, held_.at(slot));
      transfers = std::exchange(spare->transfers, {});
    } else {
      transfers = start_fetching(held_.at(slot), wanted);
      // With nothing on its way, this starts a pass. Otherwise later stretches may have overtaken it.
      const bool is_in_pass =
          std::ranges::any_of(spares_, [](const Spare& one) { return one.fetched.has_value(); });
      fetched_until_ = std::max(is_in_pass ? fetched_until_ : 0, first + count);
    }
    fetch_ahead(count);
  }
  device_.await(transfers);
  return {records_in(held_[slot], count), positions_in(held_[slot], count)};
}

}  // namespace vastsort::opencl
