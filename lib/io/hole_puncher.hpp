// Gives temporary space back to the file system in batches.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "io/extent.hpp"
#include "io/io_threads.hpp"

namespace vastsort {

/// Each hole costs a journal entry and stalls the file's other requests, so neighbours are joined first, and
/// large batches run in the background. Thread-safe.
class HolePuncher {
 public:
  using Punch = std::function<void(std::uint32_t file, std::uint64_t offset, std::uint64_t size)>;

  explicit HolePuncher(Punch punch) : punch_(std::move(punch)) {}

  /// `bytes_in_use` is what all other extents still take. The space that is held back is a small share of it.
  void add(Extent extent, std::uint64_t bytes_in_use);

  /// Returns when all space has been given back.
  void flush();

 private:
  void punch_joined(std::vector<Extent> extents) const;
  void wait_for_last_batch();

  Punch punch_;
  std::mutex mutex_;
  std::vector<Extent> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  std::shared_future<void> last_batch_;
  IoThreads thread_{1};
};

}  // namespace vastsort
