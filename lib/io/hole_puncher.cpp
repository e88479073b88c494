#include "io/hole_puncher.hpp"

#include <algorithm>
#include <utility>

#include "io/uncached_file.hpp"

namespace vastsort {
namespace {

/// One batch gathers while another is punched, so twice this share may be held back.
constexpr std::uint64_t hole_batch_share = 128;
constexpr std::uint64_t largest_hole_batch = 256 << 20;

/// A smaller batch is not worth waking a thread for.
constexpr std::uint64_t smallest_background_batch = 1 << 20;

}  // namespace

void HolePuncher::add(Extent extent, std::uint64_t bytes_in_use) {
  const std::uint64_t batch_bytes = std::min(bytes_in_use / hole_batch_share, largest_hole_batch);
  std::unique_lock lock(mutex_);
  waiting_.push_back(extent);
  waiting_bytes_ += block_ceiling(extent.size);
  if (waiting_bytes_ < batch_bytes) return;
  waiting_bytes_ = 0;
  const Deferred punch = [this, batch = std::exchange(waiting_, {})] { punch_joined(batch); };
  wait_for_last_batch();
  if (batch_bytes >= smallest_background_batch) {
    last_batch_ = thread_.start(punch);
    return;
  }
  lock.unlock();
  punch();
}

void HolePuncher::flush() {
  const std::lock_guard lock(mutex_);
  wait_for_last_batch();
  waiting_bytes_ = 0;
  punch_joined(std::exchange(waiting_, {}));
}

void HolePuncher::wait_for_last_batch() {
  if (last_batch_.valid()) last_batch_.wait();
}

void HolePuncher::punch_joined(std::vector<Extent> extents) const {
  std::ranges::sort(extents, {}, [](const Extent& extent) { return std::pair(extent.file, extent.offset); });
  for (auto next = extents.begin(); next != extents.end();) {
    const Extent first = *next;
    std::uint64_t end = first.offset;
    for (; next != extents.end() && next->file == first.file && next->offset == end; ++next) {
      end += block_ceiling(next->size);
    }
    punch_(first.file, first.offset, end - first.offset);
  }
}

}  // namespace vastsort
