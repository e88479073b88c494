#include "io/io_threads.hpp"

#include <system_error>
#include <utility>

#include "runtime/resources.hpp"

namespace vastsort {

void IoThreads::Request::run() {
  try {
    std::exchange(work, {})();
    result.set_value();
  } catch (...) {
    result.set_exception(std::current_exception());
  }
}

IoThreads::~IoThreads() {
  const std::lock_guard lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

std::shared_future<void> IoThreads::start(Deferred request) {
  Request next{std::move(request)};
  std::shared_future<void> result = next.result.get_future();
  std::unique_lock lock(mutex_);
  if (waiting_.size() >= idle_ && threads_.size() < most_threads_) add_thread();
  if (threads_.empty()) {
    lock.unlock();
    next.run();
    return result;
  }
  waiting_.push_back(std::move(next));
  lock.unlock();
  changed_.notify_one();
  return result;
}

void IoThreads::add_thread() {
  // Under a limit on address space or tasks, the threads that sort come first.
  if (threads_.empty()) most_threads_ = std::min<std::size_t>(most_threads_, most_threads() / 2);
  if (most_threads_ == 0) return;
  try {
    threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    most_threads_ = threads_.size();
  }
}

void IoThreads::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    changed_.wait(lock, [&] { return ending_ || !waiting_.empty(); });
    --idle_;
    if (ending_) return;
    Request request = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    request.run();
    lock.lock();
  }
}

}  // namespace vastsort
