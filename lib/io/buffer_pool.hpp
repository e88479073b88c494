// A fixed number of equal buffers that are used again and again.
#pragma once

#include <memory>
#include <mutex>

#include "runtime/buffer.hpp"

namespace vastsort {

/// Thread-safe. A buffer comes back when its last owner ends, which may be after the pool does.
class BufferPool {
 public:
  using Lease = std::shared_ptr<std::byte>;

  /// Buffers are page-aligned if `buffer_bytes` is a whole number of pages.
  BufferPool(std::size_t buffers, std::size_t buffer_bytes);

  std::size_t buffer_bytes() const { return buffer_bytes_; }

  /// Null if all are in use.
  Lease try_take();

  /// Waits for one to come back if all are in use.
  Lease take();

 private:
  struct Stock;

  Lease lease_last_free(std::unique_lock<std::mutex> lock);

  std::size_t buffer_bytes_;
  std::shared_ptr<Stock> stock_;
};

}  // namespace vastsort
