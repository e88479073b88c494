#include "io/buffer_cache.hpp"

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>

#include "io/uncached_file.hpp"

namespace vastsort {

/// Lists, so that a buffer comes back without an allocation that could fail.
struct BufferCache::Shelf {
  std::uint64_t most_idle_bytes = 0;
  std::mutex mutex;
  std::list<Buffer> lent;
  std::list<Buffer> idle;  // The latest first.
  std::uint64_t idle_bytes = 0;

  void put_back(std::list<Buffer>::iterator buffer) {
    std::list<Buffer> surplus;  // Unmapped outside the lock.
    const std::lock_guard lock(mutex);
    idle_bytes += buffer->size();
    idle.splice(idle.begin(), lent, buffer);
    while (idle_bytes > most_idle_bytes) {
      idle_bytes -= idle.back().size();
      surplus.splice(surplus.end(), idle, std::prev(idle.end()));
    }
  }
};

BufferCache::BufferCache(std::uint64_t most_idle_bytes) : shelf_(std::make_shared<Shelf>()) {
  shelf_->most_idle_bytes = most_idle_bytes;
}

BufferPool::Lease BufferCache::take(std::size_t bytes) {
  constexpr std::size_t sizes_per_doubling = 8;
  const std::size_t step = std::max(std::bit_floor(bytes) / sizes_per_doubling, disk_block);
  const std::size_t size = (bytes + step - 1) / step * step;

  std::unique_lock lock(shelf_->mutex);
  const auto found = std::ranges::find(shelf_->idle, size, &Buffer::size);
  if (found == shelf_->idle.end()) {
    shelf_->lent.emplace_front(size);
  } else {
    shelf_->idle_bytes -= size;
    shelf_->lent.splice(shelf_->lent.begin(), shelf_->idle, found);
  }
  const auto buffer = shelf_->lent.begin();
  lock.unlock();
  return {buffer->data(), [shelf = shelf_, buffer](std::byte* /*data*/) { shelf->put_back(buffer); }};
}

}  // namespace vastsort
