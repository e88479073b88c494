// What the sorts of a slice have in common, whatever its records are.
#pragma once

#include "cpu/vector_merge.hpp"
#include "record/record_buffer.hpp"

namespace vastsort {

struct SlicePieces {
  std::span<const Records> pieces;
  std::size_t count;   // Of their records.
  bool worth_merging;  // Each is sorted, and they are few and long enough for that to help.
};

/// For records that sort as themselves.
template <class Unsigned>
std::span<const Unsigned> words_of(const Records& piece) {
  return {reinterpret_cast<const Unsigned*>(piece.data()), piece.count()};
}

inline Records gather_pieces(std::span<const Records> pieces, RecordBuffer& to) {
  for_each_piece(pieces, [&](const Records& piece) { to.append(piece); });
  return to.records();
}

/// `words` has one for each record of the slice, and those of each piece rise. Returns where the merged words
/// are: there or in `spare`.
template <class Unsigned>
Unsigned* merge_words_of(const SlicePieces& slice, Unsigned* words, Unsigned* spare) {
  std::vector<std::span<const Unsigned>> runs;
  const Unsigned* next = words;
  for (const Records& piece : slice.pieces) {
    runs.emplace_back(next, piece.count());
    next += piece.count();
  }
  return merge_words(std::move(runs), spare, words);
}

/// A sort orders items: key bits above, and the record's number below, so that ties keep their order.
/// These are items that are sorted by the bits they hold, and among which ties are still being looked for.
struct SortedItems {
  std::size_t next;
  std::size_t end;
  std::size_t depth;  // The word or byte of the key from which tied items may differ.
};

/// Calls `refine(first, end, depth)` for each stretch of tied items, until `pending` is empty. It may add
/// more. A list of pending work, unlike recursion, is safe for keys of any length.
template <class Refine>
void refine_ties(std::vector<SortedItems>& pending, std::uint64_t* const& items, std::uint64_t number_mask,
                 const Refine& refine) {
  while (!pending.empty()) {
    const SortedItems sorted = pending.back();
    std::size_t first = sorted.next;
    while (first + 1 < sorted.end && (items[first] ^ items[first + 1]) > number_mask) ++first;
    if (first + 1 >= sorted.end) {
      pending.pop_back();
      continue;
    }
    std::size_t end = first + 2;
    while (end < sorted.end && (items[first] ^ items[end]) <= number_mask) ++end;
    pending.back().next = end;
    if (end == sorted.end) pending.pop_back();
    refine(first, end, sorted.depth);
  }
}

}  // namespace vastsort
