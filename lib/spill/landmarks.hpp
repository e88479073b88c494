// A thin sample of a run, by which it can be searched without reading its frames.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/tuning.hpp"

namespace vastsort {

/// A record and its number within a run.
struct Landmark {
  std::uint64_t position;
  ConstBytes record;
};

class Landmarks {
 public:
  /// Takes the first record of each frame in turn. The longer they are, the fewer it keeps.
  void offer(const Landmark& first) {
    const std::size_t bytes_then = bytes_.size() + first.record.size() + (kept_.size() + 1) * sizeof(Kept);
    if (bytes_then > ++offers_ * tuning::landmark_bytes_per_frame) return;
    kept_.push_back({first.position, bytes_.size()});
    bytes_ += text_of(first.record);
  }

  std::optional<Landmark> last_up_to(std::uint64_t position) const {
    const auto after = std::ranges::upper_bound(kept_, position, {}, &Kept::position);
    if (after == kept_.begin()) return std::nullopt;
    const std::size_t end = after == kept_.end() ? bytes_.size() : after->start;
    return Landmark{after[-1].position, bytes_of(bytes_).first(end).subspan(after[-1].start)};
  }

 private:
  struct Kept {
    std::uint64_t position;
    std::size_t start;  // Within the bytes.
  };

  std::uint64_t offers_ = 0;
  std::vector<Kept> kept_;
  std::string bytes_;
};

}  // namespace vastsort
