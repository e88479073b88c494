// Objects that threads borrow, so that there are only as many as are in use at once.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace vastsort {

/// Thread-safe. It must outlive what it has lent.
template <class Object>
class Pool {
 public:
  /// Lends the object that came back last, whose memory is the likeliest to be in a cache, or else a new one
  /// from `make`. It comes back when the last copy of the pointer ends.
  template <class Make>
  std::shared_ptr<Object> borrow(const Make& make) {
    std::unique_ptr<Object> object = take_idle();
    if (!object) object = make();
    return {object.release(), [this](Object* returned) { give_back(std::unique_ptr<Object>(returned)); }};
  }

  std::shared_ptr<Object> borrow() {
    return borrow([] { return std::make_unique<Object>(); });
  }

 private:
  std::unique_ptr<Object> take_idle() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(++made_);  // Giving back happens in destructors, where it must not allocate.
      return nullptr;
    }
    std::unique_ptr<Object> object = std::move(idle_.back());
    idle_.pop_back();
    return object;
  }

  void give_back(std::unique_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(object));
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Object>> idle_;
  std::size_t made_ = 0;
};

}  // namespace vastsort
