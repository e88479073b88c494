#include "chunk/helped_chunk_sorter.hpp"

#include <future>

#include "chunk/cpu_chunk_sorter.hpp"
#include "plan/tuning.hpp"

namespace vastsort {
namespace {

std::uint64_t pinned_bytes_for_help(const SortContext& context) {
  return context.plan.transfer_slots * context.plan.transfer_records *
         pinned_bytes_per_record(context.workload.record_weight);
}

/// What the pinned buffers leave of the plan's first chunk.
std::uint64_t helped_chunk_bytes(const SortContext& context) {
  const Plan& plan = context.plan;
  const std::uint64_t tables =
      table_bytes_for(plan.first_chunk_bytes, context.slice_weight(*context.forms.record_order));
  const std::uint64_t room = left_after(plan.device_host_bytes, tables + pinned_bytes_for_help(context));
  return std::min(plan.first_chunk_bytes, room - room % context.workload.record_weight);
}

class HelpedChunkSorter final : public ChunkSorter {
 public:
  HelpedChunkSorter(SortContext& context, DeviceHelp help)
      : stats_(context.job.stats()),
        help_(std::move(help)),
        pinned_(context.job.budget().reserve(pinned_bytes_for_help(context))),
        cpu_(context, {.most_bytes = helped_chunk_bytes(context)}) {}

  std::uint64_t load(Source& source) override {
    if (std::exchange(is_on_device_, false)) device_records_ += cpu_.records().count();
    cpu_.read(source, [this](std::uint64_t weight) {
      return !has_device(weight_before_ + weight) || weight > device_->most_weight();
    });
    const Records records = cpu_.records();
    weight_before_ += records.weight();

    // Only the CPU gives a chunk's memory back while it is spilled, and so keeps the run off the disk.
    const bool suits_cpu = cpu_.is_nearly_sorted() || (cpu_.spills_in_portions() && !source.at_end());
    if (!suits_cpu) offer_to_device(records);
    if (!is_on_device_) cpu_.arrange();
    return records.count();
  }

  SliceStream slices() override { return is_on_device_ ? device_->slices() : cpu_.slices(); }

  void spill(const std::function<void(const SliceStream&)>& write_run) override {
    is_on_device_ ? device_->spill(write_run) : cpu_.spill(write_run);
  }

  std::size_t most_slots() const override {
    return is_on_device_ ? device_->most_slots() : cpu_.most_slots();
  }
  std::uint64_t reserved_bytes() const override { return pinned_.bytes() + cpu_.reserved_bytes(); }
  void shrink_to_fit() override { cpu_.shrink_to_fit(); }
  bool is_device() const override { return is_on_device_; }

  bool fall_back(const DeviceError& error) override {
    if (!is_on_device_) return false;
    give_up_device(error);
    cpu_.arrange();
    return true;
  }

  void report(Stats& stats) override {
    if (!device_ || (!is_on_device_ && device_records_ == 0)) return;
    try {
      device_->report(stats);
    } catch (const DeviceError& error) {
      give_up_device(error);  // All that it has returned was checked on the way.
    }
  }

 private:
  /// Starts opening the device when its time has come. Never waits for it.
  bool has_device(std::uint64_t weight_read) {
    if (help_.open && help_.is_due(weight_read))
      opening_ = std::async(std::launch::async | std::launch::deferred, std::exchange(help_.open, {}));
    if (opening_.valid() && opening_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      await_device();
    return device_ != nullptr;
  }

  void await_device() {
    try {
      if (opening_.valid()) device_ = opening_.get();
    } catch (const DeviceError& error) {
      give_up_device(error);
    }
  }

  void offer_to_device(const Records& records) {
    await_device();
    if (!device_) return;
    try {
      if (!device_->make_room(records.count()))
        throw DeviceError("the OpenCL device has too little memory for a chunk");
      MemorySource copy(records);
      device_->load(copy);
      is_on_device_ = true;
    } catch (const DeviceError& error) {
      give_up_device(error);
    }
  }

  void give_up_device(const DeviceError& error) {
    stats_.device_failure = error.what();
    stats_.device_records += device_records_;
    is_on_device_ = false;
    device_.reset();
  }

  Stats& stats_;
  DeviceHelp help_;
  Reservation pinned_;
  CpuChunkSorter cpu_;
  std::future<std::unique_ptr<HelpingDevice>> opening_;
  std::unique_ptr<HelpingDevice> device_;
  bool is_on_device_ = false;         // Of the present chunk.
  std::uint64_t weight_before_ = 0;   // Of earlier chunks.
  std::uint64_t device_records_ = 0;  // Of earlier chunks.
};

}  // namespace

bool has_room_for_help(const SortContext& context) {
  const Workload& load = context.workload;
  const std::uint64_t bytes = helped_chunk_bytes(context);
  const bool causes_a_spill = load.fits_in(context.plan.first_chunk_bytes) && !load.fits_in(bytes);
  return !causes_a_spill && bytes >= tuning::chunk_bytes_per_pinned_byte * pinned_bytes_for_help(context);
}

std::unique_ptr<ChunkSorter> make_helped_chunk_sorter(SortContext& context, DeviceHelp help) {
  return std::make_unique<HelpedChunkSorter>(context, std::move(help));
}

}  // namespace vastsort
