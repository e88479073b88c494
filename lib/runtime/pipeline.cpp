#include "runtime/pipeline.hpp"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <mutex>
#include <utility>

#include "runtime/hand_over.hpp"

namespace vastsort {
namespace {

/// Hands out the lane that was freed last, whose buffers are the likeliest to be in a cache.
class LanePool {
 public:
  std::size_t take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) return used_++;
    const std::size_t lane = free_.back();
    free_.pop_back();
    return lane;
  }

  void give_back(std::size_t lane) {
    const std::lock_guard lock(mutex_);
    free_.push_back(lane);
  }

 private:
  std::mutex mutex_;
  std::vector<std::size_t> free_;
  std::size_t used_ = 0;
};

}  // namespace

void run_pipeline(std::size_t lanes, const std::function<bool(std::size_t)>& start,
                  const std::vector<Stage>& stages) {
  if (lanes == 1) {  // Small jobs finish sooner than threads start.
    while (start(0)) {
      for (const Stage& stage : stages) stage.work(0);
    }
    return;
  }
  using Mode = tbb::filter_mode;
  LanePool pool;
  std::vector<Baton> pieces(lanes);
  std::vector<Baton> turns(stages.size() + 1);  // Of the ordered stages; the last is for `start`.
  Baton ended;
  auto filters = tbb::make_filter<void, std::size_t>(Mode::serial_in_order, [&](tbb::flow_control& flow) {
    turns.back().take();
    const std::size_t lane = pool.take();
    const AtExit done{[&] { turns.back().pass(), pieces[lane].pass(), ended.pass(); }};
    if (!start(lane)) flow.stop();
    return lane;
  });
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Mode mode = stages[i].in_order ? Mode::serial_in_order : Mode::parallel;
    filters = filters & tbb::make_filter<std::size_t, std::size_t>(mode, [&, i](std::size_t lane) {
                pieces[lane].take();
                if (stages[i].in_order) turns[i].take();
                const AtExit done{[&] { turns[i].pass(), pieces[lane].pass(), ended.pass(); }};
                stages[i].work(lane);
                return lane;
              });
  }
  const auto last = tbb::make_filter<std::size_t, void>(Mode::parallel, [&](std::size_t lane) {
    pieces[lane].take();
    pool.give_back(lane);
    ended.pass();
  });
  // Isolated, so that a caller's cancelled task group cannot end the pipeline as if it had finished.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  turns.back().pass();
  const AtExit done{[&] { ended.take(); }};
  tbb::parallel_pipeline(lanes, filters & last, context);
}

void for_each_index(std::size_t count, std::size_t lanes,
                    const std::function<void(std::size_t, std::size_t)>& work) {
  std::vector<std::size_t> indexes(lanes);
  std::size_t next = 0;
  run_pipeline(count > 1 ? lanes : 1, [&](std::size_t lane) { return (indexes[lane] = next++) < count; },
               {{false, [&](std::size_t lane) { work(lane, indexes[lane]); }}});
}

std::uint64_t scan(Source& source, std::size_t lanes, const ScanSteps& steps) {
  std::vector<Batch> batches(lanes);
  std::vector<Deferred> fills(lanes);
  std::uint64_t total = 0;
  const auto start = [&](std::size_t lane) {
    const Bytes buffer = steps.buffer(lane, total);
    if (buffer.empty()) return false;
    Claim claim = source.claim(buffer);
    batches[lane] = {lane, total, claim.records, buffer.data()};
    fills[lane] = std::move(claim.fill);
    total += claim.records;
    return claim.records > 0;
  };
  std::vector<Stage> stages{{false, [&](std::size_t lane) {
                               // Dropped at once, since it may keep a file open.
                               std::exchange(fills[lane], {})();
                               if (steps.in_parallel) steps.in_parallel(batches[lane]);
                             }}};
  if (steps.in_order) stages.push_back({true, [&](std::size_t lane) { steps.in_order(batches[lane]); }});
  run_pipeline(lanes, start, stages);
  return total;
}

}  // namespace vastsort
