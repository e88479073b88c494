#include "ops/histogram/number_line.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

Key first_numeric_key(const Layout& layout) {
  for (const Key& key : layout.keys) {
    if (is_integer(key.type) || is_real(key.type) || key.type.kind == Kind::boolean ||
        key.type.kind == Kind::time) {
      return key;
    }
  }
  fail("--histogram needs an integer or float key; name one with --type or -k");
}

double integer_value(Type type, Uint128 bits) {
  return is_signed(type) ? static_cast<double>(static_cast<Int128>(bits)) : static_cast<double>(bits);
}

/// numpy.linspace(low, high, bins + 1)[i], rounded at the same steps.
double spaced_edge(Range range, double i, double bins) {
  const double width = range.high - range.low;
  if (std::isinf(width)) return 2 * spaced_edge({range.low / 2, range.high / 2}, i, bins);
  const double step = width / bins;
  const double distance = step == 0 ? i / bins * width : i * step;
  return std::min(distance + range.low, range.high);
}

}  // namespace

NumberLine::NumberLine(const Layout& layout)
    : record_size_(layout.record_size),
      key_(first_numeric_key(layout)),
      type_(key_.type.size > 8 ? Type{Kind::floating, 8} : key_.type),
      order_(type_.size, std::array{Key{0, type_}}) {
  const KeyAtom atom = order_.atoms()[0];
  highest_finite_ = atom_mask(atom) - (type_.kind == Kind::time ? 1 : 0);
  if (!is_real(type_)) return;
  lowest_finite_ = atom_sign(atom) - atom_infinity(atom) + 1;
  highest_finite_ = atom_sign(atom) + atom_infinity(atom) - 1;
}

void NumberLine::keep_numbers(std::byte* records, std::size_t count) const {
  if (record_size_ == type_.size) return;
  const std::byte* keys = records + key_.offset;
  const std::size_t stride = record_size_;
  if (key_.type.size > 8) {
    for (std::size_t i = 0; i < count; ++i) {
      const double number = integer_value(key_.type, load_bits(key_.type, keys + i * stride));
      std::memcpy(records + i * sizeof number, &number, sizeof number);
    }
    return;
  }
  with_size(type_.size, [&](auto size) {
    for (std::size_t i = 0; i < count; ++i) std::memmove(records + i * size, keys + i * stride, size);
  });
}

double NumberLine::value(Word word) const {
  const KeyBits stored = decode_atom(order_.atoms()[0], word);
  std::array<std::byte, sizeof(Uint128)> bytes{};
  std::memcpy(bytes.data(), &stored, sizeof stored);
  const Uint128 bits = load_bits(type_, bytes.data());
  return is_real(type_) ? real_value(type_, static_cast<std::uint64_t>(bits)) : integer_value(type_, bits);
}

std::vector<double> NumberLine::edges(Range range, std::size_t bins) const {
  if (range.low == range.high) range = {range.low - 0.5, range.high + 0.5};
  std::vector<double> edges(bins + 1, range.high);
  for (std::size_t i = 0; i < bins; ++i) {
    edges[i] = spaced_edge(range, static_cast<double>(i), static_cast<double>(bins));
  }
  if (is_single_precision()) {
    for (double& edge : edges) edge = static_cast<float>(std::clamp<double>(edge, -FLT_MAX, FLT_MAX));
  }
  return edges;
}

std::vector<Word> NumberLine::boundaries(const std::vector<double>& edges) const {
  std::vector<Word> starts{lowest_finite_};
  for (std::size_t i = 0; i < edges.size(); ++i) {
    // The last bin holds its upper edge too.
    const double least = i + 1 < edges.size() ? edges[i] : std::nextafter(edges[i], HUGE_VAL);
    if (value(highest_finite_) < least) break;
    Word low = starts.back();
    for (Word high = highest_finite_; low < high;) {
      const Word middle = low + (high - low) / 2;
      if (value(middle) < least) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    starts.push_back(low);
  }
  if (is_real(type_) || type_.kind == Kind::time) {
    starts.resize(edges.size() + 2, highest_finite_ + 1);
    starts.push_back(highest_finite_ + (is_real(type_) ? 2 : 1));
  }
  return starts;
}

}  // namespace vastsort
