// A shuffle is a sort by keys that look random.
#pragma once

#include <cstdint>

namespace vastsort {

/// Gives each position its own key, so that the order depends on nothing but the seed and the count.
class ShuffleKeys {
 public:
  explicit ShuffleKeys(std::uint64_t seed) : inner_(mix(seed + step)), outer_(mix(seed + 2 * step)) {}

  /// With one round, all seeds would give stretches of a single sequence.
  std::uint64_t operator()(std::uint64_t position) const {
    return mix(mix(position * step + inner_) ^ outer_);
  }

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;  // Odd, so multiplying by it is a bijection.

  /// SplitMix64's bijection, in which each bit of the input flips half of the output's.
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t inner_;
  std::uint64_t outer_;
};

}  // namespace vastsort
