// Where a record of a chunk lies, in one word.
#pragma once

#include <cassert>

#include "record/records.hpp"

namespace vastsort {

/// An address, a size and a flag, so that reaching a record takes one miss of the cache. Linux gives
/// addresses of more than 48 bits only to a program that asks for them.
class RecordPlace {
 public:
  /// The size from which a record is reached through a view of it.
  static constexpr std::size_t long_size = (1 << 15) - 1;

  RecordPlace() = default;

  static RecordPlace of_short(ConstBytes record) { return {record.data(), record.size()}; }

  /// The view must outlive the place.
  static RecordPlace of_long(const ConstBytes* view) { return {view, long_size}; }

  ConstBytes record() const {
    if (size() == long_size) [[unlikely]]
      return *static_cast<const ConstBytes*>(address());
    return {static_cast<const std::byte*>(address()), size()};
  }

  std::size_t weight() const { return record().size() + weight_of_offset; }

  /// Fetches the cache lines of two of the record's bytes: the one at `offset`, and the last.
  void prefetch(std::size_t offset) const {
    const auto* start = static_cast<const std::byte*>(address());
    __builtin_prefetch(start + offset);
    __builtin_prefetch(start + size() - 1);
  }

  /// Whether it is still open which comes first, this record or the one before it.
  bool is_tied() const { return (bits_ & 1) != 0; }
  RecordPlace with_tie(bool is_tied) const {
    RecordPlace place;
    place.bits_ = (bits_ & ~std::uint64_t{1}) | (is_tied ? 1 : 0);
    return place;
  }

 private:
  static constexpr unsigned address_shift = 16;

  RecordPlace(const void* address, std::size_t size)
      : bits_(reinterpret_cast<std::uintptr_t>(address) << address_shift | size << 1) {
    assert(size <= long_size && this->address() == address);
  }

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const void* address() const { return reinterpret_cast<const void*>(bits_ >> address_shift); }
  std::size_t size() const { return bits_ >> 1 & long_size; }

  std::uint64_t bits_ = 0;
};

/// Calls `use` with the number and the bytes of each record, which it has fetched early from `offset` on.
template <class Use>
void for_each_record(std::span<const RecordPlace> places, std::size_t offset, Use use) {
  constexpr std::size_t records_ahead = 16;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i + records_ahead < places.size()) places[i + records_ahead].prefetch(offset);
    use(i, places[i].record());
  }
}

/// Records that are tied with each other, or one that is tied with none.
struct Tie {
  std::size_t first = 0;
  std::size_t end = 0;
  std::uint64_t weight = 0;

  std::size_t count() const { return end - first; }
};

/// Calls `use` for each Tie that starts in [first, end), so that threads can share the places.
template <class Use>
void for_each_tie(std::span<const RecordPlace> places, std::size_t first, std::size_t end, Use use) {
  std::size_t at = first;
  while (at < end && places[at].is_tied()) ++at;
  while (at < end) {
    Tie tie{.first = at};
    do tie.weight += places[at++].weight();
    while (at < places.size() && places[at].is_tied());
    tie.end = at;
    use(tie);
  }
}

}  // namespace vastsort
