#include "filter/set_filter.hpp"

#include <numeric>

namespace vastsort {
namespace {

/// A walk through a slice and some of a set's records, in step. It lists the groups that are kept.
struct Walk {
  std::size_t group;
  std::size_t groups_end;
  std::size_t member;
  std::size_t members_end;
  std::uint32_t* kept;

  /// Which way a step goes is as good as random, so it has no branch.
  template <bool keeps_members>
  void step(bool group_is_lower, bool group_is_higher) {
    *kept = static_cast<std::uint32_t>(group);
    kept += keeps_members ? !group_is_lower & !group_is_higher : group_is_lower;
    group += !group_is_higher;
    member += group_is_higher;
  }
};

template <bool keeps_members>
class SetStage final : public Stage {
 public:
  SetStage(Flow& flow, KeySet& set) : flow_(flow), keys_(flow.context.forms), set_(set) {
    const std::size_t readers = set.has_heavy_record() ? 1 : flow.slices.size();
    for (std::size_t i = 0; i < readers; ++i) readers_.emplace_back(set);
  }

  std::vector<Step> steps() override {
    if (readers_.size() == 1) return {ordered_step([this](std::size_t slot) { filter(slot, readers_[0]); })};
    return {parallel_step([this](std::size_t slot) { filter(slot, readers_[slot]); })};
  }

 private:
  struct Reader {
    explicit Reader(KeySet& set) : cursor(set) {}
    KeySet::Cursor cursor;
    std::vector<Word> words;  // The slice itself may lie in those of the scratch.
    std::vector<Word> set_words;
  };

  void filter(std::size_t slot, Reader& reader) const {
    Records& groups = flow_.slices[slot];
    if (groups.empty()) return;
    Scratch& scratch = flow_.context.scratch(slot);
    std::uint32_t* kept = scratch.numbers();
    if (!keys_.text_layout()) first_words(keys_, groups, reader.words);
    std::size_t first = 0;
    while (first < groups.count()) {
      Records members = reader.cursor.from(keys_.key_of(groups[first]));
      if (members.empty()) break;
      const std::size_t end = keys_.count_before(groups, set_.keys().key_of(members.back()), true);
      // The last member that is left is not below any of these groups, so the walk ends with them.
      const std::size_t below = set_.keys().count_before(members, keys_.key_of(groups[end - 1]), false);
      members = members.first(below + 1);
      const Walk walk{first, end, 0, members.count(), kept};
      kept = keys_.text_layout() ? match_text(walk, groups, members)
                                 : match_binary(walk, groups, members, reader);
      first = end;
    }
    if (!keeps_members) {
      std::iota(kept, kept + (groups.count() - first), first);
      kept += groups.count() - first;
    }
    const std::span numbers(scratch.numbers(), kept);
    if (numbers.size() == groups.count()) return;
    RecordBuffer& picked = scratch.other_than(groups);
    picked.append_picked(groups, numbers);
    groups = picked.records();
  }

  std::uint32_t* match_text(Walk walk, const Records groups, const Records members) const {
    const StringLayout layout = keys_.text_layout().value();
    const StringLayout set_layout = set_.keys().text_layout().value();
    while (walk.group < walk.groups_end) {
      const ConstBytes group = groups[walk.group];
      const ConstBytes member = members[walk.member];
      int sign = compare_strings(group.first(layout.compared_size(group)),
                                 member.first(set_layout.compared_size(member)));
      if (layout.descending) sign = -sign;
      walk.step<keeps_members>(sign<0, sign> 0);
    }
    return walk.kept;
  }

  static const Word* first_words(const GroupKeys& keys, const Records& records, std::vector<Word>& room) {
    if (room.size() < records.count()) room.resize(records.count());
    static_cast<const KeyOrder&>(keys.order()).extract(0, records.data(), records.count(), room.data());
    return room.data();
  }

  std::uint32_t* match_binary(Walk walk, const Records groups, const Records members, Reader& reader) const {
    const auto& order = static_cast<const KeyOrder&>(keys_.order());
    const Word* const words = reader.words.data();
    const Word* const set_words = first_words(set_.keys(), members, reader.set_words);
    if (order.words() == 1) return match_words(walk, words, set_words);
    while (walk.group < walk.groups_end) {
      if (words[walk.group] != set_words[walk.member]) {
        walk.step<keeps_members>(
            words[walk.group]<set_words[walk.member], words[walk.group]> set_words[walk.member]);
        continue;
      }
      const int sign = order.compare(groups[walk.group].data(), members[walk.member].data(), 1);
      walk.step<keeps_members>(sign<0, sign> 0);
    }
    return walk.kept;
  }

  /// Each step waits for the one before it, so the two halves are walked side by side.
  static std::uint32_t* match_words(Walk low, const Word* words, const Word* set_words) {
    const auto step = [=](Walk& walk) {
      const Word word = words[walk.group];
      const Word set_word = set_words[walk.member];
      walk.step<keeps_members>(word<set_word, word> set_word);
    };
    const std::size_t half = (low.groups_end - low.group) / 2;
    std::uint32_t* const high_start = low.kept + half;
    Walk high = low;
    high.group = low.groups_end = low.group + half;
    high.member = std::lower_bound(set_words, set_words + low.members_end, words[high.group]) - set_words;
    high.kept = high_start;
    while (low.group < low.groups_end && high.group < high.groups_end) {
      step(low);
      step(high);
    }
    while (low.group < low.groups_end) step(low);
    while (high.group < high.groups_end) step(high);
    return low.kept == high_start ? high.kept : std::copy(high_start, high.kept, low.kept);
  }

  Flow& flow_;
  const GroupKeys keys_;
  KeySet& set_;
  std::deque<Reader> readers_;
};

}  // namespace

std::unique_ptr<Stage> make_set_stage(Flow& flow, const SetFilter& filter) {
  if (filter.keeps == SetFilter::Keeps::members) return std::make_unique<SetStage<true>>(flow, *filter.set);
  return std::make_unique<SetStage<false>>(flow, *filter.set);
}

}  // namespace vastsort
