#include "cpu/string_sort.hpp"

#include "cpu/digit_sort.hpp"

namespace vastsort {
namespace {

class StringSort {
 public:
  enum class Ties { all_records, numbered_in_items };

  StringSort(const StringOrder& order, const SlicePieces& slice, Scratch& scratch, Ties ties)
      : slice_(slice),
        scratch_(scratch),
        records_(slice.pieces.size() == 1 ? slice.pieces[0] : gather_pieces(slice.pieces, scratch.second())),
        keys_(reinterpret_cast<KeyPlace*>(scratch.words())),
        items_(scratch.items()),
        number_mask_((std::uint64_t{1} << std::bit_width(slice.count)) - 1),
        bytes_per_round_(std::countl_zero(number_mask_) / 8),
        flip_(order.layout().descending ? ~number_mask_ : 0) {
    const StringLayout layout = order.layout();
    const Records records = records_;
    for (std::size_t i = 0; i < records.count(); ++i) {
      keys_[i] = {records.offsets()[i], static_cast<std::uint32_t>(layout.compared_size(records[i]))};
      items_[i] = ties == Ties::numbered_in_items ? items_[i] << 32 | i : i;
    }
  }

  Records run() {
    pending_.push_back({0, slice_.count, 0});
    refine_ties(pending_, items_, number_mask_, [&](std::size_t first, std::size_t end, std::size_t depth) {
      if (end - first == 2) return order_pair(items_[first], items_[first + 1], depth);
      refine(first, end, depth);
    });

    // The keys' places have served, so the numbers can take their memory.
    auto* numbers = reinterpret_cast<std::uint32_t*>(keys_);
    for (std::size_t i = 0; i < slice_.count; ++i) {
      numbers[i] = static_cast<std::uint32_t>(items_[i] & number_mask_);
    }
    RecordBuffer& result = scratch_.first();
    result.append_picked(records_, {numbers, slice_.count});
    return result.records();
  }

 private:
  struct KeyPlace {
    std::uint32_t offset;
    std::uint32_t size;
  };

  /// A key that has ended counts as followed by zeros, so `depth` may be past its end.
  ConstBytes key_from(std::uint64_t item, std::size_t depth) const {
    const KeyPlace key = keys_[item & number_mask_];
    const std::size_t skipped = std::min<std::size_t>(depth, key.size);
    return {records_.base() + key.offset + skipped, key.size - skipped};
  }

  std::size_t key_size(std::uint64_t item) const { return keys_[item & number_mask_].size; }

  void order_pair(std::uint64_t& first, std::uint64_t& second, std::size_t depth) const {
    depth = std::min({depth, key_size(first), key_size(second)});
    const int sign = compare_strings(key_from(first, depth), key_from(second, depth));
    if (flip_ == 0 ? sign > 0 : sign < 0) std::swap(first, second);
  }

  void refine(std::size_t first, std::size_t end, std::size_t depth) {
    const std::span items(items_ + first, items_ + end);
    const ConstBytes model = key_from(items[0], depth);
    std::size_t shared = model.size();
    std::size_t shortest = SIZE_MAX;
    std::size_t longest = 0;
    for (const std::uint64_t item : items) {
      const ConstBytes key = key_from(item, depth);
      shared = shared_prefix(model.data(), key.data(), std::min(shared, key.size()));
      shortest = std::min(shortest, key_size(item));
      longest = std::max(longest, key_size(item));
    }
    depth += shared;
    if (longest <= depth) {
      if (shortest < longest) sort_by_size(items, depth);
      return;
    }
    // Keys that have ended would stay tied with a run of zeros, and be sorted again all along it.
    if (shortest < depth) {
      sort_by_size(items, depth);
      return pending_.push_back({first, end, depth});
    }
    const std::uint64_t number_mask = number_mask_;
    const std::uint64_t flip = flip_;
    for (std::uint64_t& item : items) {
      const ConstBytes key = key_from(item, depth);
      item = ((load_ordered(key.data(), key.size()) & ~number_mask) ^ flip) | (item & number_mask);
    }
    sort_items(items);
    pending_.push_back({first, end, depth + bytes_per_round_});
  }

  /// For keys whose first `depth` bytes differ only in how many zeros they end in.
  void sort_by_size(std::span<std::uint64_t> items, std::size_t depth) {
    for (std::uint64_t& item : items)
      item = (std::min(key_size(item), depth) << 32 ^ flip_) | (item & number_mask_);
    sort_words_.sort_uneven(items, spare_items());
  }

  /// The bytes of text are seldom even enough to be worth trying in columns, which would need more room.
  Bytes spare_items() const { return scratch_.first().append_unset(slice_.count, sizeof *items_); }

  void sort_items(std::span<std::uint64_t> items) {
    if (items.size() < slice_.count || !slice_.worth_merging)
      return sort_words_.sort_uneven(items, spare_items());
    auto* const spare = reinterpret_cast<std::uint64_t*>(spare_items().data());
    if (merge_words_of(slice_, items_, spare) != items_) std::copy_n(spare, items.size(), items_);
  }

  const SlicePieces& slice_;
  Scratch& scratch_;
  const Records records_;
  KeyPlace* const keys_;
  std::uint64_t* const items_;
  const std::uint64_t number_mask_;
  const std::size_t bytes_per_round_;
  const std::uint64_t flip_;  // Of an item's key bits, for a descending order.
  std::vector<SortedItems> pending_;
  DigitSort sort_words_;
};

}  // namespace

Records sort_strings(const StringOrder& order, const SlicePieces& slice, Scratch& scratch) {
  return StringSort(order, slice, scratch, StringSort::Ties::all_records).run();
}

Records sort_tied_strings(const StringOrder& order, const Records& records, Scratch& scratch) {
  const SlicePieces slice{{&records, 1}, records.count(), false};
  return StringSort(order, slice, scratch, StringSort::Ties::numbered_in_items).run();
}

}  // namespace vastsort
