#include "record/exact_sum.hpp"

#include <bit>
#include <cassert>
#include <limits>

#include "record/value.hpp"

namespace vastsort {
namespace {

unsigned fraction_bits_of(Type type) {
  constexpr unsigned of_bfloat = 7;
  constexpr unsigned of_half = 10;
  if (type.size == sizeof(double)) return std::numeric_limits<double>::digits - 1;
  if (type.size == sizeof(float)) return std::numeric_limits<float>::digits - 1;
  return type.kind == Kind::bfloat ? of_bfloat : of_half;
}

}  // namespace

ExactSum::ExactSum(Type type)
    : fraction_bits_(fraction_bits_of(type)),
      sign_bit_(std::uint64_t{1} << (8 * type.size - 1)),
      infinity_(sign_bit_ - (std::uint64_t{1} << fraction_bits_)) {
  assert(is_real(type));
}

void ExactSum::clear() {
  for (unsigned i = first_; i < end_; ++i) digits_[i] = 0;
  first_ = digits_.size();
  end_ = 0;
  common_bits_ = UINT64_MAX;
  has_positive_infinity_ = has_negative_infinity_ = false;
  first_nan_.reset();
}

void ExactSum::add(std::uint64_t bits) {
  const std::uint64_t magnitude = bits & ~sign_bit_;
  const bool is_negative = magnitude != bits;
  common_bits_ &= bits;
  if (magnitude == 0) return;
  if (magnitude >= infinity_) {
    if (magnitude > infinity_ && !first_nan_) first_nan_ = bits;
    (is_negative ? has_negative_infinity_ : has_positive_infinity_) = true;
    return;
  }
  const std::uint64_t scale = std::max<std::uint64_t>(magnitude >> fraction_bits_, 1) - 1;
  Uint128 units = Uint128{magnitude - (scale << fraction_bits_)} << scale % digit_bits;
  constexpr unsigned digits_of_a_term = 3;
  const unsigned first = scale / digit_bits;
  const std::int64_t sign = is_negative ? -1 : 1;
  for (unsigned i = 0; i < digits_of_a_term; ++i, units >>= digit_bits) {
    digits_[first + i] += sign * static_cast<std::uint32_t>(units);
  }
  first_ = std::min(first_, first);
  // Two more digits take the carries of any number of terms.
  end_ = std::max(end_, first + digits_of_a_term + 2);
}

void ExactSum::add(const ExactSum& later) {
  for (unsigned i = later.first_; i < later.end_; ++i) digits_[i] += later.digits_[i];
  first_ = std::min(first_, later.first_);
  end_ = std::max(end_, later.end_);
  carry(digits_, first_, end_);
  common_bits_ &= later.common_bits_;
  has_positive_infinity_ |= later.has_positive_infinity_;
  has_negative_infinity_ |= later.has_negative_infinity_;
  if (!first_nan_) first_nan_ = later.first_nan_;
}

void ExactSum::carry(Digits& digits, unsigned first, unsigned end) {
  for (unsigned i = first; i + 1 < end; ++i) {
    digits[i + 1] += digits[i] >> digit_bits;
    digits[i] = static_cast<std::uint32_t>(digits[i]);
  }
}

std::uint64_t ExactSum::rounded() const {
  if (first_nan_) return *first_nan_;
  const std::uint64_t quiet_bit = std::uint64_t{1} << (fraction_bits_ - 1);
  if (has_positive_infinity_) return infinity_ | (has_negative_infinity_ ? quiet_bit : 0);
  if (has_negative_infinity_) return sign_bit_ | infinity_;
  return end_ == 0 ? common_bits_ & sign_bit_ : rounded_finite();
}

std::uint64_t ExactSum::rounded_finite() const {
  Digits digits;
  std::copy(digits_.begin() + first_, digits_.begin() + end_, digits.begin() + first_);
  carry(digits, first_, end_);
  const bool is_negative = digits[end_ - 1] < 0;
  if (is_negative) {
    for (unsigned i = first_; i < end_; ++i) digits[i] = -digits[i];
    carry(digits, first_, end_);
  }
  unsigned next = end_;
  while (next > first_ && digits[next - 1] == 0) --next;
  if (next == first_) return 0;

  // Three digits hold all of the result and the bit after it. Lower ones only break a tie.
  Uint128 leading = 0;
  const unsigned width =
      (next - 1) * digit_bits + std::bit_width(static_cast<std::uint32_t>(digits[next - 1]));
  for (unsigned taken = 0; taken < 3 && next > 0; ++taken) {
    --next;
    leading = leading << digit_bits | (next >= first_ ? digits[next] : 0);
  }
  bool has_rest = false;
  for (unsigned i = first_; i < next; ++i) has_rest |= digits[i] != 0;

  const std::uint64_t scale = std::max(width, fraction_bits_ + 1) - (fraction_bits_ + 1);
  const unsigned dropped_bits = scale - std::uint64_t{next} * digit_bits;
  auto significand = static_cast<std::uint64_t>(leading >> dropped_bits);
  const Uint128 unit = Uint128{1} << dropped_bits;
  const Uint128 twice_dropped = 2 * (leading & (unit - 1));
  if (twice_dropped > unit || (twice_dropped == unit && (has_rest || significand % 2 != 0))) ++significand;
  // The significand's leading bit, and any carry out of it, add to the exponent.
  return std::min((scale << fraction_bits_) + significand, infinity_) | (is_negative ? sign_bit_ : 0);
}

}  // namespace vastsort
