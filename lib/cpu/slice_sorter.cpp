#include "cpu/slice_sorter.hpp"

#include "cpu/key_sort.hpp"
#include "cpu/string_sort.hpp"
#include "cpu/vector_merge.hpp"
#include "record/record_copy.hpp"

namespace vastsort {
namespace {

Records order_pieces(const RecordOrder& order, const SlicePieces& slice, Scratch& scratch) {
  if (slice.count == 0) return {};
  return order.stride() != 0 ? sort_by_keys(static_cast<const KeyOrder&>(order), slice, scratch)
                             : sort_strings(static_cast<const StringOrder&>(order), slice, scratch);
}

}  // namespace

Records sort_slice(const RecordOrder& order, std::span<const Records> pieces, Scratch& scratch) {
  const std::size_t count = count_of(pieces);
  if (pieces.size() == 1 && order.first_disorder(pieces[0]) == count) return pieces[0];
  return order_pieces(order, {pieces, count, false}, scratch);
}

Records merge_slice(const RecordOrder& order, std::span<const Records> pieces, Scratch& scratch) {
  const std::size_t count = count_of(pieces);
  return order_pieces(order, {pieces, count, merging_beats_sorting(pieces.size(), count)}, scratch);
}

Records join_slice(std::span<const Records> pieces, Scratch& scratch) {
  return pieces.size() == 1 ? pieces[0] : gather_pieces(pieces, scratch.first());
}

Records reverse_slice(const RecordOrder& order, const Records& records, Scratch& scratch) {
  const std::size_t size = records.stride();
  const std::size_t count = records.count();
  if (size == 0) return {};
  std::byte* to = scratch.first().append_unset(count, size).data();
  const Records reversed({to, count * size}, size);

  // Most data fails within its first few records, which spares copying the rest.
  constexpr std::size_t first_few = 32;
  for (const std::size_t tried : {std::min(count, first_few), count}) {
    with_record_copy(size, [=, from = records.data()](auto copy) {
      for (std::size_t i = 0; i < tried; ++i) copy(to + i * copy.size, from + (tried - 1 - i) * copy.size);
    });
    if (order.first_disorder(reversed.first(tried)) < tried) return {};
  }
  if (static_cast<const KeyOrder&>(order).is_its_key()) return reversed;

  // Equal keys were turned around with the rest, so they are copied again as they came.
  for (std::size_t at = 0; (at += order.first_disorder(reversed.after(at), true)) < count;) {
    const std::size_t first = at - 1;
    while (at < count && order.compare(reversed[first], reversed[at]) == 0) ++at;
    copy_bytes(records.between(count - at, count - first).bytes(), to + first * size);
  }
  return reversed;
}

}  // namespace vastsort
