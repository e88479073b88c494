// Keeps frames in memory for as long as the budget has room for them.
#pragma once

#include <deque>
#include <mutex>

#include "io/temp_space.hpp"
#include "runtime/buffer.hpp"
#include "runtime/memory_budget.hpp"

namespace vastsort {

/// Thread-safe. An extent's `file` is here the number of a slab of memory.
class RunMemory {
 public:
  /// It may take `overdraft` more than the budget has.
  RunMemory(MemoryBudget& budget, std::uint64_t overdraft);

  /// From now on it leaves so many bytes of the budget to others.
  void keep_free(std::uint64_t bytes) { kept_free_ = bytes; }

  /// About how many more bytes it would take.
  std::uint64_t room() const {
    return left_after(budget_.total() + overdraft_, budget_.reserved() + kept_free_);
  }

  /// Copies the bytes, if there is room.
  std::optional<Extent> keep(ConstBytes bytes);
  ConstBytes view(Extent extent);

  /// A slab goes back to the budget with the last of its extents.
  void give_back(Extent extent);

 private:
  struct Slab {
    Reservation reservation{};
    Buffer memory{};
    std::size_t used = 0;
    std::size_t extents = 0;
  };

  bool open_slab(std::size_t least_bytes);

  MemoryBudget& budget_;
  const std::uint64_t overdraft_;
  const std::size_t slab_bytes_;
  std::atomic<std::uint64_t> kept_free_ = 0;
  std::mutex mutex_;
  std::deque<Slab> slabs_;  // Only the last takes new extents.
};

}  // namespace vastsort
