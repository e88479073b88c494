#include "record/scan.hpp"

#include <atomic>

#include "runtime/pipeline.hpp"

namespace vastsort {

std::uint64_t scan(Source& source, std::size_t slots, const ScanSteps& steps) {
  struct InFlight {
    RecordBuffer buffer;
    Claim claim;
    Batch batch;
  };
  std::vector<InFlight> in_flight(slots);
  std::uint64_t weight = 0;
  bool ran_out_of_room = false;
  std::atomic<std::uint64_t> records = 0;

  const auto start = [&](std::size_t slot) {
    auto& [buffer, claim, batch] = in_flight[slot];
    const Bytes room = steps.room(slot, weight);
    ran_out_of_room = room.empty();
    if (ran_out_of_room) return false;
    buffer.move_to(room);
    claim = source.claim(buffer);
    batch = {slot, room, weight, claim.weight, claim.input_bytes};
    weight += claim.weight;
    return static_cast<bool>(claim);
  };
  const auto finish = [&](std::size_t slot) {
    Batch& batch = in_flight[slot].batch;
    batch.records = in_flight[slot].claim.finish();
    records += batch.records.count();
    if (steps.in_parallel) steps.in_parallel(batch);
  };
  const auto conclude = [&](std::size_t slot) {
    auto& [buffer, claim, batch] = in_flight[slot];
    if (steps.in_order) steps.in_order(batch);
    if (batch.records.bytes().size() > buffer.capacity()) buffer.release();
    claim = {};  // It may keep a file open.
  };

  std::vector<Step> all;
  if (source.needs_framing()) {
    all.push_back(parallel_step([&](std::size_t slot) { in_flight[slot].claim.read(); }));
    all.push_back(ordered_step([&](std::size_t slot) { in_flight[slot].claim.frame(); }));
  }
  all.push_back(parallel_step(finish));
  all.push_back(steps.in_order ? ordered_step(conclude) : parallel_step(conclude));
  // Framing the last claims can leave rows over for further ones.
  do run_pipeline(slots, start, all);
  while (source.needs_framing() && !ran_out_of_room && !source.at_end());
  return records;
}

}  // namespace vastsort
