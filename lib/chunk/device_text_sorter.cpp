// The host keeps a chunk of text as it came, and a place for each record. The device orders the places.

#include <deque>
#include <memory>

#include "chunk/block_list.hpp"
#include "chunk/device_chunk_sorter.hpp"
#include "chunk/key_rounds.hpp"
#include "chunk/placed_slices.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

/// A device whose memory is the host's gets this part of it, since an entry takes about as much there as a
/// typical line does in the chunk.
constexpr std::uint64_t host_bytes_per_device_byte = 2;

DeviceRequest request_for_entries(const SortContext& context) {
  DeviceRequest request = device_request_for(context);
  request.host_memory /= host_bytes_per_device_byte;
  // The weight of text is an estimate, and claims are taken to be full until they have been read.
  request.records += context.plan.slots * context.plan.slice_records;
  request.slot_bytes = entries_per_transfer(context) * sizeof(KeyEntry);
  return request;
}

std::uint64_t pinned_bytes(const SortContext& context) {
  return context.plan.transfer_slots * entries_per_transfer(context) *
         pinned_bytes_per_record(sizeof(KeyEntry));
}

class DeviceTextSorter final : public DeviceChunkSorter {
 public:
  DeviceTextSorter(SortContext& context, const DeviceRequest& request)
      : context_(context),
        device_(open_device_sorter(request, KeyEntry::order())),
        reservation_(context.job.budget().reserve(device_->host_bytes() + pinned_bytes(context))),
        list_(context, {.most_bytes = left_after(context.plan.device_host_bytes, reservation_.bytes()),
                        .most_records = device_->capacity(),
                        .bytes_per_record = sizeof(RecordPlace)}) {}

  // A record's offset and place take less than they weigh.
  bool holds_all() const override {
    const Workload& load = context_.workload;
    const std::uint64_t most = std::min(list_.memory().capacity(), device_->capacity() * load.record_weight);
    return load.weight && *load.weight <= most;
  }

  std::uint64_t reserved_bytes() const override {
    return reservation_.bytes() + list_.memory().reserved_bytes();
  }

  std::uint64_t load(Source& source) override {
    slices_.reset();
    long_records_.clear();
    if (list_.records() > 0) list_.start_over();
    list_.read(source, UINT64_MAX, nullptr);
    const std::span places = list_places();
    sort_in_rounds(context_, *device_, places);
    slices_.emplace(context_, places);
    sorted_records_ += places.size();
    return places.size();
  }

  SliceStream slices() override { return slices_.value().slices(); }

  void report(Stats& stats) override {
    // The device would count a record once in each of its rounds.
    const std::uint64_t before = stats.device_records;
    device_->report(stats);
    stats.device_records = before + std::exchange(sorted_records_, 0);
  }

 private:
  std::span<RecordPlace> take_room_for_places() {
    const std::size_t bytes = list_.records() * sizeof(RecordPlace);
    if (bytes == 0) return {};
    const Bytes room = list_.memory().take(bytes + alignof(RecordPlace));
    void* start = room.data();
    std::size_t size = room.size();
    return {static_cast<RecordPlace*>(std::align(alignof(RecordPlace), bytes, start, size)), list_.records()};
  }

  /// In input order.
  std::span<RecordPlace> list_places() {
    const std::span places = take_room_for_places();
    const std::span blocks = list_.blocks();
    std::vector<std::size_t> firsts{0};
    for (const ChunkBlock& block : blocks) firsts.push_back(firsts.back() + block.records.count());
    for_each_index(blocks.size(), context_.plan.slots, [&](std::size_t, std::size_t block) {
      const Records records = blocks[block].records;
      RecordPlace* to = places.data() + firsts[block];
      for (std::size_t i = 0; i < records.count(); ++i) to[i] = place_of(records[i]);
    });
    return places;
  }

  RecordPlace place_of(ConstBytes record) {
    if (record.size() < RecordPlace::long_size) return RecordPlace::of_short(record);
    const std::lock_guard lock(long_records_mutex_);
    return RecordPlace::of_long(&long_records_.emplace_back(record));
  }

  SortContext& context_;
  std::unique_ptr<DeviceSorter> device_;
  Reservation reservation_;
  BlockList list_;
  std::mutex long_records_mutex_;
  std::deque<ConstBytes> long_records_;
  std::optional<PlacedSlices> slices_;
  std::uint64_t sorted_records_ = 0;
};

}  // namespace

std::unique_ptr<DeviceChunkSorter> make_device_text_sorter(SortContext& context) {
  return std::make_unique<DeviceTextSorter>(context, request_for_entries(context));
}

}  // namespace vastsort
