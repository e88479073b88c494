// Work that any of several threads may be the first to need.
#pragma once

#include <exception>
#include <mutex>

namespace vastsort {

/// Unlike std::call_once, it does not try again after a failure: every caller gets the same exception.
class Once {
 public:
  /// Returns once the work has been done, by this call or another.
  template <class Work>
  void run(const Work& work) {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(error_);
    if (is_done_) return;
    try {
      work();
    } catch (...) {
      error_ = std::current_exception();
      throw;
    }
    is_done_ = true;
  }

 private:
  std::mutex mutex_;
  bool is_done_ = false;
  std::exception_ptr error_;
};

}  // namespace vastsort
