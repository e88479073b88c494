// A sum of floats that is rounded only once, so that it is the same in whatever order it is made.
#pragma once

#include <array>
#include <optional>

#include "record/layout.hpp"

namespace vastsort {

/// It counts in units of the type's least positive value, of which every finite value is a whole number.
class ExactSum {
 public:
  explicit ExactSum(Type type);

  void clear();

  /// Adds the float with these bits. At most 2^30 may be added between two calls of any other function.
  void add(std::uint64_t bits);

  /// Adds the terms of a sum that come after this one's.
  void add(const ExactSum& later);

  /// The bits of the nearest float, with ties to even; an infinity if it is too large. The first NaN among
  /// the terms is kept. There must be a term.
  std::uint64_t rounded() const;

 private:
  /// A digit has room to spare, so that carries can wait.
  static constexpr unsigned digit_bits = 32;

  /// A double spans 2098 bits, and 2^64 of them 64 more.
  using Digits = std::array<std::int64_t, (2098 + 64) / digit_bits + 3>;

  /// Leaves all digits but the highest from 0 to below 2^digit_bits. That one has the sign.
  static void carry(Digits& digits, unsigned first, unsigned end);

  std::uint64_t rounded_finite() const;

  unsigned fraction_bits_;
  std::uint64_t sign_bit_;
  std::uint64_t infinity_;

  Digits digits_{};
  unsigned first_ = std::tuple_size_v<Digits>;  // Only the digits from here up to end_ are in use.
  unsigned end_ = 0;
  std::uint64_t common_bits_ = UINT64_MAX;  // A zero sum is negative only if all its terms are.
  bool has_positive_infinity_ = false;
  bool has_negative_infinity_ = false;
  std::optional<std::uint64_t> first_nan_;
};

}  // namespace vastsort
