// Seeded random layouts and records.
#pragma once

#include <random>
#include <utility>

#include "engine/oracle.hpp"
#include "runtime/bytes.hpp"
#include "vastsort/vastsort.hpp"

using vastsort::mib;

/// Uses only the generator's raw output, which is the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}
  std::uint64_t any() { return bits_(); }
  std::uint64_t below(std::uint64_t end) { return any() % end; }
  bool one_in(std::uint64_t tries) { return below(tries) == 0; }

  /// From 1 to `most`, each order of magnitude as likely as the next.
  std::uint64_t scale(std::uint64_t most) {
    const double share = double(below(1 << 20)) / (1 << 20);
    return std::min(most, static_cast<std::uint64_t>(std::pow(double(most) + 1, share)));
  }

  template <class Item>
  Item among(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }

  void shuffle(std::vector<std::uint64_t>& numbers, std::size_t first, std::size_t end) {
    for (; first + 1 < end; ++first) std::swap(numbers[first], numbers[first + below(end - first)]);
  }

 private:
  std::mt19937_64 bits_;
};

inline std::string type_name(const oracle::Value& value) {
  if (value.sort == oracle::Sort::bytes) return "bytes" + std::to_string(value.size);
  const std::array prefixes{"u", "i", "f", "bf"};
  if (value.size == 1) return value.sort == oracle::Sort::natural ? "uint8" : "int8";
  return prefixes[int(value.sort)] + std::to_string(8 * value.size) + (value.big_endian ? "be" : "");
}

inline oracle::Value draw_type(Dice& dice, std::size_t room, bool integer = false) {
  using oracle::Sort;
  while (true) {
    oracle::Value value{.sort = Sort(dice.below(integer ? 2 : 5)), .big_endian = dice.one_in(3)};
    value.size = dice.among<std::size_t>({1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 8, 16});
    if (value.sort == Sort::real) value.size = dice.among<std::size_t>({2, 4, 8});
    if (value.sort == Sort::brain_real) value.size = 2;
    if (value.sort == Sort::bytes) value.size = dice.one_in(4) ? room : dice.scale(room);
    value.big_endian |= value.sort == Sort::bytes;
    if (value.size <= room) return value;
  }
}

/// Returns an empty table, and describes it in `options`.
inline oracle::Table draw_layout(Dice& dice, vastsort::Options& options, bool may_sum) {
  oracle::Table table;
  const auto place = [](const oracle::Value& v) { return std::to_string(v.offset) + ':' + type_name(v); };
  if (dice.one_in(4)) {
    table.keys = {draw_type(dice, 24)};
    table.width = table.keys[0].size;
    options.type = type_name(table.keys[0]);
  } else {
    constexpr std::size_t widest = mib;
    const std::size_t room = dice.one_in(30)
                                 ? widest - dice.among({0, 0, 1, 77'777})
                                 : dice.scale(dice.among<std::size_t>({16, 16, 200, 200, 70'000}));
    table.width = room;
    const bool packed = dice.one_in(3);
    for (std::size_t left = dice.one_in(10) ? dice.among({0, 64}) : dice.scale(5), end = 0; left > 0;
         --left) {
      if (packed && end == room) break;
      oracle::Value& key = table.keys.emplace_back(draw_type(dice, packed ? room - end : room));
      key.offset = packed ? std::exchange(end, end + key.size) : dice.below(room - key.size + 1);
      key.descending = dice.one_in(3);
      options.keys.push_back(place(key) + (key.descending ? ":desc" : ""));
    }
    if (table.keys.empty()) table.keys = {{.size = room, .big_endian = true}};
    while (may_sum && table.width + 16 <= widest && dice.one_in(table.sums.empty() ? 4 : 3)) {
      oracle::Value& sum = table.sums.emplace_back(draw_type(dice, 16, true));
      sum.offset = std::exchange(table.width, table.width + sum.size);
      options.sums.push_back(place(sum));
    }
    options.record_size = table.width;
  }
  options.reverse = dice.one_in(3);
  for (oracle::Value& key : table.keys) key.descending = key.descending != options.reverse;
  return table;
}

inline std::uint64_t scrambled(std::uint64_t number) {
  for (int round = 0; round < 2; ++round) number = (number ^ number >> 31) * 0xD6E8FEB86659FD93 + 1;
  return number ^ number >> 32;
}

enum class Style { random, narrow, constant, shared_prefix, one_odd_byte, extreme, mostly_random, styles };

/// The same `id` gives the same value.
inline void write_value(const oracle::Value& value, Style style, std::uint64_t id, char* record) {
  if (style == Style::mostly_random) style = scrambled(id + 1) % 50 == 0 ? Style::extreme : Style::random;
  std::uint64_t noise = scrambled(id);
  const auto digit = [&](std::size_t number) -> char& { return record[value.place(number)]; };
  if (style == Style::random) {
    for (std::size_t i = 0; i < value.size; ++i) {
      if (i % 8 == 0) noise = scrambled(noise);
      digit(i) = static_cast<char>(noise >> i % 8 * 8);
    }
  } else if (style == Style::extreme) {
    // Both zeros and infinities, NaNs and subnormals of every float type, and the ends of every integer.
    const std::array tops{0x00, 0x80, 0x7F, 0xFF, 0x7C, 0xFC};
    const std::array seconds{0x00, 0xFF, 0x80, 0xF0, 0xF8, 0xC0};
    std::memset(record + value.offset, noise % 3 == 0 ? 0xFF : 0, value.size);
    if ((noise >> 8) % 4 == 0) digit(0) ^= 1;
    if (value.size > 1 && (noise >> 16) % 2 == 0) digit(value.size - 2) = char(seconds[(noise >> 24) % 6]);
    digit(value.size - 1) = char(tops[(noise >> 40) % 6]);
  } else {
    std::memset(record + value.offset, style == Style::narrow ? 0 : 'p', value.size);
    if (style == Style::one_odd_byte) digit((noise >> 8) % value.size) = static_cast<char>(noise);
    const std::size_t varying = style == Style::narrow ? 1 : style == Style::shared_prefix ? 3 : 0;
    for (std::size_t i = 0; i < std::min(varying, value.size); ++i) digit(i) = char(noise >> 8 * i);
  }
}

inline void draw_sums(Dice& dice, oracle::Table& table) {
  for (const oracle::Value& sum : table.sums) {
    // Mostly too small to overflow; else any number, of which pairs cancel out in a signed field.
    const bool large = dice.one_in(4);
    const std::size_t rarity = sum.size > 2 ? 1 : table.rows() / 100 + 1;
    __int128_t number = 0;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (large) {
        number = row % 2 == 1 ? ~number : __int128_t(__uint128_t(dice.any()) << 64 | dice.any());
      } else {
        number = dice.one_in(rarity) ? int(dice.below(3)) - (sum.sort == oracle::Sort::integer ? 1 : 0) : 0;
      }
      char* record = &table.bytes[row * table.width];
      for (std::size_t i = 0; i < sum.size; ++i) record[sum.place(i)] = static_cast<char>(number >> 8 * i);
    }
  }
}

/// Leaves half of all tables as they are, and puts some kind of order into the others.
inline std::string arrange(Dice& dice, oracle::Table& table) {
  const std::size_t rows = table.rows();
  if (rows == 0 || dice.one_in(2)) return "shuffled";
  std::vector<std::uint64_t> order = table.sorted_order();
  std::string how = dice.among({"sorted", "reversed", "nearly sorted", "drifting", "sawtooth", "rotated"});
  if (how == "reversed" || (how != "sorted" && dice.one_in(3))) std::ranges::reverse(order);
  if (how == "rotated") std::rotate(order.begin(), order.begin() + dice.below(rows), order.end());
  for (std::size_t swaps = how == "nearly sorted" ? dice.scale(rows / 20 + 1) : 0; swaps > 0; --swaps) {
    const std::size_t one = dice.below(rows);
    std::swap(order[one], order[dice.below(rows)]);
  }
  for (std::size_t at = 0, step = rows / dice.scale(50) + 1; how == "drifting" && at < rows; at += step) {
    dice.shuffle(order, at, std::min(at + step, rows));
  }
  if (how == "sawtooth") {
    std::ranges::stable_sort(order, {}, [teeth = 1 + dice.scale(60)](auto row) { return row % teeth; });
  }
  table.bytes = table.picked(order);
  return how;
}

/// Fills the table. Returns a description.
inline std::string draw_records(Dice& dice, oracle::Table& table, std::size_t rows) {
  table.bytes.resize(rows * table.width + 8);
  for (std::size_t at = 0; at < rows * table.width; at += 8) {
    const std::uint64_t noise = dice.any();
    std::memcpy(&table.bytes[at], &noise, 8);
  }
  table.bytes.resize(rows * table.width);

  std::string description;
  const std::uint64_t salt = dice.any();
  // The most significant key goes last, and so wins where keys overlap.
  for (std::size_t key = std::min<std::size_t>(table.keys.size(), 6); key-- > 0;) {
    const std::string spread = dice.among({"uniform", "uniform", "few", "equal", "zipf", "one frequent"});
    const auto style = dice.one_in(3) ? Style::random : Style(dice.below(int(Style::styles)));
    const std::uint64_t values = spread == "equal" ? 1 : spread == "few" ? dice.scale(rows + 1) : UINT64_MAX;
    const bool zipf = spread == "zipf";
    const bool frequent = spread == "one frequent";
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint64_t id = zipf ? dice.scale(rows) : frequent && !dice.one_in(5) ? 0 : dice.below(values);
      write_value(table.keys[key], style, id + salt, &table.bytes[row * table.width]);
    }
    description.insert(0, spread + " in style " + std::to_string(int(style)) + ", ");
  }
  draw_sums(dice, table);
  return description + arrange(dice, table);
}
