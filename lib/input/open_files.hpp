// Keeps a few of many files open, for any number of threads.
#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "io/file.hpp"

namespace vastsort {

class OpenFiles {
 public:
  /// Calls `work` with the file that `key` stands for, after `open` if it is not open. Waits while all
  /// descriptors are in use. With `keep`, the file stays open, and so keeps the kernel's read-ahead going.
  void use(std::size_t key, bool keep, const std::function<File()>& open,
           const std::function<void(const File&)>& work);

 private:
  struct Slot {
    std::optional<File> file;
    std::size_t key = 0;
    unsigned users = 0;
    std::uint64_t last_use = 0;
  };

  Slot* find(std::size_t key);

  std::mutex mutex_;
  std::condition_variable freed_;
  std::array<Slot, 16> slots_;
  std::uint64_t uses_ = 0;
};

}  // namespace vastsort
