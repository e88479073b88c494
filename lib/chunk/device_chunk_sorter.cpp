// Streams a chunk to an OpenCL device and back through its pinned ring, which has buffers for each slot.

#include "chunk/device_chunk_sorter.hpp"

#include <utility>

#include "plan/device_model.hpp"
#include "plan/tuning.hpp"
#include "record/numbered_records.hpp"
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
          .time_kernels = options.time_kernels,
          .turn = options.device_turn,
          .least_speed = choice.is_automatic() ? least_gpu_speed(load) : 0};
}

namespace {

class DeviceRecordSorter final : public HelpingDevice {
 public:
  DeviceRecordSorter(SortContext& context, const DeviceUse& use, const DeviceRequest& request)
      : context_(context),
        plan_(context.plan),
        is_helper_(request.reserves_later),
        adds_positions_(!is_helper_ && can_add_positions(context)),
        size_(adds_positions_ ? context.forms.input_size : context.workload.record_weight),
        streams_(use.streams),
        first_position_(use.first_position),
        device_(open_device(request)),
        reservation_(context.job.budget().reserve(device_->host_bytes())) {}

  bool holds_all() const override {
    return context_.workload.fits_in(device_->capacity() * context_.workload.record_weight);
  }
  std::uint64_t most_weight() const override { return device_->most_capacity() * size_; }
  bool make_room(std::uint64_t records) override { return device_->reserve(records); }
  bool adds_positions() const override { return adds_positions_; }
  std::size_t most_slots() const override { return plan_.transfer_slots; }
  std::uint64_t reserved_bytes() const override { return reservation_.bytes(); }

  std::uint64_t load(Source& source) override {
    const auto room = [&](std::size_t slot, std::uint64_t weight_before) {
      const std::uint64_t free = device_->capacity() - weight_before / size_;
      return device_->slot(slot).first(std::min<std::uint64_t>(plan_.transfer_records, free) * size_);
    };
    const auto upload = [&](const Batch& batch) {
      device_->upload(batch.slot, batch.weight_before / size_, batch.in_room().size() / size_);
      context_.job.advance(is_helper_ ? 0 : batch.input_bytes);
    };
    first_position_ += records_;
    records_ = scan(source, plan_.transfer_slots, {room, upload});
    if (records_ > 0) device_->sort(records_);
    // Only a chunk that is the whole input goes straight to the output.
    const bool leaves_for_good = std::exchange(streams_, false) && source.at_end();
    if (leaves_for_good || context_.forms.limit) check_ahead();
    return records_;
  }

  SliceStream slices() override { return downloads(&DeviceRecordSorter::chunk_records); }

  SliceStream positions() override {
    return adds_positions_ ? downloads(&DeviceRecordSorter::only_positions) : SliceStream();
  }

  void report(Stats& stats) override { device_->report(stats); }

 private:
  using Positions = std::span<const std::uint32_t>;

  /// Under --index, keys that are whole records need not take their positions along: the device returns
  /// those. A selection leaves gaps between them, and --verify must see them from the start.
  static bool can_add_positions(const SortContext& context) {
    const RecordForms& forms = context.forms;
    return forms.indexed_keys && forms.indexed_keys->size == forms.input_size && !forms.verified &&
           !context.workload.is_selection();
  }

  std::unique_ptr<DeviceSorter> open_device(DeviceRequest request) const {
    request.slot_bytes = plan_.transfer_records * size_;
    request.needs_positions = adds_positions_;
    const auto& order = static_cast<const KeyOrder&>(*context_.forms.record_order);
    return open_device_sorter(request, adds_positions_ ? KeyOrder(size_, context_.forms.input_keys) : order);
  }

  /// `finish` makes a slice of a slot's checked records and their positions in the chunk.
  SliceStream downloads(Records (DeviceRecordSorter::*finish)(std::size_t slot, const Records& records,
                                                              Positions positions) const) {
    return [this, finish, next = std::uint64_t{0}]() mutable -> Slice {
      const std::size_t count = std::min<std::uint64_t>(plan_.transfer_records, records_ - next);
      if (count == 0) return {};
      return {[this, finish, first = std::exchange(next, next + count), count](std::size_t slot) {
        const Positions positions = device_->download(slot, first, count);
        return (this->*finish)(slot, Records(device_->slot(slot).first(count * size_), size_), positions);
      }};
    };
  }

  Records only_positions(std::size_t slot, const Records& keys, Positions positions) const {
    const Bytes wide = context_.scratch(slot).first().append_unset(keys.count(), sizeof(std::uint64_t));
    std::ranges::transform(positions, reinterpret_cast<std::uint64_t*>(wide.data()),
                           [first = first_position_](std::uint32_t position) { return first + position; });
    return {wide, sizeof(std::uint64_t)};
  }

  Records chunk_records(std::size_t slot, const Records& keys, Positions positions) const {
    if (!adds_positions_) return keys;
    RecordBuffer& to = context_.scratch(slot).first();
    std::byte* const records = to.append_unset(keys.count(), size_ + sizeof(std::uint64_t)).data();
    write_numbered_records(
        keys.count(), size_, [from = keys.data(), size = size_](std::size_t i) { return from + i * size; },
        [positions, first = first_position_](std::size_t i) { return first + positions[i]; }, records);
    return to.records();
  }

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
  const bool is_helper_;  // Whether it gets copies of chunks that the host has read.
  const bool adds_positions_;
  const std::size_t size_;  // Of the records on the device.
  bool streams_;
  std::uint64_t first_position_;  // Of the chunk, in the input.
  std::unique_ptr<DeviceSorter> device_;
  Reservation reservation_;
  std::uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<DeviceChunkSorter> make_device_chunk_sorter(SortContext& context, const DeviceUse& use) {
  if (context.workload.has_offsets) return make_device_text_sorter(context);
  return std::make_unique<DeviceRecordSorter>(context, use, device_request_for(context));
}

std::unique_ptr<HelpingDevice> open_helping_device(SortContext& context, const DeviceUse& use,
                                                   double least_speed) {
  DeviceRequest request = device_request_for(context);
  request.records = context.plan.first_chunk_bytes / context.workload.record_weight;
  request.least_speed = least_speed;
  request.host_memory = UINT64_MAX;  // Only a GPU with memory of its own is taken.
  request.reserves_later = true;
  return std::make_unique<DeviceRecordSorter>(context, use, request);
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
