#include "filter/set_filter.hpp"

#include <numeric>

#include "filter/kept_records.hpp"
#include "plan/tuning.hpp"

namespace vastsort {
namespace {

/// Where a group is, relative to a member of the set.
struct Standing {
  bool is_lower;
  bool is_higher;

  static Standing of(int sign) { return {(sign < 0), (sign > 0)}; }
};

/// Goes through some groups and the set's members in step, and lists the groups that are kept.
struct Walk {
  std::size_t group;
  std::size_t member;
  std::uint32_t* kept;

  /// Which way a step goes is as good as random, so it has no branch.
  template <bool keeps_members>
  void step(Standing standing) {
    *kept = static_cast<std::uint32_t>(group);
    kept += keeps_members ? standing.is_lower == standing.is_higher : standing.is_lower;
    group += !standing.is_higher;
    member += standing.is_higher;
  }
};

/// Lists those of the groups from `first` up to `end` that are kept, and returns the end of the list. None
/// may be above the last member. Each step waits for the one before it, so three walks go side by side.
template <bool keeps_members, class Compare>
std::uint32_t* list_by_membership(std::size_t first, std::size_t end, std::size_t members,
                                  std::uint32_t* kept, const Compare compare) {
  const auto walk_from = [&](std::size_t group) {
    const auto is_passed = [&](std::size_t member) { return compare(group, member).is_higher; };
    return Walk{group, first_number_that_fails(0, members, is_passed), kept + (group - first)};
  };
  const auto step = [&](Walk& walk) { walk.step<keeps_members>(compare(walk.group, walk.member)); };
  const std::size_t second = first + (end - first) / 3;
  const std::size_t third = second + (end - first) / 3;
  Walk low = walk_from(first);
  Walk middle = walk_from(second);
  Walk high = walk_from(third);
  while (std::size_t steps = std::min({second - low.group, third - middle.group, end - high.group})) {
    for (; steps > 0; --steps) {
      step(low);
      step(middle);
      step(high);
    }
  }
  std::uint32_t* listed = kept;
  const auto finish = [&](Walk walk, std::size_t from, std::size_t to) {
    while (walk.group < to) step(walk);
    const std::span own(kept + (from - first), walk.kept);
    std::memmove(listed, own.data(), own.size_bytes());
    listed += own.size();
  };
  finish(low, first, second);
  finish(middle, second, third);
  finish(high, third, end);
  return listed;
}

class SetStage final : public Stage {
 public:
  SetStage(Flow& flow, std::span<const SetFilter> filters)
      : flow_(flow), keys_(flow.context.forms), filters_(filters) {
    const bool has_heavy_record =
        std::ranges::any_of(filters, [](const SetFilter& filter) { return filter.set->has_heavy_record(); });
    readers_ = std::vector<Reader>(has_heavy_record ? 1 : flow.slices.size());
    for (Reader& reader : readers_) {
      reader.frames = std::vector<RecordBuffer>(filters.size() + 1);
      reader.cursors = std::vector<std::optional<KeySet::Cursor>>(filters.size());
    }
  }

  std::vector<Step> steps() override {
    if (readers_.size() == 1) return {ordered_step([this](std::size_t slot) { filter(slot, readers_[0]); })};
    return {parallel_step([this](std::size_t slot) { filter(slot, readers_[slot]); })};
  }

 private:
  struct Reader {
    std::vector<RecordBuffer> frames;  // One for each set, and a last one for those that are not kept open.
    std::vector<std::optional<KeySet::Cursor>> cursors;
    std::vector<Word> words;  // The slice itself may lie in those of the scratch.
    std::vector<Word> set_words;
  };

  void filter(std::size_t slot, Reader& reader) const {
    for (std::size_t i = 0; i < filters_.size(); ++i) {
      KeySet& set = *filters_[i].set;
      const bool stays_open = i < tuning::most_sets_kept_open || set.has_heavy_record();
      std::optional<KeySet::Cursor>& cursor = reader.cursors[i];
      if (!cursor) cursor.emplace(set, stays_open ? reader.frames[i] : reader.frames.back());
      if (filters_[i].keeps == SetFilter::Keeps::members) {
        filter_by<true>(set.keys(), *cursor, slot, reader);
      } else {
        filter_by<false>(set.keys(), *cursor, slot, reader);
      }
      if (!stays_open) cursor.reset();
    }
  }

  template <bool keeps_members>
  void filter_by(const GroupKeys& set_keys, KeySet::Cursor& cursor, std::size_t slot, Reader& reader) const {
    Records& groups = flow_.slices[slot];
    if (groups.empty()) return;
    Scratch& scratch = flow_.context.scratch(slot);
    std::uint32_t* kept = scratch.numbers();
    if (!keys_.text_layout()) first_words(keys_, groups, reader.words);
    std::size_t first = 0;
    while (first < groups.count()) {
      Records members = cursor.from(keys_.key_of(groups[first]));
      if (members.empty()) break;
      const std::size_t end = keys_.count_before(groups, set_keys.key_of(members.back()), true);
      members = members.first(set_keys.count_before(members, keys_.key_of(groups[end - 1]), false) + 1);
      with_comparison(groups, members, set_keys, reader, [&](auto compare) {
        kept = list_by_membership<keeps_members>(first, end, members.count(), kept, compare);
      });
      first = end;
    }
    if (!keeps_members) {
      std::iota(kept, kept + (groups.count() - first), first);
      kept += groups.count() - first;
    }
    const std::span numbers(scratch.numbers(), kept);
    if (numbers.size() == groups.count()) return;
    RecordBuffer& picked = scratch.other_than(groups);
    append_kept(groups, numbers, picked);
    groups = picked.records();
  }

  static const Word* first_words(const GroupKeys& keys, const Records& records, std::vector<Word>& room) {
    if (room.size() < records.count()) room.resize(records.count());
    static_cast<const KeyOrder&>(keys.order()).extract(0, records.data(), records.count(), room.data());
    return room.data();
  }

  /// Calls `use` with a function that gives the Standing for the numbers of a group and of a member.
  template <class Use>
  void with_comparison(const Records groups, const Records members, const GroupKeys& set_keys, Reader& reader,
                       const Use& use) const {
    if (const std::optional<StringLayout>& text = keys_.text_layout()) {
      return use([=, layout = *text, set_layout = set_keys.text_layout().value()](std::size_t group,
                                                                                  std::size_t member) {
        const int sign = compare_strings(groups[group].first(layout.compared_size(groups[group])),
                                         members[member].first(set_layout.compared_size(members[member])));
        return Standing::of(layout.descending ? -sign : sign);
      });
    }
    const auto by_first_words = [words = reader.words.data(),
                                 set_words = first_words(set_keys, members, reader.set_words)](
                                    std::size_t group, std::size_t member) {
      return Standing{(words[group] < set_words[member]), (words[group] > set_words[member])};
    };
    const auto& order = static_cast<const KeyOrder&>(keys_.order());
    if (order.words() == 1) return use(by_first_words);
    use([=, &order](std::size_t group, std::size_t member) {
      const Standing standing = by_first_words(group, member);
      if (standing.is_lower != standing.is_higher) return standing;
      return Standing::of(order.compare(groups[group].data(), members[member].data(), 1));
    });
  }

  Flow& flow_;
  const GroupKeys keys_;
  const std::span<const SetFilter> filters_;
  std::vector<Reader> readers_;
};

}  // namespace

std::unique_ptr<Stage> make_set_stage(Flow& flow, std::span<const SetFilter> filters) {
  return std::make_unique<SetStage>(flow, filters);
}

}  // namespace vastsort
