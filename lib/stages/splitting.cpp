#include "stages/splitting.hpp"

#include "plan/group_keys.hpp"
#include "stages/encoding.hpp"

namespace vastsort {
namespace {

/// To find where a record is among a slice's bytes, those before it are encoded again, so much at a time.
constexpr std::size_t measured_weight = 4 * kib;

class SplittingStage final : public Stage {
 public:
  SplittingStage(Flow& flow, const SplitDestination& parts, const OutputFormat& format)
      : flow_(flow),
        forms_(flow.context.forms),
        keys_(forms_),
        format_(format),
        sink_(*parts.sink),
        rule_(parts.rule),
        slots_(flow.slices.size()) {
    set_quota();
  }

  std::vector<Step> steps() override {
    const auto write = [this](std::size_t slot) {
      for (const Deferred& work : std::exchange(slots_[slot].work, {})) work();
    };
    return {parallel_step([this](std::size_t slot) { encode(slot); }),
            ordered_step([this](std::size_t slot) { deal_out(slot); }), parallel_step(write)};
  }

 private:
  struct Slot {
    ConstBytes bytes;
    std::string lines;
    std::vector<Deferred> work;
  };

  void encode(std::size_t number) {
    const Records& groups = flow_.slices[number];
    if (groups.empty()) return;
    RecordBuffer& room = flow_.context.scratch(number).other_than(groups);
    slots_[number].bytes = encoded(forms_, format_, groups, room, slots_[number].lines).bytes();
  }

  /// What is left is shared anew for each part, so that a large key does not starve the parts after it.
  void set_quota() {
    if (!rule_.parts) {
      quota_ = rule_.size;
    } else if (const std::uint64_t parts_left = *rule_.parts - part_; parts_left > 1) {
      quota_ = std::max<std::uint64_t>(divide_up(left_after(rule_.size, written_), parts_left), 1);
    } else {
      quota_ = UINT64_MAX;
    }
  }

  std::size_t bytes_for(const Records& groups) {
    if (forms_.output_size() != 0 && !format_.text) return groups.count() * forms_.output_size();
    if (groups.empty()) return 0;
    measured_.release();
    return encoded(forms_, format_, groups, measured_, measured_lines_).bytes().size();
  }

  /// Some of a slice's groups, with their bytes in the output.
  struct Stretch {
    Records groups;
    ConstBytes bytes;
  };

  /// The fewest groups that fill the quota, or all.
  Stretch filling_quota(const Stretch& left) {
    const bool by_records = rule_.unit == SplitRule::Unit::records;
    if ((by_records ? left.groups.count() : left.bytes.size()) <= quota_) return left;
    if (by_records) return first_of(left, quota_);
    std::size_t count = 0;
    std::size_t bytes = 0;
    for (std::size_t weight = measured_weight; bytes < quota_;) {
      const Records next = left.groups.after(count).first_by_weight(weight);
      const std::size_t more = bytes_for(next);
      if (bytes + more > quota_ && next.count() > 1) {
        weight /= 2;
        continue;
      }
      count += next.count();
      bytes += more;
    }
    return {left.groups.first(count), left.bytes.first(bytes)};
  }

  Stretch first_of(const Stretch& left, std::size_t count) {
    if (count == left.groups.count()) return left;
    std::size_t bytes = 0;
    for (Records rest = left.groups.first(count); !rest.empty();) {
      const Records next = rest.first_by_weight(measured_weight);
      bytes += bytes_for(next);
      rest = rest.after(next.count());
    }
    return {left.groups.first(count), left.bytes.first(bytes)};
  }

  void deal_out(std::size_t number) {
    Slot& slot = slots_[number];
    for (Stretch left{flow_.slices[number], slot.bytes}; !left.groups.empty();) {
      const Stretch taken = quota_ > 0
                                ? filling_quota(left)
                                : first_of(left, keys_.count_before(left.groups, bytes_of(last_key_), true));
      if (taken.groups.empty()) {
        slot.work.push_back(sink_.begin_next_part());
        ++part_;
        set_quota();
        continue;
      }
      slot.work.push_back(sink_.append(taken.bytes, taken.groups.count()));
      const std::size_t size =
          rule_.unit == SplitRule::Unit::records ? taken.groups.count() : taken.bytes.size();
      written_ += size;
      quota_ = left_after(quota_, size);
      if (quota_ == 0) last_key_ = text_of(keys_.key_of(taken.groups.back()));
      left = {left.groups.after(taken.groups.count()), left.bytes.subspan(taken.bytes.size())};
    }
  }

  Flow& flow_;
  const RecordForms& forms_;
  const GroupKeys keys_;
  const OutputFormat& format_;
  PartSink& sink_;
  const SplitRule rule_;
  std::vector<Slot> slots_;

  // Only the ordered step has these.
  std::uint64_t part_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t quota_ = 0;  // What is left of the open part's.
  std::string last_key_;     // The one that filled it.
  RecordBuffer measured_;
  std::string measured_lines_;
};

}  // namespace

std::unique_ptr<Stage> make_splitting_stage(Flow& flow, const SplitDestination& parts,
                                            const OutputFormat& format) {
  return std::make_unique<SplittingStage>(flow, parts, format);
}

}  // namespace vastsort
