// What merging, grouping and checking need to know of an order, whatever the records are.
#pragma once

#include "record/records.hpp"

namespace vastsort {

/// Either a KeyOrder, for records of one size, or a StringOrder.
class RecordOrder {
 public:
  virtual ~RecordOrder() = default;

  /// That of the records: zero for a StringOrder.
  virtual std::size_t stride() const = 0;

  /// No record weighs less.
  virtual std::size_t least_weight() const = 0;

  /// Negative, zero or positive, as memcmp.
  virtual int compare(ConstBytes left, ConstBytes right) const = 0;

  /// The first record that is less than the one before it, or equal if `strict`; otherwise their count.
  virtual std::size_t first_disorder(const Records& records, bool strict = false) const = 0;

  /// Writes the number of each sorted record whose key differs from the one before it, and returns how many
  /// there are. There must be a record, and room for a number for each.
  virtual std::size_t find_group_starts(const Records& sorted, std::uint32_t* starts) const = 0;

  /// Writes the numbers of the records below `bound`, or with `ties` not above it. Returns how many.
  /// `bound` must be one of some Records.
  virtual std::size_t find_below(const Records& records, ConstBytes bound, bool ties,
                                 std::uint32_t* numbers) const = 0;
};

}  // namespace vastsort
