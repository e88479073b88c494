// Page-aligned buffers of any size, kept for reuse, since fresh memory costs more than a read into it.
#pragma once

#include <memory>

#include "io/buffer_pool.hpp"

namespace vastsort {

/// Thread-safe. A buffer comes back when its last owner ends, which may be after the cache does.
class BufferCache {
 public:
  explicit BufferCache(std::uint64_t most_idle_bytes);

  /// At most an eighth, or a page, larger than `bytes`. It never waits.
  BufferPool::Lease take(std::size_t bytes);

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace vastsort
