// Streams a chunk to an OpenCL device and back through its pinned ring: a slot for each lane.

#include <algorithm>
#include <utility>

#include "chunk/chunk_sorter.hpp"
#include "opencl/device_sorter.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

DeviceRequest request_for(const Workspace& workspace, const std::string& device) {
  const Options& options = workspace.job.options();
  const Demand& demand = workspace.demand;
  const Plan& plan = workspace.plan;
  // A GPU takes its memory when it is opened, so a pipe is not given all of a large card on a guess.
  const std::uint64_t guess = std::max(plan.chunk_records, (std::uint64_t{1} << 30) / demand.chunk_size);
  return {.device = device,
          .algorithm = options.algorithm,
          .device_memory = options.device_memory,
          .host_memory = plan.merge_bytes,
          .records = std::max<std::uint64_t>(demand.records.value_or(guess), 1),
          .slots = plan.slots,
          .slot_bytes = plan.slot_records * demand.chunk_size,
          .time_kernels = options.time_kernels,
          .turn = options.device_turn,
          .least_speed = workspace.job.device() == "auto" ? least_gpu_speed(demand) : 0};
}

class DeviceChunkSorter : public ChunkSorter {
 public:
  DeviceChunkSorter(Workspace& workspace, const std::string& device, bool streams)
      : workspace_(workspace),
        plan_(workspace.plan),
        size_(workspace.shape.chunk_size()),
        streams_(streams),
        device_(open_device_sorter(request_for(workspace, device), *workspace.shape.chunk_order)) {}

  std::uint64_t capacity() const override { return device_->capacity(); }

  std::size_t lanes() const override { return plan_.slots; }

  std::uint64_t load(Source& source) override {
    const auto buffer = [&](std::size_t lane, std::uint64_t read) {
      const std::size_t count = std::min<std::uint64_t>(plan_.slot_records, capacity() - read);
      return device_->slot(lane).first(count * size_);
    };
    const auto upload = [&](const Batch& batch) {
      device_->upload(batch.lane, batch.first, batch.count);
      workspace_.job.advance(batch.count * workspace_.demand.input_size);
    };
    records_ = scan(source, plan_.slots, {buffer, upload});
    if (records_ > 0) device_->sort(records_);
    // Only a chunk that is the whole input goes straight to the output.
    const bool leaves_for_good = std::exchange(streams_, false) && source.at_end();
    if (leaves_for_good || workspace_.shape.limit) check_ahead();
    return records_;
  }

  SliceStream slices() override {
    return [this, next = std::uint64_t{0}]() mutable -> Slice {
      const std::size_t count = std::min<std::uint64_t>(plan_.slot_records, records_ - next);
      if (count == 0) return {};
      return [this, first = std::exchange(next, next + count), count](std::size_t lane) -> ConstBytes {
        device_->download(lane, first, count);
        return device_->slot(lane).first(count * size_);
      };
    };
  }

  bool is_device() const override { return true; }
  void report(Stats& stats) override { device_->report(stats); }

 private:
  /// A chunk's check ends with its last slice. That is too late for a stream, and a limit may never get
  /// there.
  void check_ahead() {
    const SliceStream next = slices();
    std::vector<Slice> in_flight(plan_.slots);
    const auto download = [&](std::size_t lane) {
      in_flight[lane](lane);
      workspace_.job.advance(0);
    };
    run_pipeline(plan_.slots, [&](std::size_t lane) { return static_cast<bool>(in_flight[lane] = next()); },
                 {{false, download}});
  }

  Workspace& workspace_;
  const Plan& plan_;
  const std::size_t size_;
  bool streams_;
  std::unique_ptr<DeviceSorter> device_;
  std::uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<ChunkSorter> make_device_chunk_sorter(Workspace& workspace, const std::string& device,
                                                      bool streams) {
  return std::make_unique<DeviceChunkSorter>(workspace, device, streams);
}

}  // namespace vastsort
