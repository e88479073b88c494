#include "stages/real_sums.hpp"

#include "record/exact_sum.hpp"
#include "record/value.hpp"

namespace vastsort {
namespace {

class RealSums final : public Stage {
 public:
  RealSums(Flow& flow, const RecordOrder& order)
      : flow_(flow), order_(order), fields_(flow.context.forms.real_sums), slots_(flow.slices.size()) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) { total_within(slot); }),
            ordered_step([this](std::size_t slot) { total_across(slot); })};
  }

 private:
  using Sums = std::vector<ExactSum>;  // One for each field.

  /// A slice's first and last keys may have records in other slices.
  struct Slot {
    Sums first_key;
    Sums last_key;
    std::size_t first_key_end = 0;
  };

  void add_up(const Records& records, Sums& sums) const {
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      const Type type = fields_[field].type;
      if (sums.size() == field) sums.emplace_back(type);
      sums[field].clear();
      for (std::size_t i = 0; i < records.count(); ++i) {
        sums[field].add(static_cast<std::uint64_t>(load_bits(type, &records[i][fields_[field].offset])));
      }
    }
  }

  void store(const Sums& sums, ConstBytes record) const {
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      store_bits(fields_[field].type, sums[field].rounded(),
                 &RecordBuffer::editable(record)[fields_[field].offset]);
    }
  }

  void total_within(std::size_t number) {
    Records& records = flow_.slices[number];
    if (records.empty()) return;
    Scratch& scratch = flow_.context.scratch(number);
    RecordBuffer& copy = scratch.other_than(records);  // The records may lie in a chunk that is read again.
    copy.append(records);
    records = copy.records();

    Slot& slot = slots_[number];
    const std::span starts(scratch.numbers(), order_.find_group_starts(records, scratch.numbers()));
    slot.first_key_end = starts.size() > 1 ? starts[1] : records.count();
    add_up(records.first(slot.first_key_end), slot.first_key);
    for (std::size_t key = 1; key < starts.size(); ++key) {
      const bool is_last = key + 1 == starts.size();
      const Records members = records.between(starts[key], is_last ? records.count() : starts[key + 1]);
      if (members.count() == 1 && !is_last) continue;
      add_up(members, slot.last_key);
      store(slot.last_key, members.back());
    }
  }

  void total_across(std::size_t number) {
    const Records& records = flow_.slices[number];
    if (records.empty()) return;
    Slot& slot = slots_[number];
    if (last_.empty() || order_.compare(bytes_of(last_), records.front()) != 0) add_up({}, open_key_);
    for (std::size_t field = 0; field < fields_.size(); ++field) open_key_[field].add(slot.first_key[field]);
    store(open_key_, records[slot.first_key_end - 1]);
    if (slot.first_key_end < records.count()) std::swap(open_key_, slot.last_key);
    last_ = text_of(records.back());
  }

  Flow& flow_;
  const RecordOrder& order_;
  const std::vector<Field>& fields_;
  std::vector<Slot> slots_;
  Sums open_key_;
  std::string last_;
};

}  // namespace

std::unique_ptr<Stage> make_real_sums_stage(Flow& flow, const RecordOrder& order) {
  if (flow.context.forms.real_sums.empty()) return nullptr;
  return std::make_unique<RealSums>(flow, order);
}

}  // namespace vastsort
