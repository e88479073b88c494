#include "cluster/run_sampler.hpp"

namespace vastsort::mpi {

Landmark RunSampler::sample(const Probe& probe) {
  Run& run = *runs_[probe.run];
  const std::optional<Landmark> landmark = run.landmarks().last_up_to(probe.position);
  if (landmark && probe.position - landmark->position <= probe.leeway) return *landmark;

  const std::size_t number = run.frame_holding(probe.position);
  const std::uint64_t first = run.start_of(number);
  const std::pair key(probe.run, first);
  if (!frames_.contains(key) && weight_ + run.heaviest_claim() > most_weight_) {
    frames_.clear();
    weight_ = 0;
  }
  OpenFrame& frame = frames_[key];
  if (!frame.claim) {
    frame.source = run.open_range(first, run.start_of(number + 1) - first, Reading::keep, 0);
    frame.claim = frame.source->claim(frame.buffer);
    frame.records = frame.claim.complete();
    weight_ += frame.records.weight();
  }
  frame.was_used = true;
  return {probe.position, frame.records[probe.position - first]};
}

void RunSampler::end_step() {
  std::erase_if(frames_, [](const auto& entry) { return !entry.second.was_used; });
  weight_ = 0;
  for (auto& [key, frame] : frames_) {
    frame.was_used = false;
    weight_ += frame.records.weight();
  }
}

}  // namespace vastsort::mpi
