#include "io/staging_sink.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>
#include <vector>

namespace vastsort {

StagingSink::StagingSink(TransferBuffers buffers, Device device)
    : buffers_(buffers), device_(std::move(device)), threads_(device_.threads) {}

Deferred StagingSink::append(ConstBytes bytes) {
  try {
    collect_sends(0);
    return stage(bytes);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    throw;
  }
}

Deferred StagingSink::stage(ConstBytes bytes) {
  std::vector<std::weak_ptr<Copy>> own;
  while (!bytes.empty()) {
    if (!open_) open_buffer();
    const std::size_t start = appended_ % buffers_.bytes;
    const std::size_t size = std::min(bytes.size(), buffers_.bytes - start);
    const auto copy =
        std::make_shared<Copy>(bytes.data(), Staged{open_, start, start + size, appended_ - start});
    own.push_back(copy);
    if (start + size == buffers_.bytes) open_.reset();
    appended_ += size;
    bytes = bytes.subspan(size);
    const std::lock_guard lock(mutex_);
    copies_.push_back(copy);
  }
  return [this, own = std::move(own)] {
    for (const std::weak_ptr<Copy>& unless_done : own) {
      if (const std::shared_ptr<Copy> copy = unless_done.lock()) run(*copy);
    }
    // A copy that another thread has done happens before the caller reuses its bytes.
    const std::lock_guard lock(mutex_);
  };
}

void StagingSink::open_buffer() {
  const auto buffers_back = [&](std::uint64_t count) {
    return appended_ - std::min(appended_, count * buffers_.bytes);
  };
  // Half of the buffers may wait for their copies. The others keep the device busy.
  run_copies_before(buffers_back(buffers_.count / 2));
  collect_sends(buffers_back(buffers_.count - 1));
  open_ = device_.take_buffer();
}

void StagingSink::run_copies_before(std::uint64_t position) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (copied_ >= position) return;
    const std::shared_ptr<Copy> first = copies_.front();
    lock.unlock();
    run(*first);
  }
}

void StagingSink::run(Copy& copy) {
  const std::lock_guard once(copy.running);
  if (copy.is_done) return;
  copy_bytes({copy.from, copy.to.end - copy.to.start}, copy.to.buffer.get() + copy.to.start);
  const std::lock_guard lock(mutex_);
  copy.is_done = true;
  try {
    for (; !failure_ && !copies_.empty() && copies_.front()->is_done; copies_.pop_front()) {
      const Staged staged = std::move(copies_.front()->to);
      if (auto send = device_.sender(staged))
        sends_.push_back({staged.position, threads_.start(std::move(*send))});
      copied_ = staged.position + staged.end;
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
}

/// Forgets the sends that are over, and waits for those from buffers before the position.
void StagingSink::collect_sends(std::uint64_t waiting_before) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (sends_.empty()) return;
    const Send first = sends_.front();
    lock.unlock();
    const bool may_stay = first.position >= waiting_before;
    if (may_stay && first.result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    first.result.get();
    lock.lock();
    sends_.pop_front();
  }
}

bool StagingSink::is_idle() {
  collect_sends(0);
  const std::lock_guard lock(mutex_);
  return copies_.empty() && sends_.empty();
}

std::uint64_t StagingSink::drain() {
  collect_sends(std::numeric_limits<std::uint64_t>::max());
  return copied_;
}

}  // namespace vastsort
