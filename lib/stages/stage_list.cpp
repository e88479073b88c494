#include "stages/stage_list.hpp"

#include "stages/encoding.hpp"
#include "stages/grouping.hpp"
#include "stages/real_sums.hpp"

namespace vastsort {
namespace {

class WritingStage final : public Stage {
 public:
  WritingStage(Flow& flow, Destination destination)
      : flow_(flow), destination_(std::move(destination)), writes_(flow.slices.size()) {}

  std::vector<Step> steps() override {
    const auto append = [this](std::size_t slot) {
      const Records& records = flow_.slices[slot];
      if (records.empty()) return;
      writes_[slot] =
          destination_.run ? destination_.run->append(records) : destination_.output->append(records.bytes());
    };
    return {ordered_step(append),
            parallel_step([this](std::size_t slot) { std::exchange(writes_[slot], {})(); })};
  }

 private:
  Flow& flow_;
  const Destination destination_;
  std::vector<Deferred> writes_;  // Of each slot.
};

}  // namespace

/// Counts the groups that pass, and lets no more through than --limit.
class StageList::LimitStage final : public Stage {
 public:
  LimitStage(Flow& flow, std::optional<std::uint64_t> limit)
      : flow_(flow), limit_(limit.value_or(UINT64_MAX)) {}

  std::vector<Step> steps() override {
    return {ordered_step([this](std::size_t slot) {
      Records& groups = flow_.slices[slot];
      groups = groups.first(std::min<std::uint64_t>(groups.count(), limit_ - passed_));
      passed_ += groups.count();
    })};
  }

  bool is_full() const override { return passed_ == limit_; }
  std::uint64_t passed() const { return passed_; }

 private:
  Flow& flow_;
  const std::uint64_t limit_;
  std::atomic<std::uint64_t> passed_ = 0;
};

StageList::StageList(SortContext& context, const RecordOrder& order, RecordTally& tally,
                     Destination destination, ProgressScale progress)
    : flow_{context, std::vector<Records>(context.plan.slots)}, progress_(std::move(progress)) {
  const RecordForms& forms = context.forms;
  // Records that will all come back from a run unchanged are tallied when they leave for good.
  const bool tallies = forms.verified && (destination.is_final || forms.drops_records());
  auto limit = std::make_unique<LimitStage>(
      flow_, destination.is_final || forms.limits_early() ? forms.limit : std::nullopt);
  limit_ = limit.get();

  if (tallies) stages_.push_back(make_leaving_stage(flow_, tally));
  if (forms.verified) stages_.push_back(make_order_check(flow_, order));
  if (destination.is_final) stages_.push_back(make_real_sums_stage(flow_, order));
  if (forms.grouped) stages_.push_back(make_grouping_stage(flow_, order, destination.is_final));
  for (const auto& make_filter : destination.filters) stages_.push_back(make_filter(flow_));
  stages_.push_back(std::move(limit));
  if (tallies && !destination.is_final) stages_.push_back(make_entering_stage(flow_, tally));
  if (destination.output) stages_.push_back(make_encoding_stage(flow_, *destination.format));
  if (destination.parts) {
    stages_.push_back(make_splitting_stage(flow_, *destination.parts, *destination.format));
  } else {
    stages_.push_back(std::make_unique<WritingStage>(flow_, std::move(destination)));
  }
  std::erase(stages_, nullptr);
}

std::vector<Step> StageList::steps_from(std::size_t first_stage) const {
  std::vector<Step> steps;
  for (const auto& stage : std::span(stages_).subspan(first_stage)) {
    std::ranges::move(stage->steps(), std::back_inserter(steps));
  }
  return steps;
}

bool StageList::wants_more() const {
  return std::ranges::any_of(stages_, &Stage::needs_all) || std::ranges::none_of(stages_, &Stage::is_full);
}

void StageList::push(const SliceStream& next, std::size_t most_slots) {
  push_from(0, next, most_slots);
}

void StageList::push_from(std::size_t first_stage, const SliceStream& next, std::size_t most_slots) {
  SortContext& context = flow_.context;
  std::vector<Slice> started(std::min(flow_.slices.size(), most_slots));
  std::vector<Step> steps = steps_from(first_stage);
  const auto make = [&](std::size_t slot) {
    flow_.slices[slot] = std::exchange(started[slot], {}).make(slot);
    context.job.advance(progress_ && first_stage == 0 ? progress_(flow_.slices[slot]) : 0);
  };
  steps.insert(steps.begin(), parallel_step(make));

  while (true) {
    Slice heavy;
    const auto start = [&](std::size_t slot) {
      const bool pauses = std::ranges::any_of(stages_, &Stage::has_backlog);
      Slice slice = !pauses && wants_more() ? next() : Slice();
      (slice.is_heavy ? heavy : started[slot]) = std::move(slice);
      return static_cast<bool>(started[slot]);
    };
    run_pipeline(started.size(), start, steps);
    const bool has_paused = pass_backlogs_on(first_stage);
    if (!heavy && has_paused) continue;
    if (!heavy) return;
    started[0] = std::move(heavy);
    for (const Step& step : steps) step.work(0);
    context.scratch(0).release();
  }
}

/// Returns whether there was one.
bool StageList::pass_backlogs_on(std::size_t first_stage) {
  bool found = false;
  for (std::size_t i = first_stage; i < stages_.size(); ++i) {
    if (!stages_[i]->has_backlog()) continue;
    push_from(i + 1, stages_[i]->take_backlog(), SIZE_MAX);
    found = true;
  }
  return found;
}

std::uint64_t StageList::close() {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    const Records held = stages_[i]->take_held_back();
    pass_backlogs_on(i);
    if (held.empty()) continue;
    flow_.slices[0] = held;
    for (const Step& step : steps_from(i + 1)) step.work(0);
  }
  return limit_->passed();
}

}  // namespace vastsort
