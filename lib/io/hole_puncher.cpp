#include "io/hole_puncher.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "io/uncached_file.hpp"

namespace vastsort {
namespace {

/// A batch is this share of the peak in use. One gathers while another is punched, so twice that is held
/// back.
constexpr std::uint64_t tight_batch_share = 128;

/// While every disk has `roomy_share` of the peak free, batches are larger, so that fewer holes are punched.
constexpr std::uint64_t roomy_batch_share = 16;
constexpr std::uint64_t roomy_share = 4;

/// In a smaller job, holes are punched promptly, and by the caller.
constexpr std::uint64_t least_peak_for_background = 128 << 20;

/// A lock may put a thread to sleep now and then, but so many times in a row only a disk does.
constexpr int waits_that_show_a_disk = 8;

long times_this_thread_has_slept() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

void HolePuncher::punch_now(Extent extent) {
  const long sleeps = times_this_thread_has_slept();
  punch_(extent.file, extent.offset, block_ceiling(extent.size));
  if (times_this_thread_has_slept() > sleeps) {
    ++slow_punches_;
  } else if (are_quick()) {
    slow_punches_ = 0;
  }
}

bool HolePuncher::are_quick() const {
  return slow_punches_ < waits_that_show_a_disk;
}

bool HolePuncher::batch_is_due() {
  if (waiting_bytes_ < bytes_at_last_look_ + peak_in_use_ / tight_batch_share) return false;
  bytes_at_last_look_ = waiting_bytes_;
  if (peak_in_use_ < least_peak_for_background) return true;
  // Behind the page cache's writes, a batch can take seconds. That holds the merge up only if room is short.
  const bool is_held_up = !are_quick() && last_batch_.valid() &&
                          last_batch_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  return (!is_held_up && waiting_bytes_ >= peak_in_use_ / roomy_batch_share) ||
         least_room_() < peak_in_use_ / roomy_share;
}

std::vector<Extent> HolePuncher::take_batch() {
  waiting_bytes_ = bytes_at_last_look_ = 0;
  return std::exchange(waiting_, {});
}

void HolePuncher::add(Extent extent, std::uint64_t bytes_in_use) {
  std::unique_lock lock(mutex_);
  peak_in_use_ = std::max(peak_in_use_, bytes_in_use);
  waiting_.push_back(extent);
  waiting_bytes_ += block_ceiling(extent.size);
  if (!batch_is_due()) return;
  const Deferred punch = [this, batch = take_batch()] { punch_joined(batch); };
  if (peak_in_use_ < least_peak_for_background) {
    lock.unlock();
    return punch();
  }
  wait_for_last_batch();
  last_batch_ = thread_.start(punch);
}

void HolePuncher::flush() {
  const std::lock_guard lock(mutex_);
  wait_for_last_batch();
  punch_joined(take_batch());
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
