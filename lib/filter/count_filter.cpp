#include "filter/count_filter.hpp"

#include "filter/backlog.hpp"
#include "filter/kept_records.hpp"
#include "plan/group_keys.hpp"
#include "stages/totals.hpp"

namespace vastsort {
namespace {

class CountedGroupsFilter final : public Stage {
 public:
  explicit CountedGroupsFilter(Flow& flow) : flow_(flow) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) {
      const RecordForms& forms = flow_.context.forms;
      const CountBounds bounds = forms.count_bounds.value();
      Records& groups = flow_.slices[slot];
      if (groups.empty()) return;
      Scratch& scratch = flow_.context.scratch(slot);
      std::uint32_t* numbers = scratch.numbers();
      std::size_t kept = 0;
      for (std::uint32_t i = 0; i < groups.count(); ++i) {
        numbers[kept] = i;
        kept += bounds.allow(count_in(forms, groups[i])) ? 1 : 0;
      }
      RecordBuffer& picked = scratch.other_than(groups);
      picked.append_picked(groups, {numbers, kept});
      groups = picked.records();
    })};
  }

 private:
  Flow& flow_;
};

/// The last key so far is open: it may have more records in later slices. Until its count decides, they are
/// held back. A few leave with the slice that decides, and more go through the backlog.
class KeyCountFilter final : public Stage {
 public:
  explicit KeyCountFilter(Flow& flow)
      : flow_(flow),
        keys_(flow.context.forms),
        bounds_(flow.context.forms.count_bounds.value()),
        keeps_only_first_(flow.context.forms.grouped),
        most_held_weight_(flow.context.slice_weight(keys_.order()) / 2),
        backlog_(flow.context),
        slots_(flow.slices.size()) {}

  std::vector<Step> steps() override {
    const auto write = [this](std::size_t slot) { std::exchange(slots_[slot].write, {})(); };
    return {parallel_step([this](std::size_t slot) { judge_inner_keys(slot); }),
            ordered_step([this](std::size_t slot) { judge_outer_keys(slot); }),
            parallel_step([this](std::size_t slot) { gather_kept(slot); }),
            ordered_step([this](std::size_t slot) { join_backlog(slot); }), parallel_step(write)};
  }

  bool has_backlog() const override { return !backlog_.empty(); }
  SliceStream take_backlog() override { return backlog_.take_slices(); }

  Records take_held_back() override {
    if (!bounds_.allow(count_)) return {};
    if (held_run_) backlog_.add(std::move(held_run_));
    return held_.records();
  }

 private:
  struct Slot {
    // What leaves with the slice, in this order.
    std::shared_ptr<Run> released_run;
    RecordBuffer released;
    Records head;  // Of its first key.
    std::span<const std::uint32_t> inner;
    Records tail;  // Of its last key, if that is another.

    Deferred write;
  };

  void judge_inner_keys(std::size_t number) {
    const Records& records = flow_.slices[number];
    if (records.empty()) return;
    Scratch& scratch = flow_.context.scratch(number);
    const std::span starts(scratch.numbers(), keys_.order().find_group_starts(records, scratch.numbers()));
    Slot& slot = slots_[number];
    slot.head = starts.size() > 1 ? records.first(starts[1]) : records;
    slot.tail = starts.size() > 1 ? records.after(starts.back()) : Records();
    slot.inner = list_kept(starts.subspan(1), scratch.more_numbers());
  }

  /// Lists the records that are kept, up to the last of the starts.
  std::span<std::uint32_t> list_kept(std::span<const std::uint32_t> starts, std::uint32_t* numbers) const {
    // Most keys have few records. So many are listed in any case, into the slack, which spares a branch.
    constexpr std::uint32_t few = 4;
    const CountBounds bounds = bounds_;
    const std::uint32_t most_kept = keeps_only_first_ ? 1 : UINT32_MAX;
    std::uint32_t* end = numbers;
    const auto judge = [&](std::size_t key) {
      const std::uint32_t start = starts[key];
      const std::uint32_t count = starts[key + 1] - start;
      const std::uint32_t kept = std::min(count, most_kept) * (bounds.allow(count) ? 1 : 0);
      for (std::uint32_t i = 0; i < few; ++i) end[i] = start + i;
      for (std::uint32_t i = few; i < kept; ++i) end[i] = start + i;
      end += kept;
    };
    // Keys that occur once are judged so many at a time.
    constexpr std::size_t batch = 16;
    std::size_t key = 0;
    for (; key + batch < starts.size(); key += batch) {
      if (starts[key + batch] - starts[key] > batch) {
        for (std::size_t i = 0; i < batch; ++i) judge(key + i);
      } else if (bounds.allow(1)) {
        std::memcpy(end, &starts[key], batch * sizeof *end);
        end += batch;
      }
    }
    for (; key + 1 < starts.size(); ++key) judge(key);
    return {numbers, end};
  }

  void judge_outer_keys(std::size_t number) {
    const Records& records = flow_.slices[number];
    if (records.empty()) return;
    Slot& slot = slots_[number];
    if (count_ > 0 && keys_.compare(bytes_of(open_key_), keys_.key_of(records.front())) != 0) {
      add_to_open_key({}, true, slot);
    }
    const bool has_tail = !slot.tail.empty();
    slot.head = add_to_open_key(slot.head, has_tail, slot);
    if (has_tail) slot.tail = add_to_open_key(slot.tail, false, slot);
    open_key_ = text_of(keys_.key_of(records.back()));
  }

  /// Returns those of the records that leave now.
  Records add_to_open_key(Records records, bool are_its_last, Slot& slot) {
    const std::uint64_t count = count_ + records.count();
    if (keeps_only_first_) records = records.first(count_ == 0 ? 1 : 0);
    count_ = are_its_last ? 0 : count;
    const bool is_decided =
        are_its_last || count > bounds_.most || (count >= bounds_.least && bounds_.most == UINT64_MAX);
    if (!is_decided) {
      hold(records, slot);
      return {};
    }
    const bool is_kept = bounds_.allow(count);
    if (is_kept && held_run_) slot.released_run = held_run_;
    if (is_kept && !held_.records().empty()) std::swap(held_, slot.released);
    held_run_.reset();
    held_.clear();
    return is_kept ? records : Records();
  }

  void hold(const Records& records, Slot& slot) {
    if (!held_run_ && held_.records().weight() + records.weight() <= most_held_weight_) {
      held_.append(records);
      return;
    }
    if (!held_run_) {
      held_run_ = backlog_.make_run();
      held_run_->append(held_.records())();
      held_.clear();
    }
    slot.write = [run = held_run_, write = held_run_->append(records)] { write(); };
  }

  void gather_kept(std::size_t number) {
    Records& records = flow_.slices[number];
    if (records.empty()) return;
    Slot& slot = slots_[number];
    std::exchange(slot.write, {})();
    const std::size_t kept = slot.head.count() + slot.inner.size() + slot.tail.count();
    if (kept == records.count() && slot.released.records().empty()) return;
    RecordBuffer& to = flow_.context.scratch(number).other_than(records);
    to.append(slot.released.records());
    to.append(slot.head);
    append_kept(records, slot.inner, to);
    to.append(slot.tail);
    slot.released.clear();
    records = to.records();
  }

  /// Slices that are under way when a run is released must not overtake it.
  void join_backlog(std::size_t number) {
    Slot& slot = slots_[number];
    if (slot.released_run) backlog_.add(std::move(slot.released_run));
    if (!backlog_.empty()) slot.write = backlog_.append(std::exchange(flow_.slices[number], {}));
  }

  Flow& flow_;
  const GroupKeys keys_;
  const CountBounds bounds_;
  const bool keeps_only_first_;
  const std::size_t most_held_weight_;
  Backlog backlog_;
  std::vector<Slot> slots_;

  // Of the open key. Its records are in one of the two places.
  std::string open_key_;
  std::uint64_t count_ = 0;
  RecordBuffer held_;
  std::shared_ptr<Run> held_run_;
};

}  // namespace

std::unique_ptr<Stage> make_count_stage(Flow& flow) {
  if (flow.context.forms.counted) return std::make_unique<CountedGroupsFilter>(flow);
  return std::make_unique<KeyCountFilter>(flow);
}

}  // namespace vastsort
