#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "cpu/classifier.hpp"
#include "opencl/discovery.hpp"
#include "opencl/record_kernels.hpp"
#include "opencl/session.hpp"
#include "opencl/signal_guard.hpp"
#include "opencl/transfer_ring.hpp"
#include "record/atom_loops.hpp"
#include "record/record_hash.hpp"

namespace vastsort {
namespace opencl {
namespace {

constexpr unsigned records_per_work_item = 16;

std::uint64_t hash_bins(std::span<const std::uint32_t> bins) {
  return hash_records(std::as_bytes(bins).data(), sizeof bins[0], bins.size());
}

class Histogram final : public DeviceHistogram {
 public:
  Histogram(const DeviceRequest& request, const KeyOrder& order, std::span<const Word> boundaries)
      : device_(open_device(request)),
        order_(order),
        classifier_(boundaries),
        record_size_(order.record_size()),
        word_bytes_(code_bytes(order.atoms_of(0))),
        boundary_count_(boundaries.size()),
        kernels_(*device_, sizeof(Word)),
        ring_(*device_, request.slots, request.slot_bytes) {
    const std::uint64_t tables = boundaries.size_bytes() + bin_bytes() + order.atoms_of(0).size_bytes();
    const std::uint64_t budget = memory_budget(device_->traits(), request);
    if (tables + record_size_ > budget) {
      fail_for_memory(device_->traits(), request, tables + record_size_, "the histogram");
    }
    batch_ = std::max<std::uint64_t>(1, std::min(request.slot_bytes, budget - tables) / record_size_);
    records_ = device_->allocate(batch_ * record_size_);
    atoms_ = upload_table(*device_, order.atoms_of(0));
    boundaries_ = upload_table(*device_, boundaries);
    bins_ = device_->allocate(bin_bytes());
    device_->fill(bins_.get(), 0, bin_bytes());
  }

  Bytes slot(std::size_t slot) override { return ring_.slot(slot); }

  void add(std::size_t slot, std::size_t count) override {
    const Bytes records = ring_.slot(slot, count * record_size_);
    const std::uint64_t hash = hash_of_bins(records.data(), count);
    const std::lock_guard lock(mutex_);
    expected_hash_ += hash;
    expected_records_ += count;
    // Some drivers compile at the first launch.
    const auto guard = counted_any_ ? nullptr : std::make_unique<SignalGuard>();
    for (std::size_t first = 0; first < count; first += batch_) {
      const cl_uint size = std::min(batch_, count - first);
      device_->write(records_.get(), 0, records.subspan(first * record_size_, size * record_size_), "upload");
      kernels_.for_each(kernels_.histogram, ceiling(size, records_per_work_item), records_.get(),
                        record_size_, size, atoms_.get(), word_bytes_, boundaries_.get(), boundary_count_,
                        bins_.get());
      counted_any_ = true;
    }
    if (guard) device_->finish();
    counted_records_ += count;
  }

  std::vector<std::uint64_t> counts() override {
    std::vector<std::uint64_t> counts(boundary_count_ + 1);
    device_->finish();
    device_->read(bins_.get(), 0, std::as_writable_bytes(std::span(counts)), "download");
    std::uint64_t records = 0;
    std::uint64_t hash = 0;
    for (std::uint32_t bin = 0; bin < counts.size(); ++bin) {
      records += counts[bin];
      hash += counts[bin] * hash_bins({&bin, 1});
    }
    if (records != expected_records_ || hash != expected_hash_) fail_for_result("records were miscounted");
    return counts;
  }

  void report(Stats& stats) override {
    stats.device = device_name(device_->id());
    stats.algorithm = "histogram";
    stats.device_records += std::exchange(counted_records_, 0);
    device_->take_timings(stats.kernels);
  }

 private:
  std::uint64_t hash_of_bins(const std::byte* records, std::size_t count) const {
    std::array<Word, word_batch> words;
    std::array<std::uint32_t, word_batch> bins;
    std::uint64_t hash = 0;
    for (std::size_t first = 0; first < count; first += word_batch) {
      const std::size_t batch = std::min(word_batch, count - first);
      order_.extract(0, records + first * record_size_, batch, words.data());
      classifier_.classify(words.data(), batch, bins.data());
      hash += hash_bins({bins.data(), batch});
    }
    return hash;
  }

  std::uint64_t bin_bytes() const { return (boundary_count_ + std::uint64_t{1}) * sizeof(cl_ulong); }

  std::unique_ptr<Device> device_;
  KeyOrder order_;
  Classifier classifier_;
  cl_uint record_size_, word_bytes_, boundary_count_;
  RecordKernels kernels_;
  TransferRing ring_;
  std::size_t batch_ = 0;
  Buffer records_, atoms_, boundaries_, bins_;
  std::mutex mutex_;
  bool counted_any_ = false;
  std::uint64_t counted_records_ = 0;
  std::uint64_t expected_records_ = 0, expected_hash_ = 0;
};

}  // namespace
}  // namespace opencl

std::unique_ptr<DeviceHistogram> open_device_histogram(const DeviceRequest& request, const KeyOrder& order,
                                                       std::span<const Word> boundaries) {
  const opencl::SignalGuard guard;
  return std::make_unique<opencl::Histogram>(request, order, boundaries);
}

}  // namespace vastsort
