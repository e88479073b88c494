// Streams a chunk to an OpenCL device and back through its pinned ring, which has a buffer for each slot.

#include "chunk/device_chunk_sorter.hpp"

#include <utility>

#include "plan/device_model.hpp"
#include "plan/tuning.hpp"
#include "record/scan.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {

DeviceRequest device_request_for(const SortContext& context) {
  const Options& options = context.job.options();
  const DeviceChoice& choice = context.job.device();
  const Workload& load = context.workload;
  const Plan& plan = context.plan;
  const std::uint64_t weight =
      load.weight.value_or(std::max(plan.first_chunk_bytes, tuning::least_device_chunk_of_a_pipe));
  return {.device = choice.is_named() ? choice.name : "gpu",
          .algorithm = options.algorithm,
          .device_memory = options.device_memory,
          .host_memory = plan.device_host_bytes,
          .records = std::max<std::uint64_t>(std::min(weight, load.most_chunk_bytes) / load.record_weight, 1),
          .slots = plan.transfer_slots,
          .slot_bytes = plan.transfer_records * load.record_weight,
          .time_kernels = options.time_kernels,
          .turn = options.device_turn,
          .least_speed = choice.is_automatic() ? least_gpu_speed(load) : 0};
}

namespace {

class DeviceRecordSorter final : public DeviceChunkSorter {
 public:
  DeviceRecordSorter(SortContext& context, bool streams)
      : context_(context),
        plan_(context.plan),
        size_(context.workload.record_weight),
        streams_(streams),
        device_(open_device_sorter(device_request_for(context),
                                   static_cast<const KeyOrder&>(*context.forms.record_order))),
        reservation_(context.job.budget().reserve(device_->host_bytes())) {}

  bool holds_all() const override { return context_.workload.fits_in(device_->capacity() * size_); }
  std::size_t most_slots() const override { return plan_.transfer_slots; }
  std::uint64_t reserved_bytes() const override { return reservation_.bytes(); }

  std::uint64_t load(Source& source) override {
    const auto room = [&](std::size_t slot, std::uint64_t weight_before) {
      const std::uint64_t free = device_->capacity() - weight_before / size_;
      return device_->slot(slot).first(std::min<std::uint64_t>(plan_.transfer_records, free) * size_);
    };
    const auto upload = [&](const Batch& batch) {
      device_->upload(batch.slot, batch.weight_before / size_, batch.in_room().size() / size_);
      context_.job.advance(batch.input_bytes);
    };
    records_ = scan(source, plan_.transfer_slots, {room, upload});
    if (records_ > 0) device_->sort(records_);
    // Only a chunk that is the whole input goes straight to the output.
    const bool leaves_for_good = std::exchange(streams_, false) && source.at_end();
    if (leaves_for_good || context_.forms.limit) check_ahead();
    return records_;
  }

  SliceStream slices() override {
    return [this, next = std::uint64_t{0}]() mutable -> Slice {
      const std::size_t count = std::min<std::uint64_t>(plan_.transfer_records, records_ - next);
      if (count == 0) return {};
      return {[this, first = std::exchange(next, next + count), count](std::size_t slot) {
        device_->download(slot, first, count);
        return Records(device_->slot(slot).first(count * size_), size_);
      }};
    };
  }

  void report(Stats& stats) override { device_->report(stats); }

 private:
  /// A chunk's check ends with its last slice. That is too late for a stream, and a limit may never get
  /// there.
  void check_ahead() {
    const SliceStream next = slices();
    std::vector<Slice> in_flight(plan_.transfer_slots);
    const auto download = [&](std::size_t slot) {
      in_flight[slot].make(slot);
      context_.job.advance(0);
    };
    run_pipeline(in_flight.size(),
                 [&](std::size_t slot) { return static_cast<bool>(in_flight[slot] = next()); },
                 {parallel_step(download)});
  }

  SortContext& context_;
  const Plan& plan_;
  const std::size_t size_;
  bool streams_;
  std::unique_ptr<DeviceSorter> device_;
  Reservation reservation_;
  std::uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<DeviceChunkSorter> make_device_chunk_sorter(SortContext& context, bool streams) {
  if (context.workload.has_offsets) return make_device_text_sorter(context);
  return std::make_unique<DeviceRecordSorter>(context, streams);
}

void require_named_device(Job& job) {
  if (!job.device().is_named()) return;
  const Key key{.type = {Kind::unsigned_integer, 4}};
  const KeyOrder order(key.type.size, {&key, 1});
  open_device_sorter({.device = job.device().name,
                      .host_memory = job.budget().total(),
                      .records = 1,
                      .slots = 1,
                      .slot_bytes = key.type.size},
                     order);
}

}  // namespace vastsort
