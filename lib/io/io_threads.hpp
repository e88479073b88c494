// Threads that sleep on the disk, so that those that sort need not.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "io/sink.hpp"

namespace vastsort {

/// Thread-safe. Requests start in the order of their arrival, and threads start when there is work for them.
class IoThreads {
 public:
  explicit IoThreads(std::size_t most_threads) : most_threads_(most_threads) {}

  /// Waits for the requests that have started, and drops the others.
  ~IoThreads();

  /// `request` is destroyed before the result is ready. If no thread can be started, the caller runs it.
  std::shared_future<void> start(Deferred request);

 private:
  struct Request {
    Deferred work;
    std::promise<void> result{};

    void run();
  };

  void add_thread();
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Request> waiting_;
  std::size_t idle_ = 0;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace vastsort
