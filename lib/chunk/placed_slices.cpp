#include "chunk/placed_slices.hpp"

#include "cpu/string_sort.hpp"
#include "plan/tuning.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

/// Each thread cuts this many slices' worth of records at a time, so that few slices end short.
constexpr std::size_t slices_cut_at_a_time = 4;

Records gather_places(std::span<const RecordPlace> places, std::size_t bytes, RecordBuffer& to) {
  char* start = to.bytes().room(bytes);
  std::uint32_t* ends = to.append_ends(places.size()).data();
  std::uint32_t end = 0;
  for_each_record(places, 0, [&](std::size_t i, ConstBytes record) {
    copy_with_slack(start + end, record.data(), record.size());
    ends[i] = end += record.size();
  });
  to.bytes().keep_until(start + bytes);
  return to.records();
}

}  // namespace

PlacedSlices::PlacedSlices(SortContext& context, std::span<const RecordPlace> places)
    : context_(context), slice_weight_(context.slice_weight(*context.forms.record_order)) {
  const std::size_t share = slices_cut_at_a_time * context.plan.slice_records;
  std::vector<std::vector<Cut>> shares(divide_up(places.size(), share));
  for_each_index(shares.size(), context.plan.slots, [&](std::size_t, std::size_t number) {
    shares[number] = cuts_from(places, number * share, std::min((number + 1) * share, places.size()));
  });
  for (const std::vector<Cut>& cuts : shares) cuts_.insert(cuts_.end(), cuts.begin(), cuts.end());
}

/// For the ties that start in [first, end). Slices are aimed at the weight that the CPU's buckets have.
std::vector<PlacedSlices::Cut> PlacedSlices::cuts_from(std::span<const RecordPlace> places, std::size_t first,
                                                       std::size_t end) const {
  const std::size_t aim = slice_weight_ / tuning::buckets_per_slice;
  std::vector<Cut> cuts;
  Tie joined;
  bool has_ties = false;
  const auto cut = [&] {
    if (joined.count() == 0) return;
    const auto bytes = static_cast<std::uint32_t>(joined.weight - joined.count() * weight_of_offset);
    cuts.push_back({places.subspan(joined.first, joined.count()), {0, bytes}, has_ties});
  };
  for_each_tie(places, first, end, [&](const Tie& tie) {
    assert(tie.weight <= slice_weight_ || tie.count() == 1);
    if (joined.count() == 0 || joined.weight + tie.weight > aim) {
      cut();
      joined = {.first = tie.first};
      has_ties = false;
    }
    joined.end = tie.end;
    joined.weight += tie.weight;
    has_ties |= tie.count() > 1;
  });
  cut();
  return cuts;
}

Records PlacedSlices::make(const Cut& cut, Scratch& scratch) const {
  if (cut.places.size() == 1) return {cut.places[0].record().data(), cut.offsets.data(), 1};
  if (!cut.has_ties) return gather_places(cut.places, cut.offsets[1], scratch.first());
  const Records gathered = gather_places(cut.places, cut.offsets[1], scratch.second());
  std::uint64_t* tie_numbers = scratch.items();
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < cut.places.size(); ++i)
    tie_numbers[i] = number += cut.places[i].is_tied() ? 0 : 1;
  return sort_tied_strings(static_cast<const StringOrder&>(*context_.forms.record_order), gathered, scratch);
}

SliceStream PlacedSlices::slices() const {
  return [this, next = cuts_.begin()]() mutable -> Slice {
    if (next == cuts_.end()) return {};
    const Cut& cut = *next++;
    return {[this, &cut](std::size_t slot) { return make(cut, context_.scratch(slot)); },
            cut.weight() > slice_weight_};
  };
}

}  // namespace vastsort
