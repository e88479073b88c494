#include "cpu/key_sort.hpp"

#include <bit>
#include <numeric>

#include "cpu/column_sort.hpp"
#include "cpu/digit_sort.hpp"
#include "record/atom_loops.hpp"
#include "record/record_copy.hpp"
#include "record/word_loops.hpp"

namespace vastsort {
namespace {

class KeySort {
 public:
  KeySort(const KeyOrder& order, const SlicePieces& slice, Scratch& scratch)
      : order_(order),
        size_(order.record_size()),
        slice_(slice),
        scratch_(scratch),
        items_(scratch.items()),
        words_(scratch.words()),
        number_bits_(std::bit_width(slice.count)) {}

  Records run() {
    if (order_.is_bare()) {
      const Records sorted = size_ <= sizeof(std::uint32_t) ? sort_bare<std::uint32_t>() : sort_bare<Word>();
      if (!sorted.empty()) return sorted;
    }
    constexpr std::size_t too_wide_to_copy_twice = 48;
    const std::span<const Records> pieces = slice_.pieces;
    if (size_ < too_wide_to_copy_twice || pieces.size() == 1) {
      const Records joined = pieces.size() == 1 ? pieces[0] : gather_pieces(pieces, scratch_.second());
      return sort_records({&joined, 1},
                          [first = joined.data(), size = size_](std::size_t i) { return first + i * size; });
    }
    auto* places = reinterpret_cast<const std::byte**>(scratch_.reading_room().data());
    std::size_t listed = 0;
    for (const Records& piece : pieces) {
      for (std::size_t i = 0; i < piece.count(); ++i) places[listed++] = piece.data() + i * size_;
    }
    return sort_records(pieces, [places](std::size_t i) { return places[i]; });
  }

 private:
  /// Returns no records if they hold more than their keys tell, as a negative zero does.
  template <class Unsigned>
  Records sort_bare() {
    const std::size_t count = slice_.count;
    auto* spare = reinterpret_cast<Unsigned*>(words_);
    if (order_.is_its_word()) return {std::as_bytes(sort_own_words<Unsigned>()), size_};
    auto* codes = reinterpret_cast<Unsigned*>(items_);
    std::size_t encoded = 0;
    bool can_decode = true;
    for_each_piece(slice_.pieces, [&](const Records& piece) {
      can_decode = can_decode && encode_bare(order_, piece.data(), piece.count(), codes + encoded);
      encoded += piece.count();
    });
    if (!can_decode) return {};
    if (slice_.worth_merging) {
      codes = merge_words_of(slice_, codes, spare);
    } else {
      sort_words_(std::span(codes, count), scratch_.from_words_on());
    }
    const Bytes records = scratch_.first().append_unset(count, size_);
    decode_bare(order_, codes, count, records.data());
    return {records, size_};
  }

  /// For records that sort as themselves.
  template <class Unsigned>
  std::span<const Unsigned> sort_own_words() {
    const std::span to(reinterpret_cast<Unsigned*>(scratch_.first().append_unset(slice_.count, size_).data()),
                       slice_.count);
    if (slice_.worth_merging) {
      std::vector<std::span<const Unsigned>> runs;
      runs.reserve(slice_.pieces.size());
      for (const Records& piece : slice_.pieces) runs.push_back(words_of<Unsigned>(piece));
      return {merge_words(std::move(runs), to.data(), reinterpret_cast<Unsigned*>(words_)), to.size()};
    }
    if (sort_in_columns(slice_.pieces, to, scratch_.from_items_on())) return to;
    const ConstBytes gathered = gather_pieces(slice_.pieces, scratch_.first()).bytes();
    const std::span words(reinterpret_cast<Unsigned*>(RecordBuffer::editable(gathered).data()), slice_.count);
    sort_words_.sort_uneven(words, scratch_.from_items_on());
    return words;
  }

  template <class RecordAt>
  Records sort_records(std::span<const Records> pieces, RecordAt record_at) {
    const std::size_t count = slice_.count;
    const Word number_mask = (Word{1} << number_bits_) - 1;
    std::iota(items_, items_ + count, 0);
    pending_.push_back({0, count, 0});
    refine_ties(pending_, items_, number_mask, [&](std::size_t first, std::size_t end, std::size_t word) {
      // A long shared prefix is passed over here, before anything is packed or scanned for ties.
      const std::byte* model = record_at(items_[first] & number_mask);
      std::size_t same_until = order_.words() - 1;
      for (std::size_t i = first + 1; i < end && same_until > word; ++i) {
        same_until = order_.end_of_same_words(record_at(items_[i] & number_mask), model, word, same_until);
      }
      for (word = same_until;; ++word) {
        if (end - first == count) {
          load_all_words(pieces, word);
        } else {
          for (std::size_t i = first; i < end; ++i) {
            words_[i] = order_.word(record_at(items_[i] & number_mask), word);
          }
        }
        const auto differs = [&](Word other) { return other != words_[first]; };
        if (word + 1 == order_.words() || std::any_of(words_ + first, words_ + end, differs)) break;
      }
      sort_by_word(first, end, word);
    });

    RecordBuffer& result = scratch_.first();
    with_record_copy(size_, [=, to = result.append_unset(count, size_).data(), items = items_](auto copy) {
      constexpr std::size_t records_ahead = 12;
      for (std::size_t i = 0; i < count; ++i) {
        // Few copies of wide records are in flight at once, so they would wait for the cache in turn.
        if (copy.size > cache_line / 2 && i + records_ahead < count) {
          const std::byte* coming = record_at(items[i + records_ahead] & number_mask);
          __builtin_prefetch(coming);
          __builtin_prefetch(coming + std::min(copy.size, 2 * cache_line) / 2);
          __builtin_prefetch(coming + std::min(copy.size, 2 * cache_line) - 1);
        }
        copy(to + i * copy.size, record_at(items[i] & number_mask));
      }
    });
    return result.records();
  }

  /// While all records are tied none has moved, so their words can be made a vector at a time.
  void load_all_words(std::span<const Records> pieces, std::size_t word) const {
    Word* next = words_;
    for_each_piece(pieces, [&](const Records& piece) {
      order_.extract(word, piece.data(), piece.count(), next);
      next += piece.count();
    });
  }

  void sort_by_word(std::size_t first, std::size_t end, std::size_t word) {
    const unsigned dropped_bits = pack_items(words_ + first, end - first, number_bits_, items_ + first);
    const std::span items(items_ + first, items_ + end);
    if (items.size() == slice_.count && slice_.worth_merging) {
      if (merge_words_of(slice_, items_, words_) != items_) std::swap(items_, words_);
    } else if (!std::ranges::is_sorted(items)) {
      // After a merge, the items may lie where the words did.
      const Bytes spare = items_ == scratch_.items()
                              ? scratch_.from_words_on()
                              : std::as_writable_bytes(std::span(words_, slice_.count));
      sort_words_(items, spare);
    }
    const std::size_t next_word = dropped_bits > 0 ? word : word + 1;
    if (next_word < order_.words()) pending_.push_back({first, end, next_word});
  }

  const KeyOrder& order_;
  const std::size_t size_;
  const SlicePieces& slice_;
  Scratch& scratch_;
  Word* items_;
  Word* words_;
  const unsigned number_bits_;
  std::vector<SortedItems> pending_;
  DigitSort sort_words_;
};

}  // namespace

Records sort_by_keys(const KeyOrder& order, const SlicePieces& slice, Scratch& scratch) {
  return KeySort(order, slice, scratch).run();
}

}  // namespace vastsort
