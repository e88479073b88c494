#include "stages/grouping.hpp"

#include "stages/totals.hpp"

namespace vastsort {
namespace {

/// Keeps the first record of each key.
class FirstOfEachKey final : public Stage {
 public:
  FirstOfEachKey(Flow& flow, const RecordOrder& order) : flow_(flow), order_(order) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) { drop_repeats(slot); }),
            ordered_step([this](std::size_t slot) { drop_continuation(flow_.slices[slot]); })};
  }

 private:
  void drop_repeats(std::size_t slot) const {
    Records& records = flow_.slices[slot];
    if (order_.first_disorder(records, true) == records.count()) return;
    Scratch& scratch = flow_.context.scratch(slot);
    RecordBuffer& firsts = scratch.other_than(records);
    firsts.append_picked(records, {scratch.numbers(), order_.find_group_starts(records, scratch.numbers())});
    records = firsts.records();
  }

  void drop_continuation(Records& records) {
    if (records.empty()) return;
    const bool continues = !last_.empty() && order_.compare(bytes_of(last_), records.front()) == 0;
    last_ = text_of(records.back());
    if (continues) records = records.after(1);
  }

  Flow& flow_;
  const RecordOrder& order_;
  std::string last_;
};

/// A slice's last group may go on in the next slice, so it is held back and leaves with that one.
class TotalsOfEachKey final : public Stage {
 public:
  TotalsOfEachKey(Flow& flow, const RecordOrder& order)
      : flow_(flow),
        forms_(flow.context.forms),
        order_(order),
        kind_(&order == forms_.group_order.get() ? Members::groups : Members::records),
        slots_(flow.slices.size()) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) { find_groups(slot); }),
            ordered_step([this](std::size_t slot) { pass_held_group_on(slot); }),
            parallel_step([this](std::size_t slot) { write_groups(slot); })};
  }

  Records take_held_back() override { return held_.records(); }

 private:
  struct Slot {
    std::span<const std::uint32_t> starts;  // Of the groups that end in this slice.
    std::size_t last_start = 0;
    RecordBuffer group;  // First the slice's own last group, and then the one from the slices before it.
    bool continues = false;
  };

  void find_groups(std::size_t number) {
    const Records& members = flow_.slices[number];
    if (members.empty()) return;
    Slot& slot = slots_[number];
    std::uint32_t* numbers = flow_.context.scratch(number).numbers();
    const std::span starts(numbers, order_.find_group_starts(members, numbers));
    slot.starts = starts.first(starts.size() - 1);
    slot.last_start = starts.back();
    constexpr std::uint32_t first_member = 0;
    const Records last = members.after(slot.last_start);
    append_groups(forms_, last, kind_, {&first_member, 1}, last.count(), slot.group);
  }

  void pass_held_group_on(std::size_t number) {
    Records& members = flow_.slices[number];
    if (members.empty()) return;
    Slot& slot = slots_[number];
    const Records held = held_.records();
    const std::size_t extra = kind_ == Members::records ? forms_.totals_size : 0;
    slot.continues = !held.empty() && order_.compare(held[0].first(held[0].size() - extra), members[0]) == 0;
    if (slot.continues && slot.starts.empty()) {
      add_to_group(forms_, slot.group.records(), Members::groups, RecordBuffer::editable(held[0]));
      members = {};
    } else {
      std::swap(held_, slot.group);
    }
  }

  void write_groups(std::size_t number) {
    Records& members = flow_.slices[number];
    Slot& slot = slots_[number];
    if (!members.empty()) {
      RecordBuffer& groups = flow_.context.scratch(number).other_than(members);
      groups.append(slot.group.records());
      if (slot.continues) {
        slot.starts = slot.starts.subspan(1);
        const Records rest = members.first(slot.starts.empty() ? slot.last_start : slot.starts[0]);
        add_to_group(forms_, rest, kind_, RecordBuffer::editable(groups.records()[0]));
      }
      append_groups(forms_, members, kind_, slot.starts, slot.last_start, groups);
      members = groups.records();
    }
    const bool was_heavy = slot.group.records().weight() > flow_.context.slice_weight(order_);
    was_heavy ? slot.group.release() : slot.group.clear();
  }

  Flow& flow_;
  const RecordForms& forms_;
  const RecordOrder& order_;
  const Members kind_;
  std::vector<Slot> slots_;
  RecordBuffer held_;
};

/// Gives each record the totals of a group, but joins none.
class LoneGroups final : public Stage {
 public:
  explicit LoneGroups(Flow& flow) : flow_(flow) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) {
      Records& records = flow_.slices[slot];
      RecordBuffer& groups = flow_.context.scratch(slot).other_than(records);
      append_lone_groups(flow_.context.forms, records, groups);
      records = groups.records();
    })};
  }

 private:
  Flow& flow_;
};

}  // namespace

std::unique_ptr<Stage> make_grouping_stage(Flow& flow, const RecordOrder& order, bool is_final) {
  const RecordForms& forms = flow.context.forms;
  if (forms.groups_late() && !is_final) {
    const bool lacks_totals = forms.accumulates() && &order != forms.group_order.get();
    return lacks_totals ? std::make_unique<LoneGroups>(flow) : nullptr;
  }
  if (forms.accumulates() || !forms.real_sums.empty()) return std::make_unique<TotalsOfEachKey>(flow, order);
  if (forms.count_bounds) return nullptr;  // That filter picks the first of each key, as it counts them.
  return std::make_unique<FirstOfEachKey>(flow, order);
}

}  // namespace vastsort
