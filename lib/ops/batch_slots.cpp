#include "ops/batch_slots.hpp"

#include "plan/tuning.hpp"

namespace vastsort {

BatchSlots::BatchSlots(Job& job, std::size_t stride, const SourceSize& size, std::size_t further_bytes)
    : job_(job) {
  const std::uint64_t memory = std::max(job.budget().available(), tuning::least_budget);
  // The spare slot lets the next batch start while one waits for its turn.
  const std::uint64_t wanted = job.threads() == 1 ? 1 : job.threads() + 1;
  const std::uint64_t copies = stride == 0 ? tuning::copies_of_a_text_batch : 1;
  const std::uint64_t unit = stride == 0 ? tuning::least_text_batch_bytes : stride;
  const std::uint64_t all_units =
      std::max<std::uint64_t>(1, divide_up(size.weight.value_or(INT64_MAX), unit));
  const std::uint64_t ideal_bytes = std::min(tuning::batch_bytes, memory / wanted / copies);
  const std::uint64_t units = std::clamp<std::uint64_t>(ideal_bytes / unit, 1, all_units);
  room_bytes_ = units * unit;

  const std::uint64_t slot_bytes = copies * room_bytes_ + further_bytes;
  count_ = std::clamp<std::uint64_t>(memory / slot_bytes, 1, std::min(wanted, divide_up(all_units, units)));
  reservation_ = job.budget().reserve(count_ * slot_bytes);
  memory_ = Buffer(count_ * room_bytes_);
}

std::uint64_t BatchSlots::scan(Source& source, const std::function<void(const Batch&)>& work) {
  const auto room_of = [&](std::size_t slot, std::uint64_t /*weight_before*/) { return room(slot); };
  const auto work_and_report = [&](const Batch& batch) {
    if (!batch.records.empty()) work(batch);
    job_.advance(batch.input_bytes);
  };
  return job_.run([&] { return vastsort::scan(source, count_, {room_of, work_and_report}); });
}

}  // namespace vastsort
