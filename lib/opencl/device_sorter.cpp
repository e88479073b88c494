#include "opencl/device_sorter.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "opencl/chunk_check.hpp"
#include "opencl/discovery.hpp"
#include "opencl/record_sort.hpp"
#include "opencl/record_transfers.hpp"
#include "opencl/session.hpp"
#include "opencl/signal_guard.hpp"

namespace vastsort {
namespace opencl {
namespace {

class ChunkSorter final : public DeviceSorter {
 public:
  ChunkSorter(std::unique_ptr<Device> device, const DeviceRequest& request, const KeyOrder& order)
      : device_(std::move(device)),
        record_size_(order.record_size()),
        algorithm_(request.algorithm),
        shape_(request.needs_positions ? IndexSort::shape_for(order) : shape_for(order)),
        check_(order, shape_.indexed) {
    // A small ring is not worth a thread, and Oclgrind's allocator does not survive a second one.
    constexpr std::size_t slow_to_pin = 4 << 20;
    const std::launch policy = request.slots * request.slot_bytes < slow_to_pin
                                   ? std::launch::deferred
                                   : std::launch::async | std::launch::deferred;
    auto pinning = std::async(policy, [&] {
      return std::make_unique<RecordTransfers>(*device_, request.slots, request.slot_bytes, record_size_,
                                               shape_.indexed);
    });
    const Traits& traits = device_->traits();
    const std::uint64_t budget = memory_budget(traits, request);
    std::uint64_t most = std::min(most_words, budget / (2 * record_size_));
    if (request.records != 0) most = std::min(most, request.records);
    if (algorithm_ == Algorithm::automatic) algorithm_ = fastest_algorithm(traits, shape_, most);
    sort_ = make_record_sort(*device_, order, shape_, algorithm_);

    most = std::min(most, traits.largest_buffer / std::max(record_size_, sort_->widest_scratch()));
    for (std::uint64_t step = std::uint64_t{1} << 31; step > 0; step /= 2) {
      if (most_capacity_ + step <= most && bytes_for(most_capacity_ + step) <= budget) most_capacity_ += step;
    }
    if (most_capacity_ == 0) fail_for_memory(traits, request, bytes_for(1), "sorting one record");
    if (!request.reserves_later) allocate(most_capacity_);
    transfers_ = pinning.get();
  }

  Bytes slot(std::size_t slot) override { return transfers_->slot(slot); }
  std::uint64_t capacity() const override { return capacity_; }
  std::uint64_t most_capacity() const override { return most_capacity_; }

  bool reserve(std::uint64_t records) override {
    if (records > capacity_ && records <= most_capacity_) allocate(records);
    return records <= capacity_;
  }

  std::uint64_t host_bytes() const override {
    return device_->traits().shares_host_memory ? bytes_for(capacity_) : 0;
  }

  void upload(std::size_t slot, std::uint64_t first, std::size_t count) override {
    check_.add_sent(first, transfers_->records_to_send(slot, count));
    transfers_->send(slot, records_.get(), first, count);
  }

  std::span<const std::uint32_t> download(std::size_t slot, std::uint64_t first, std::size_t count) override {
    const auto [records, positions] = transfers_->receive(slot, first, count);
    check_.add_received(first, records, positions);
    return positions;
  }

  void sort(std::uint64_t count) override {
    if (count > capacity_) throw DeviceError("a chunk does not fit the OpenCL device");
    transfers_->settle();
    check_.begin_receiving(count);
    if (count == 0) return;
    const SignalGuard guard;  // Some drivers compile at the first launch.
    if (sort_->sort(records_.get(), spare_.get(), count)) std::swap(records_, spare_);
    device_->finish();
    transfers_->receive_from(records_.get(), sort_->positions(), count);
    sorted_records_ += count;
  }

  void report(Stats& stats) override {
    transfers_->settle();
    check_.require_settled();
    stats.device = device_name(device_->id());
    stats.algorithm = algorithm_name(algorithm_);
    stats.device_records += std::exchange(sorted_records_, 0);
    device_->take_timings(stats.kernels);
  }

 private:
  std::uint64_t bytes_for(std::uint64_t count) const {
    return 2 * count * record_size_ + sort_->scratch_bytes(count);
  }

  /// OpenCL does not tell how much memory others have left free.
  void allocate(std::uint64_t wanted) {
    if (transfers_) transfers_->settle();
    spare_.reset();
    for (capacity_ = wanted;; capacity_ /= 2) {
      records_.reset();
      try {
        sort_->reserve(capacity_);
        records_ = device_->allocate(capacity_ * record_size_);
        spare_ = device_->allocate(capacity_ * record_size_);
        return;
      } catch (const OutOfMemory&) {
        if (capacity_ == 1) throw;
      }
    }
  }

  std::unique_ptr<Device> device_;
  std::uint64_t record_size_;
  Algorithm algorithm_;
  WordShape shape_;
  ChunkCheck check_;
  std::unique_ptr<RecordSort> sort_;
  std::uint64_t most_capacity_ = 0;
  std::uint64_t capacity_ = 0;
  Buffer records_, spare_;
  std::unique_ptr<RecordTransfers> transfers_;
  std::uint64_t sorted_records_ = 0;
};

}  // namespace

std::unique_ptr<DeviceSorter> make_sorter(std::unique_ptr<Device> device, const DeviceRequest& request,
                                          const KeyOrder& order) {
  return std::make_unique<ChunkSorter>(std::move(device), request, order);
}

}  // namespace opencl

std::unique_ptr<DeviceSorter> open_device_sorter(const DeviceRequest& request, const KeyOrder& order) {
  const opencl::SignalGuard guard;
  return opencl::make_sorter(opencl::open_device(request), request, order);
}

}  // namespace vastsort
