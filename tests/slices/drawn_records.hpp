// Seeded records of every kind, each beside a plain string that has its order.
#pragma once

#include <algorithm>
#include <memory>
#include <random>

#include "record/key_order.hpp"
#include "record/scratch.hpp"
#include "record/string_order.hpp"
#include "support/catch.hpp"
#include "support/record_strings.hpp"

class DrawnRecords {
 public:
  /// So many seeds in a row give each form with each spread of keys, in both directions.
  static constexpr unsigned all_kinds = 2 * 9 * 7;

  struct Item {
    std::string key;
    std::string record;
  };
  using Items = std::vector<Item>;

  /// With `has_heavy_record`, one record with offsets is far longer than all others.
  DrawnRecords(unsigned seed, bool has_heavy_record);

  const vastsort::RecordOrder& order() const { return *order_; }
  const Items& items() const { return items_; }
  bool has_nested_prefixes() const { return spread_ == Spread::nested_prefixes; }
  std::size_t below(std::size_t bound) { return random_() % bound; }

  bool precedes(const Item& left, const Item& right) const {
    return descending_ ? right.key < left.key : left.key < right.key;
  }

  Items sorted(Items items) const;
  static Strings records_of(const Items& items);

  /// The result lasts as long as this does.
  vastsort::Records hold(const Items& items);

  /// All the items, in order, in up to `most` pieces of any length but zero.
  vastsort::Pieces cut(std::size_t most, bool sorts_each);

  /// One that is just large enough for so much weight.
  vastsort::Scratch scratch_for(std::size_t weight) const {
    return {vastsort::divide_up(weight, order_->least_weight()), *order_};
  }

 private:
  enum class Form {
    bare_u32,
    bare_u64,
    i16_first,
    u64_last,
    long_bytes,
    line,
    keyed,
    keyed_then_row,
    counted
  };
  enum class Spread { any_bytes, edge_bytes, shared_prefix, nested_prefixes, duplicates, rising, falling };

  void make_order();
  std::string draw_key(std::size_t size);
  Item item_with(std::string key, std::uint32_t number) const;

  std::mt19937_64 random_;
  bool descending_;
  Form form_;
  Spread spread_;
  std::size_t key_size_ = 0;  // Zero if it varies.
  std::unique_ptr<vastsort::RecordOrder> order_;
  Items items_;
  std::vector<HeldRecords> held_;
};

template <class Test>
void for_each_kind_of_records(bool has_heavy_record, const Test& test) {
  for (unsigned seed = 0; seed < 2 * DrawnRecords::all_kinds; ++seed) {
    CAPTURE(seed);
    DrawnRecords drawn(seed, has_heavy_record);
    test(drawn);
  }
}
