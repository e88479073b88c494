#include "merge/merged_slices.hpp"

#include "cpu/slice_sorter.hpp"
#include "merge/slice_cutter.hpp"

namespace vastsort {

SliceStream merged_slices(SortContext& context, const RecordOrder& order, Pieces pieces) {
  const std::size_t capacity = context.slice_weight(order);
  return [&context, &order, capacity, cutter = SliceCutter(order, std::move(pieces), capacity)]() mutable {
    Pieces cut = cutter.next();
    if (cut.empty()) return Slice();
    const bool is_heavy = cut.front().weight() > capacity;
    auto make = [&context, &order, cut = std::move(cut)](std::size_t slot) mutable {
      Scratch& scratch = context.scratch(slot);
      return chain(order, cut) ? join_slice(cut, scratch) : merge_slice(order, cut, scratch);
    };
    return Slice{std::move(make), is_heavy};
  };
}

}  // namespace vastsort
