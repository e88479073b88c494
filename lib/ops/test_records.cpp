#include "ops/test_records.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "record/value.hpp"

namespace vastsort {
namespace {

using Column = TestRecords::Column;

constexpr unsigned few_keys = 16;
constexpr unsigned one_stray_in = 100;  // Of nearly sorted records.

/// SplitMix64, which can jump to any place in its sequence and repeats no number.
class Random {
 public:
  explicit Random(std::uint64_t seed) : start_(mix(seed)) {}
  std::uint64_t operator[](std::uint64_t place) const {
    return mix(start_ + (place + 1) * 0x9E3779B97F4A7C15);
  }

  /// A sequence unrelated to this one.
  Random branch(std::uint64_t number) const { return Random(~start_ + number); }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  std::uint64_t start_;
};

/// The sequence's bytes from `offset` on.
void fill_bytes(Random random, std::uint64_t offset, Bytes bytes) {
  std::size_t at = 0;
  const auto fill_until = [&](std::size_t end) {
    for (; at < end; ++at)
      bytes[at] = static_cast<std::byte>(random[(offset + at) / 8] >> (offset + at) % 8 * 8);
  };
  fill_until(std::min<std::size_t>(-offset % 8, bytes.size()));
  for (std::uint64_t place = (offset + at) / 8; at + 8 <= bytes.size(); at += 8, ++place) {
    const std::uint64_t word = random[place];
    std::memcpy(&bytes[at], &word, 8);
  }
  fill_until(bytes.size());
}

Column column_of(std::uint32_t offset, Type type, bool descending) {
  if (type.kind == Kind::bytes || type.kind == Kind::characters)
    type = {Kind::unsigned_integer, type.size, true};
  const std::uint32_t head = std::min(type.size, 8U);
  const std::uint32_t tail = type.size - head;
  return {type.big_endian ? offset : offset + tail,
          {type.kind, head, type.big_endian},
          descending,
          {type.big_endian ? offset + head : offset, tail}};
}

/// How many bits of a fraction the type tells apart.
unsigned precision(Type type) {
  if (!is_real(type)) return 8 * type.size;
  return type.kind == Kind::bfloat ? 8 : type.size == 2 ? 11 : type.size == 4 ? 24 : 53;
}

/// The value that lies fraction / 2^64 of the way through the type's range; for floats, through [0, 1).
[[gnu::always_inline]] inline std::uint64_t value_at(Type type, std::uint64_t fraction) {
  const unsigned dropped = 64 - precision(type);
  if (is_real(type)) {
    return real_bits(
        type, static_cast<double>(static_cast<std::int64_t>(fraction >> dropped << (dropped - 1))) * 0x1p-63);
  }
  return (is_signed(type) ? fraction ^ std::uint64_t{1} << 63 : fraction) >> dropped;
}

/// The point above which this share of the standard normal distribution lies. Newton's method on the
/// logarithm.
double normal_quantile(double share) {
  double x = std::sqrt(-2 * std::log(2 * share));
  for (int step = 0; step < 5; ++step) {
    const double above = std::erfc(x / std::numbers::sqrt2) / 2;
    const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    x += std::log(above / share) * above / density;
  }
  return x;
}

/// Interpolates between quantiles, except far out, where the curve bends too much.
double standard_normal(std::uint64_t bits) {
  constexpr int cells = 2048;
  constexpr int exact_cells = 2;
  static const auto quantiles = [] {
    std::array<double, cells + 1> table{};
    for (int i = exact_cells; i < cells; ++i) table[i] = normal_quantile(0.5 * i / cells);
    return table;
  }();
  const double place = (static_cast<double>(static_cast<std::int64_t>(bits >> 12)) + 0.5) * 0x1p-52 * cells;
  const int cell = static_cast<int>(place);
  const double magnitude = cell < exact_cells
                               ? normal_quantile(0.5 * place / cells)
                               : quantiles[cell] + (place - cell) * (quantiles[cell + 1] - quantiles[cell]);
  return std::copysign(magnitude, std::bit_cast<double>(bits << 63));
}

/// Integers centre on the middle of their range, which is 16 standard deviations wide.
std::uint64_t normal_value(Type type, std::uint64_t bits) {
  const double value = standard_normal(bits);
  if (is_real(type)) return real_bits(type, value);
  const auto from_middle = static_cast<std::int64_t>(std::clamp(value, -7.9, 7.9) * 0x1p60);
  return value_at(type, static_cast<std::uint64_t>(from_middle) ^ std::uint64_t{1} << 63);
}

/// Rank k comes with a probability of k^-0.25 - (k + 1)^-0.25, which falls as k^-1.25.
std::uint64_t zipf_rank(std::uint64_t bits) {
  const double uniform = static_cast<double>(static_cast<std::int64_t>(bits >> 11) + 1) * 0x1p-53;
  const double rank = 1 / (uniform * uniform * (uniform * uniform));
  return rank < 0x1p62 ? static_cast<std::int64_t>(rank) : bits;
}

/// Stores value(i) in the column of record i.
template <class Value>
void fill_column(Column column, std::size_t record_size, std::uint64_t first, Bytes records,
                 const Value& value) {
  for (std::size_t at = column.offset; at < records.size(); at += record_size) {
    store_bits(column.type, value(first++), records.data() + at);
  }
}

bool any_overlap(std::vector<Key> keys) {
  std::ranges::sort(keys, {}, &Key::offset);
  return std::ranges::adjacent_find(keys, [](const Key& a, const Key& b) { return a.end() > b.offset; }) !=
         keys.end();
}

/// Each element of an array is drawn as a value of its own.
template <class Value>
std::vector<Value> single_values(const std::vector<Value>& values) {
  std::vector<Value> singles;
  for (Value value : values) {
    for (auto left = std::exchange(value.count, 1); left > 0; --left, value.offset += value.type.size)
      singles.push_back(value);
  }
  return singles;
}

}  // namespace

TestRecords::TestRecords(const Layout& given, const GenerateRequest& request)
    : record_size_(given.record_size), request_(request) {
  const Layout layout{record_size_, single_values(given.fields), single_values(given.keys)};
  std::vector<bool> used(record_size_);
  std::vector<bool> starts_real(record_size_);
  const auto note = [&](const auto& value) {
    std::fill(used.begin() + value.offset, used.begin() + value.end(), true);
    if (!is_real(value.type) || starts_real[value.offset]) return;
    starts_real[value.offset] = true;
    reals_.push_back(column_of(value.offset, value.type, false));
  };
  std::ranges::for_each(layout.fields, note);
  std::ranges::for_each(layout.keys, note);
  for (std::uint32_t at = 0; at < record_size_; ++at) {
    if (used[at]) continue;
    if (at == 0 || used[at - 1]) zeros_.push_back({at, 0});
    ++zeros_.back().size;
  }
  // Keys that share bytes cannot rise independently, so only the first does.
  const bool first_key_only = request.distribution >= Distribution::sorted && any_overlap(layout.keys);
  for (const Key& key : layout.keys) {
    if (first_key_only && !keys_.empty()) {
      zeros_.push_back({key.offset, key.type.size});
    } else {
      keys_.push_back(column_of(key.offset, key.type, key.descending));
    }
  }
}

void TestRecords::fill(std::uint64_t first, Bytes records) const {
  const Random random(request_.seed);
  fill_bytes(random, first * record_size_, records);
  for (const Column& real : reals_) {
    const Random own = random.branch(real.offset);
    fill_column(real, record_size_, first, records,
                [&](std::uint64_t i) { return value_at(real.type, own[i]); });
  }
  for (const Gap gap : zeros_) {
    for (std::size_t at = gap.offset; at < records.size(); at += record_size_)
      std::memset(&records[at], 0, gap.size);
  }
  switch (request_.distribution) {
    case Distribution::uniform:
      return;
    case Distribution::normal:
      for (const Column& key : keys_) {
        const Random own = random.branch(key.offset);
        fill_column(key, record_size_, first, records,
                    [&](std::uint64_t i) { return normal_value(key.type, own[i]); });
      }
      return;
    case Distribution::zipf:
    case Distribution::few:
    case Distribution::equal:
      return fill_from_few(first, records);
    default:
      return fill_in_order(first, records);
  }
}

/// Each record draws a rank, and all of its keys follow from that.
void TestRecords::fill_from_few(std::uint64_t first, Bytes records) const {
  const Random random(request_.seed);
  const Random draws = random.branch(max_record_size);
  const bool zipf = request_.distribution == Distribution::zipf;
  const std::uint64_t mask = request_.distribution == Distribution::few ? few_keys - 1 : 0;
  const auto rank = [&](std::uint64_t i) { return zipf ? zipf_rank(draws[i]) : draws[i] & mask; };
  for (const Column& key : keys_) {
    const Random own = random.branch(key.offset);
    const bool shows_rank = zipf && &key == keys_.data();
    const std::uint64_t largest =
        ~std::uint64_t{0} >> (64 - precision(key.type) + (is_signed(key.type) ? 1 : 0));
    fill_column(key, record_size_, first, records, [&](std::uint64_t i) {
      const std::uint64_t drawn = rank(i);
      // The rank leads, so that few keys stay distinct in a narrow type.
      if (!shows_rank) return value_at(key.type, drawn << 60 | own[drawn] >> 4);
      return is_real(key.type) ? real_bits(key.type, static_cast<double>(drawn & largest)) : drawn & largest;
    });
    for (std::size_t i = 0; key.tail.size > 0 && i * record_size_ < records.size(); ++i) {
      fill_bytes(own.branch(rank(first + i)), 0,
                 records.subspan(i * record_size_ + key.tail.offset, key.tail.size));
    }
  }
}

/// Each record gets a distinct 64-bit position, whose bits the keys share out. Keys beyond those stay random.
void TestRecords::fill_in_order(std::uint64_t first, Bytes records) const {
  const Random random = Random(request_.seed).branch(max_record_size);
  const std::uint64_t step = UINT64_MAX / std::max<std::uint64_t>(request_.records, 1);
  const bool has_strays = request_.distribution == Distribution::nearly_sorted;
  const auto position = [&](std::uint64_t i) {
    const std::uint64_t bits = random[i];
    if (has_strays && bits % one_stray_in == 0) return bits;
    return i * step + static_cast<std::uint64_t>(Uint128{bits} * step >> 64);
  };
  unsigned taken = 0;
  for (const Column& key : keys_) {
    if (taken >= 64) break;
    const bool falls = key.descending != (request_.distribution == Distribution::reversed);
    const std::uint64_t flip = falls ? UINT64_MAX : 0;
    fill_column(key, record_size_, first, records,
                [&](std::uint64_t i) { return value_at(key.type, position(i) << taken ^ flip); });
    taken += precision(key.type);
  }
}

}  // namespace vastsort
