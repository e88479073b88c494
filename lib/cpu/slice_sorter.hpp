// The stable sort of as many records as fit in one core's cache.
#pragma once

#include <span>
#include <vector>

#include "cpu/vector_sort.hpp"
#include "record/key_order.hpp"
#include "runtime/buffer.hpp"

namespace vastsort {

/// One thread's working memory, and the sort that runs in it.
class SliceSorter {
 public:
  static constexpr std::size_t bytes_per_record(std::size_t record_size) {
    return 2 * record_size + 2 * sizeof(Word);
  }

  /// For up to `capacity` records of up to `record_size` bytes.
  SliceSorter(std::size_t capacity, std::size_t record_size);

  /// Joins the pieces in result(). A lone piece stays where it is.
  ConstBytes join(std::span<const ConstBytes> pieces);

  /// Sorts the pieces, joined. A lone piece that is sorted already stays where it is. The result is never in
  /// spare() or numbers().
  ConstBytes sort(const KeyOrder& order, std::span<const ConstBytes> pieces);

  /// The same, for pieces that are each sorted.
  ConstBytes merge(const KeyOrder& order, std::span<const ConstBytes> pieces);

  /// If the records never rise, sorts them into result() by reversal. Otherwise returns nothing.
  ConstBytes reverse(const KeyOrder& order, ConstBytes records);

  // Free for other work between sorts. Each of the first two has room for one record more than the capacity.
  Bytes result() const { return result_; }
  Bytes spare() const { return spare_; }
  std::uint32_t* numbers() const { return reinterpret_cast<std::uint32_t*>(items_); }

 private:
  /// Items that are sorted by the bits they hold, and among which ties are still being looked for.
  struct Ties {
    std::size_t next;
    std::size_t end;
    std::size_t word;  // That may tell tied items apart.
  };

  ConstBytes order_pieces(const KeyOrder& order, std::span<const ConstBytes> pieces);
  template <class Unsigned>
  ConstBytes sort_bare(const KeyOrder& order, std::span<const ConstBytes> pieces, std::size_t count);
  template <class Unsigned>
  void merge_items();
  template <class RecordAt>
  void sort_records(const KeyOrder& order, std::span<const ConstBytes> pieces, std::size_t count,
                    RecordAt record_at);
  template <class RecordAt>
  void sort_items(const KeyOrder& order, std::span<const ConstBytes> pieces, std::size_t count,
                  RecordAt record_at);
  void sort_by_word(std::size_t first, std::size_t end, std::size_t word, std::size_t words, bool whole);

  Buffer memory_;
  Bytes result_;
  Bytes spare_;
  Word* items_;  // Key bits above, the record's number below: ties keep their order.
  Word* words_;
  unsigned number_bits_ = 0;
  std::vector<Ties> pending_;
  std::vector<std::size_t> run_lengths_;  // Of the pieces, while they are being merged; else empty.
  VectorSort sort_words_;
};

}  // namespace vastsort
