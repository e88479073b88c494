#include "cpu/vector_merge.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/vector_merge.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t widest_vector_bytes = 64;

#if HWY_TARGET == HWY_SCALAR
template <std::size_t distance, class Tag>
HWY_INLINE hn::Vec<Tag> sort_bitonic(Tag /*tag*/, hn::Vec<Tag> one_value) {
  return one_value;
}
#else
/// Gives each lane the value that is `distance` lanes away. Within 16 bytes that is a far cheaper move.
template <std::size_t distance, class Tag>
HWY_INLINE hn::Vec<Tag> partners_of(Tag tag, hn::Vec<Tag> values) {
  constexpr std::size_t bytes = distance * sizeof(hn::TFromD<Tag>);
  const hn::Repartition<std::uint32_t, Tag> parts;
  if constexpr (bytes == 4) {
    return hn::BitCast(tag, hn::Shuffle2301(hn::BitCast(parts, values)));
  } else if constexpr (bytes == 8) {
    return hn::BitCast(tag, hn::Shuffle1032(hn::BitCast(parts, values)));
  } else if constexpr (bytes == 16) {
    return hn::SwapAdjacentBlocks(values);
  } else {
    return hn::ConcatLowerUpper(tag, values, values);
  }
}

/// Of each two lanes that are `distance` apart, takes the first from `low` and the second from `high`.
template <std::size_t distance, class Tag>
HWY_INLINE hn::Vec<Tag> low_then_high(Tag tag, hn::Vec<Tag> low, hn::Vec<Tag> high) {
  constexpr std::size_t bytes = distance * sizeof(hn::TFromD<Tag>);
  const hn::Repartition<std::uint64_t, Tag> pairs;
  if constexpr (distance == 1) {
    return hn::OddEven(high, low);
  } else if constexpr (bytes == 8) {
    return hn::BitCast(tag, hn::OddEven(hn::BitCast(pairs, high), hn::BitCast(pairs, low)));
  } else if constexpr (bytes == 16) {
    return hn::OddEvenBlocks(high, low);
  } else {
    return hn::ConcatUpperLower(tag, high, low);
  }
}

/// Sorts a vector that rises and then falls, or is a rotation of such a one.
template <std::size_t distance, class Tag>
HWY_INLINE hn::Vec<Tag> sort_bitonic(Tag tag, hn::Vec<Tag> values) {
  if constexpr (distance == 0) {
    return values;
  } else {
    if (distance < hn::Lanes(tag)) {
      const auto partners = partners_of<distance>(tag, values);
      values = low_then_high<distance>(tag, hn::Min(values, partners), hn::Max(values, partners));
    }
    return sort_bitonic<distance / 2>(tag, values);
  }
}
#endif

/// Writes the lowest two vectors' worth of the next two of each side. Returns how many came from the right.
/// The next step depends only on that count, so the sorting network is off the critical path.
/// Words are compared as the tag's type, after `bias` has been added.
template <class Tag, class T>
HWY_INLINE std::size_t merge_step(Tag tag, T bias, const T* left, const T* right, T* to) {
  const std::size_t lanes = hn::Lanes(tag);
  const hn::RebindToUnsigned<Tag> words;
  const auto load = [&](const T* from) HWY_ATTR {
    return hn::BitCast(tag, hn::Add(hn::LoadU(words, from), hn::Set(words, bias)));
  };
  const auto store = [&](hn::Vec<Tag> values, T* place) HWY_ATTR {
    constexpr std::size_t half = hn::MaxLanes(Tag()) / 2;
    hn::StoreU(hn::Sub(hn::BitCast(words, sort_bitonic<half>(tag, values)), hn::Set(words, bias)), words,
               place);
  };
  const auto left_low = load(left);
  const auto left_high = load(left + lanes);
  const auto right_high = hn::Reverse(tag, load(right + lanes));
  const auto right_low = hn::Reverse(tag, load(right));
  const auto first = hn::Min(right_high, left_low);
  const auto second = hn::Min(right_low, left_high);
  store(hn::Min(first, second), to);
  store(hn::Max(first, second), to + lanes);
  return hn::CountTrue(tag, hn::Lt(right_high, left_low)) + hn::CountTrue(tag, hn::Lt(right_low, left_high));
}

template <class T>
struct LaneMapping {
  T bias;     // Added to each word, to make a lane of the same order.
  T highest;  // No word is above it, and it makes a lane too.
};

template <class T, class Lane>
struct Merge {
  using Tag = hn::CappedTag<Lane, widest_vector_bytes / sizeof(T)>;
  std::span<const T> left;
  std::span<const T> right;
  T* to;
  LaneMapping<T> mapping;

  HWY_INLINE static std::size_t step() { return 2 * hn::Lanes(Tag()); }
  HWY_INLINE bool can_step() const { return left.size() >= step() && right.size() >= step(); }

  HWY_INLINE void advance(std::size_t written, std::size_t from_left) {
    left = left.subspan(from_left);
    right = right.subspan(written - from_left);
    to += written;
  }

  HWY_INLINE void take_step() {
    // The next loads' addresses come too late for the hardware to run ahead.
    __builtin_prefetch(left.data() + 8 * step());
    __builtin_prefetch(right.data() + 8 * step());
    advance(step(), step() - merge_step(Tag(), mapping.bias, left.data(), right.data(), to));
  }

  /// Takes the first half of the output away, as a merge of its own.
  HWY_INLINE Merge split() {
    const std::size_t half = (left.size() + right.size()) / 2;
    std::size_t low = half - std::min(half, right.size());
    for (std::size_t high = std::min(half, left.size()); low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (left[middle] <= right[half - middle - 1]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const Merge first{left.first(low), right.first(half - low), to, mapping};
    advance(half, low);
    return first;
  }

  void finish() {
    while (can_step()) take_step();

    // A short side is padded with the highest value. Padding that is taken stands for an equal on the right.
    std::array<std::array<T, 2 * widest_vector_bytes / sizeof(T)>, 3> spare;
    const auto padded = [&](std::span<const T> side, std::size_t which) {
      if (side.size() >= step()) return side.data();
      spare[which].fill(mapping.highest);
      std::ranges::copy(side, spare[which].begin());
      return static_cast<const T*>(spare[which].data());
    };
    while (!left.empty() && !right.empty()) {
      const std::size_t from_right =
          merge_step(Tag(), mapping.bias, padded(left, 0), padded(right, 1), spare[2].data());
      const std::size_t written = std::min(step(), left.size() + right.size());
      std::copy_n(spare[2].begin(), written, to);
      advance(written, std::min(step() - from_right, left.size()));
    }
    std::copy_n((left.empty() ? right : left).data(), left.size() + right.size(), to);
  }
};

template <class Lane, class T>
HWY_INLINE void merge_two(std::span<const T> left, std::span<const T> right, T* to, LaneMapping<T> mapping) {
  // Two halves side by side, since each step waits for the one before it.
  Merge<T, Lane> second{left, right, to, mapping};
  Merge<T, Lane> first = second.split();
  while (first.can_step() && second.can_step()) {
    first.take_step();
    second.take_step();
  }
  Merge<T, Lane>{first}.finish();  // Copies, so that the loop above keeps its state in registers.
  Merge<T, Lane>{second}.finish();
}

void MergeTwo32(std::span<const std::uint32_t> left, std::span<const std::uint32_t> right,
                std::uint32_t* to) {
  merge_two<std::uint32_t>(left, right, to, {0, UINT32_MAX});
}

/// Doubles are compared two or three times as fast as integers of their size. The bits of positive, normal
/// doubles are in order, and there are enough of those for the words of nearly any slice.
void MergeTwo64(std::span<const std::uint64_t> left, std::span<const std::uint64_t> right,
                std::uint64_t* to) {
#if HWY_HAVE_FLOAT64
  constexpr auto least = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::min());
  constexpr auto most = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::max());
  if (!left.empty() && !right.empty()) {
    const std::uint64_t lowest = std::min(left.front(), right.front());
    const std::uint64_t highest = std::max(left.back(), right.back());
    if (highest - lowest <= most - least)
      return merge_two<double>(left, right, to, {least - lowest, highest});
  }
#endif
  merge_two<std::uint64_t>(left, right, to, {0, UINT64_MAX});
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(MergeTwo32);
HWY_EXPORT(MergeTwo64);

namespace {

template <class T, class MergeTwo>
T* merge_tree(std::vector<std::span<const T>>& runs, T* to, T* other, MergeTwo merge_two) {
  if (runs.empty()) return to;
  while (true) {
    // Only as many are merged as leaves a power of two, so that no word passes more merges than it must.
    const std::size_t kept = std::max<std::size_t>(std::bit_ceil(runs.size()) / 2, 1);
    const std::size_t pairs = runs.size() - kept;
    T* next = to;
    for (std::size_t i = 0; i < kept; ++i) {
      const std::span<const T> left = runs[i + std::min(i, pairs)];
      const std::span<const T> right = i < pairs ? runs[2 * i + 1] : std::span<const T>();
      merge_two(left, right, next);
      runs[i] = {next, left.size() + right.size()};
      next += runs[i].size();
    }
    runs.resize(kept);
    if (runs.size() <= 1) return to;
    std::swap(to, other);
  }
}

}  // namespace

std::uint32_t* merge_words(std::vector<std::span<const std::uint32_t>> runs, std::uint32_t* first,
                           std::uint32_t* second) {
  return merge_tree(runs, first, second, HWY_DYNAMIC_DISPATCH(MergeTwo32));
}

std::uint64_t* merge_words(std::vector<std::span<const std::uint64_t>> runs, std::uint64_t* first,
                           std::uint64_t* second) {
  return merge_tree(runs, first, second, HWY_DYNAMIC_DISPATCH(MergeTwo64));
}

}  // namespace vastsort
#endif
