// The small vocabulary that every folder shares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

namespace vastsort {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

inline constexpr std::uint64_t kib = 1 << 10;
inline constexpr std::uint64_t mib = 1 << 20;
inline constexpr std::uint64_t gib = 1 << 30;

/// GCC 12 turns std::ranges::copy of const bytes into a loop, not into memcpy.
inline void copy_bytes(ConstBytes from, std::byte* to) {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

inline ConstBytes bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline std::string_view text_of(ConstBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// What is left of `amount`, which is zero if more than all is taken.
constexpr std::uint64_t left_after(std::uint64_t amount, std::uint64_t taken) {
  return amount - std::min(amount, taken);
}

constexpr std::uint64_t divide_up(std::uint64_t amount, std::uint64_t unit) {
  return amount / unit + (amount % unit != 0 ? 1 : 0);
}

constexpr std::uint64_t round_up(std::uint64_t amount, std::uint64_t unit) {
  return divide_up(amount, unit) * unit;
}

/// A binary search among the numbers from `first` up to `end`, of which those that pass come first.
template <class Passes>
std::size_t first_number_that_fails(std::size_t first, std::size_t end, const Passes& passes) {
  while (first < end) {
    const std::size_t middle = first + (end - first) / 2;
    if (passes(middle)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

/// Work left for later. It may be empty.
class Deferred {
 public:
  Deferred() = default;
  template <std::invocable Work>
  Deferred(Work work) : work_(std::move(work)) {}
  void operator()() const {
    if (work_) work_();
  }

 private:
  std::function<void()> work_;
};

}  // namespace vastsort
