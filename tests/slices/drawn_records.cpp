#include "slices/drawn_records.hpp"

#include <array>

using namespace vastsort;

namespace {

std::string little_endian(std::uint32_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace

DrawnRecords::DrawnRecords(unsigned seed, bool has_heavy_record)
    : random_(seed),
      descending_(seed % 2 == 1),
      form_(static_cast<Form>(seed / 2 % 9)),
      spread_(static_cast<Spread>(seed / 18 % 7)) {
  make_order();
  // The first round has enough records for the vector merge and for several levels of buckets.
  const std::size_t count = seed < all_kinds ? 1000 + below(600) : 1 + below(100);
  Strings keys;
  for (std::size_t i = 0; i < count; ++i) {
    const bool repeats = spread_ == Spread::duplicates && i >= 5 && below(50) != 0;
    keys.push_back(repeats ? keys[below(5)] : draw_key(key_size_ != 0 ? key_size_ : below(24)));
  }
  if (has_heavy_record && key_size_ == 0)
    keys[below(count)] += std::string(30'000, below(2) == 0 ? '\0' : 'h');
  if (spread_ == Spread::rising) std::ranges::sort(keys);
  if (spread_ == Spread::falling) std::ranges::sort(keys, std::greater{});
  for (std::string& key : keys) items_.push_back(item_with(std::move(key), items_.size()));
}

void DrawnRecords::make_order() {
  const auto with_stride = [&](std::size_t stride, std::uint32_t offset, Type type) {
    key_size_ = type.size;
    order_ = std::make_unique<KeyOrder>(stride, std::array{Key{offset, type, descending_}});
  };
  switch (form_) {
    case Form::bare_u32:
      return with_stride(4, 0, {Kind::unsigned_integer, 4});
    case Form::bare_u64:
      return with_stride(8, 0, {Kind::unsigned_integer, 8});
    case Form::i16_first:
      return with_stride(6, 0, {Kind::signed_integer, 2});
    case Form::u64_last:
      return with_stride(12, 4, {Kind::unsigned_integer, 8});
    case Form::long_bytes:
      return with_stride(41, 0, {Kind::bytes, 37});
    default:
      order_ = std::make_unique<StringOrder>(
          StringLayout{.has_key = form_ != Form::line,
                       .compares_payload = form_ == Form::line || form_ == Form::keyed_then_row,
                       .descending = descending_,
                       .totals_size = form_ == Form::counted ? 8U : 0U});
  }
}

std::string DrawnRecords::draw_key(std::size_t size) {
  constexpr std::array edges{'\0', '\0', '\1', '\x7F', '\x80', '\xFF'};
  const bool varies = key_size_ == 0;
  std::string key(size, '\0');
  for (char& byte : key) byte = spread_ == Spread::any_bytes ? static_cast<char>(random_()) : edges[below(6)];
  if (spread_ == Spread::shared_prefix && below(500) != 0) {
    key.insert(0, varies ? 200 : size - 1 - below(2), below(100) == 0 ? '\0' : 'p');
  }
  if (spread_ == Spread::nested_prefixes) key.insert(0, varies ? 9 * below(20) : below(size), '\0');
  if (!varies) key.resize(size);
  return key;
}

/// Where a record has room for it, the number shows whether equal keys have kept their order.
DrawnRecords::Item DrawnRecords::item_with(std::string key, std::uint32_t number) const {
  const std::string tag = little_endian(number);
  const std::string key_size = little_endian(key.size());
  std::string integer(key.rbegin(), key.rend());
  switch (form_) {
    case Form::bare_u32:
    case Form::bare_u64:
      return {key, integer};
    case Form::i16_first:
      integer.back() ^= '\x80';
      return {key, integer + tag};
    case Form::u64_last:
      return {key, tag + integer};
    case Form::long_bytes:
      return {key, key + tag};
    case Form::line:
      return {key, key + tag[0]};
    case Form::keyed:
      return {key, key + tag + key_size};
    case Form::keyed_then_row:
      return {key, key + tag[0] + little_endian(key.size() / 2)};
    default:
      return {key, key + '\n' + key_size + tag + tag};
  }
}

DrawnRecords::Items DrawnRecords::sorted(Items items) const {
  std::ranges::stable_sort(items,
                           [this](const Item& left, const Item& right) { return precedes(left, right); });
  return items;
}

Strings DrawnRecords::records_of(const Items& items) {
  Strings records;
  for (const Item& item : items) records.push_back(item.record);
  return records;
}

Records DrawnRecords::hold(const Items& items) {
  return held_.emplace_back(records_of(items), order_->stride()).records();
}

Pieces DrawnRecords::cut(std::size_t most, bool sorts_each) {
  Pieces pieces;
  for (auto first = items_.begin(); first != items_.end();) {
    const std::size_t left = items_.end() - first;
    const std::size_t count =
        pieces.size() + 1 == most ? left : std::min(left, 1 + below(2 * items_.size() / most + 1));
    const Items piece(first, first + static_cast<std::ptrdiff_t>(count));
    pieces.push_back(hold(sorts_each ? sorted(piece) : piece));
    first += static_cast<std::ptrdiff_t>(count);
  }
  return pieces;
}
