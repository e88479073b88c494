#include "runtime/pipeline.hpp"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <cassert>
#include <mutex>

#include "runtime/hand_over.hpp"

namespace vastsort {
namespace {

/// Hands out the slot that was freed last, whose buffers are the likeliest to be in a cache.
class SlotPool {
 public:
  std::size_t take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) return used_++;
    const std::size_t slot = free_.back();
    free_.pop_back();
    return slot;
  }

  void give_back(std::size_t slot) {
    const std::lock_guard lock(mutex_);
    free_.push_back(slot);
  }

 private:
  std::mutex mutex_;
  std::vector<std::size_t> free_;
  std::size_t used_ = 0;
};

}  // namespace

void run_pipeline(std::size_t slots, const std::function<bool(std::size_t)>& start,
                  const std::vector<Step>& steps) {
  assert(slots > 0);
  if (slots == 1) {  // Small jobs finish sooner than threads start.
    while (start(0)) {
      for (const Step& step : steps) step.work(0);
    }
    return;
  }
  using Mode = tbb::filter_mode;
  SlotPool pool;
  std::vector<Baton> pieces(slots);
  std::vector<Baton> turns(steps.size() + 1);  // Of the ordered steps; the last is for `start`.
  Baton ended;
  auto filters = tbb::make_filter<void, std::size_t>(Mode::serial_in_order, [&](tbb::flow_control& flow) {
    turns.back().take();
    const std::size_t slot = pool.take();
    const AtExit done{[&] { turns.back().pass(), pieces[slot].pass(), ended.pass(); }};
    if (!start(slot)) flow.stop();
    return slot;
  });
  for (std::size_t first = 0, end = 0; first < steps.size(); first = end) {
    // Neighbours of one timing share a filter, which keeps a piece on the core that has it cached.
    while (end < steps.size() && steps[end].timing == steps[first].timing) ++end;
    const bool in_order = steps[first].timing == Step::Timing::in_order;
    const auto take_steps = [&, first, end, in_order](std::size_t slot) {
      pieces[slot].take();
      if (in_order) turns[first].take();
      const AtExit done{[&] { turns[first].pass(), pieces[slot].pass(), ended.pass(); }};
      for (std::size_t i = first; i < end; ++i) steps[i].work(slot);
      return slot;
    };
    filters = filters & tbb::make_filter<std::size_t, std::size_t>(
                            in_order ? Mode::serial_in_order : Mode::parallel, take_steps);
  }
  const auto last = tbb::make_filter<std::size_t, void>(Mode::parallel, [&](std::size_t slot) {
    pieces[slot].take();
    pool.give_back(slot);
    ended.pass();
  });
  // Isolated, so that a caller's cancelled task group cannot end the pipeline as if it had finished.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  turns.back().pass();
  const AtExit done{[&] { ended.take(); }};
  tbb::parallel_pipeline(slots, filters & last, context);
}

void for_each_index(std::size_t count, std::size_t slots,
                    const std::function<void(std::size_t, std::size_t)>& work) {
  std::vector<std::size_t> indexes(slots);
  std::size_t next = 0;
  run_pipeline(count > 1 ? slots : 1, [&](std::size_t slot) { return (indexes[slot] = next++) < count; },
               {parallel_step([&](std::size_t slot) { work(slot, indexes[slot]); })});
}

}  // namespace vastsort
