// Gives temporary space back to the file system in batches.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "io/extent.hpp"
#include "io/io_threads.hpp"

namespace vastsort {

/// Each hole stalls the file's other requests, for milliseconds if the disk is told of it. So neighbours are
/// joined first, and large batches run in the background. Thread-safe.
class HolePuncher {
 public:
  using Punch = std::function<void(std::uint32_t file, std::uint64_t offset, std::uint64_t size)>;

  /// `least_room` tells the free space of the fullest disk.
  HolePuncher(Punch punch, std::function<std::uint64_t()> least_room)
      : punch_(std::move(punch)), least_room_(std::move(least_room)) {}

  /// On the caller's thread, for as long as that is quick. It is until the disk has been given the bytes.
  void punch_now(Extent extent);
  bool are_quick() const;

  /// `bytes_in_use` is what all extents take. When room is short, only a small share of its peak is held
  /// back.
  void add(Extent extent, std::uint64_t bytes_in_use);

  /// Returns when all space has been given back.
  void flush();

 private:
  bool batch_is_due();
  std::vector<Extent> take_batch();
  void punch_joined(std::vector<Extent> extents) const;
  void wait_for_last_batch();

  Punch punch_;
  std::function<std::uint64_t()> least_room_;
  std::atomic<int> slow_punches_ = 0;  // In a row.
  std::mutex mutex_;
  std::vector<Extent> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  std::uint64_t bytes_at_last_look_ = 0;  // What waiting_bytes_ was when the disks last had room.
  std::uint64_t peak_in_use_ = 0;
  std::shared_future<void> last_batch_;
  IoThreads thread_{1};
};

}  // namespace vastsort
