// The layout is the first key, a byte of width for each block, and rows of one vector each. Each lane of the
// rows is one string of bits that runs through all blocks, so only the last row has unused bits.
#include "spill/packed_differences.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spill/packed_differences.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using RowTag = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
using Row = hn::Vec<RowTag<T>>;
template <class T>
constexpr std::size_t key_bits = 8 * sizeof(T);

std::size_t blocks_of(std::size_t keys) {
  return (keys + packed_block_keys - 1) / packed_block_keys;
}

/// The bits that the largest difference in a block needs. The key before `block` must be readable.
template <class T>
HWY_INLINE unsigned width_of(const T* block) {
  const RowTag<T> tag;
  auto bits = hn::Zero(tag);
  for (std::size_t i = 0; i < packed_block_keys; i += hn::Lanes(tag)) {
    bits = hn::Or(bits, hn::Sub(hn::LoadU(tag, block + i), hn::LoadU(tag, block + i - 1)));
  }
  return std::bit_width(hn::GetLane(hn::MaxOfLanes(tag, bits)));
}

/// Adds a block at bit `position` of the lanes, and returns the next position. `open` is the row that is not
/// yet full. It is stored at every step, as a branch on its filling up would be mispredicted.
template <class T>
HWY_INLINE std::size_t pack_block(const T* block, unsigned width, T* rows, std::size_t position,
                                  Row<T>& open) {
  const RowTag<T> tag;
  const hn::RebindToSigned<RowTag<T>> signed_tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto last_bit = hn::Set(tag, key_bits<T> - 1);
  auto shift = hn::Set(tag, position % key_bits<T>);
  for (std::size_t i = 0; i < packed_block_keys; i += lanes, position += width) {
    const auto gaps = hn::Sub(hn::LoadU(tag, block + i), hn::LoadU(tag, block + i - 1));
    const auto row = hn::Or(open, hn::Shl(gaps, shift));
    hn::StoreU(row, tag, rows + position / key_bits<T> * lanes);
    const auto overflow = hn::Shr(hn::ShiftRight<1>(gaps), hn::Xor(shift, last_bit));
    const auto end = hn::Add(shift, hn::Set(tag, width));
    const auto is_full = hn::Gt(hn::BitCast(signed_tag, end), hn::BitCast(signed_tag, last_bit));
    open = hn::Or(hn::IfThenZeroElse(hn::RebindMask(tag, is_full), row), overflow);
    shift = hn::And(end, last_bit);
  }
  return position;
}

template <class T>
HWY_INLINE std::size_t pack(std::span<const T> keys, std::byte* to) {
  if (keys.empty()) return 0;
  const RowTag<T> tag;
  std::memcpy(to, keys.data(), sizeof(T));
  std::byte* widths = to + sizeof(T);
  T* const rows = reinterpret_cast<T*>(widths + blocks_of(keys.size()));
  auto open = hn::Zero(tag);
  std::size_t position = 0;
  std::array<T, 1 + packed_block_keys> padded;
  for (std::size_t start = 0; start < keys.size(); start += packed_block_keys) {
    const T* block = keys.data() + start;
    const std::size_t count = std::min(packed_block_keys, keys.size() - start);
    if (start == 0 || count < packed_block_keys) {
      // The keys at the two ends stand in for their missing neighbours.
      std::memcpy(padded.data(), start == 0 ? block : block - 1, sizeof(T));
      std::memcpy(padded.data() + 1, block, count * sizeof(T));
      std::fill(padded.begin() + 1 + count, padded.end(), padded[count]);
      block = padded.data() + 1;
    }
    const unsigned width = width_of(block);
    *widths++ = static_cast<std::byte>(width);
    if (width != 0) position = pack_block(block, width, rows, position, open);
  }
  T* end = rows + position / key_bits<T> * hn::Lanes(tag);
  if (position % key_bits<T> != 0) {
    hn::StoreU(open, tag, end);
    end += hn::Lanes(tag);
  }
  return reinterpret_cast<std::byte*>(end) - to;
}

/// Makes each lane the sum of itself and all before it.
template <class T, std::size_t distance = 1>
HWY_INLINE Row<T> running_sums(Row<T> values) {
  const RowTag<T> tag;
  if constexpr (distance >= hn::MaxLanes(RowTag<T>())) {
    return values;
  } else {
    // The upper half of each group of lanes gains the last sum of the lower half.
    const auto lane = hn::Iota(tag, 0);
    const auto half = hn::Set(tag, distance);
    const auto source =
        hn::And(hn::Or(hn::AndNot(half, lane), hn::Set(tag, distance - 1)), hn::Set(tag, hn::Lanes(tag) - 1));
    const auto sums = hn::TableLookupLanes(values, hn::IndicesFromVec(tag, source));
    return running_sums<T, 2 * distance>(hn::Add(values, hn::IfThenElseZero(hn::TestBit(lane, half), sums)));
  }
}

/// The inverse of pack_block(). Every lane of `previous` holds the key before the block.
template <class T>
HWY_INLINE std::size_t unpack_block(const T* rows, std::size_t position, unsigned width, T* block,
                                    Row<T>& previous) {
  const RowTag<T> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto last_bit = hn::Set(tag, key_bits<T> - 1);
  const auto last_lane = hn::IndicesFromVec(tag, hn::Set(tag, lanes - 1));
  const auto mask = hn::Set(tag, ~T{0} >> (key_bits<T> - width));
  auto shift = hn::Set(tag, position % key_bits<T>);
  for (std::size_t i = 0; i < packed_block_keys; i += lanes, position += width) {
    // Where the first and the last bit share a row this is a rotation, and the mask drops what came round.
    const auto low = hn::LoadU(tag, rows + position / key_bits<T> * lanes);
    const auto high = hn::LoadU(tag, rows + (position + width - 1) / key_bits<T> * lanes);
    const auto rest = hn::And(hn::Sub(hn::Zero(tag), shift), last_bit);
    const auto sums = running_sums<T>(hn::And(hn::Or(hn::Shr(low, shift), hn::Shl(high, rest)), mask));
    hn::StoreU(hn::Add(previous, sums), tag, block + i);
    previous = hn::Add(previous, hn::TableLookupLanes(sums, last_lane));
    shift = hn::And(hn::Add(shift, hn::Set(tag, width)), last_bit);
  }
  return position;
}

template <class T>
HWY_INLINE void unpack(ConstBytes packed, std::span<T> keys) {
  if (keys.empty()) return;
  const RowTag<T> tag;
  T first = 0;
  std::memcpy(&first, packed.data(), sizeof(T));
  const std::byte* widths = packed.data() + sizeof(T);
  const T* const rows = reinterpret_cast<const T*>(widths + blocks_of(keys.size()));
  auto previous = hn::Set(tag, first);
  std::size_t position = 0;
  std::array<T, packed_block_keys> padded;
  for (std::size_t start = 0; start < keys.size(); start += packed_block_keys) {
    const std::size_t count = std::min(packed_block_keys, keys.size() - start);
    // The keys go to memory that no cache holds, and a store waits for its line.
    constexpr std::size_t keys_ahead = 4 * packed_block_keys;
    for (std::size_t i = 0; start + keys_ahead + packed_block_keys <= keys.size() && i < packed_block_keys;
         i += 64 / sizeof(T)) {
      __builtin_prefetch(keys.data() + start + keys_ahead + i, 1);
    }
    T* const block = count == packed_block_keys ? keys.data() + start : padded.data();
    if (const auto width = static_cast<unsigned>(*widths++); width != 0) {
      position = unpack_block(rows, position, width, block, previous);
    } else {
      for (std::size_t i = 0; i < packed_block_keys; i += hn::Lanes(tag))
        hn::StoreU(previous, tag, block + i);
    }
    if (count < packed_block_keys) std::memcpy(keys.data() + start, block, count * sizeof(T));
  }
}

}  // namespace

std::size_t Pack32(std::span<const std::uint32_t> keys, std::byte* to) {
  return pack(keys, to);
}

std::size_t Pack64(std::span<const std::uint64_t> keys, std::byte* to) {
  return pack(keys, to);
}

void Unpack32(ConstBytes packed, std::span<std::uint32_t> keys) {
  unpack(packed, keys);
}

void Unpack64(ConstBytes packed, std::span<std::uint64_t> keys) {
  unpack(packed, keys);
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(Pack32);
HWY_EXPORT(Pack64);
HWY_EXPORT(Unpack32);
HWY_EXPORT(Unpack64);

std::size_t pack_differences(std::span<const std::uint32_t> keys, std::byte* to) {
  return HWY_DYNAMIC_DISPATCH(Pack32)(keys, to);
}

std::size_t pack_differences(std::span<const std::uint64_t> keys, std::byte* to) {
  return HWY_DYNAMIC_DISPATCH(Pack64)(keys, to);
}

void unpack_differences(ConstBytes packed, std::span<std::uint32_t> keys) {
  HWY_DYNAMIC_DISPATCH(Unpack32)(packed, keys);
}

void unpack_differences(ConstBytes packed, std::span<std::uint64_t> keys) {
  HWY_DYNAMIC_DISPATCH(Unpack64)(packed, keys);
}

}  // namespace vastsort
#endif
