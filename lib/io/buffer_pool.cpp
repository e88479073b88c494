#include "io/buffer_pool.hpp"

#include <condition_variable>
#include <vector>

namespace vastsort {

struct BufferPool::Stock {
  Buffer memory;  // In one piece, so that small buffers lie in huge pages too.
  std::mutex mutex;
  std::condition_variable returned;
  std::vector<std::byte*> free;
};

BufferPool::BufferPool(std::size_t buffers, std::size_t buffer_bytes)
    : buffer_bytes_(buffer_bytes), stock_(std::make_shared<Stock>()) {
  stock_->memory = Buffer(buffers * buffer_bytes);
  for (std::size_t i = buffers; i-- > 0;) stock_->free.push_back(stock_->memory.data() + i * buffer_bytes);
}

BufferPool::Lease BufferPool::try_take() {
  std::unique_lock lock(stock_->mutex);
  return stock_->free.empty() ? nullptr : lease_last_free(std::move(lock));
}

BufferPool::Lease BufferPool::take() {
  std::unique_lock lock(stock_->mutex);
  stock_->returned.wait(lock, [&] { return !stock_->free.empty(); });
  return lease_last_free(std::move(lock));
}

BufferPool::Lease BufferPool::lease_last_free(std::unique_lock<std::mutex> lock) {
  std::byte* const buffer = stock_->free.back();
  stock_->free.pop_back();
  lock.unlock();
  return {buffer, [stock = stock_](std::byte* returned) {
            const std::lock_guard returning(stock->mutex);
            stock->free.push_back(returned);
            stock->returned.notify_one();
          }};
}

}  // namespace vastsort
