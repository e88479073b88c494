#include "input/open_files.hpp"

#include <memory>

namespace vastsort {

/// The slot that has the file, or else the idle one that was used longest ago, if any.
OpenFiles::Slot* OpenFiles::find(std::size_t key) {
  Slot* oldest = nullptr;
  for (Slot& slot : slots_) {
    if (slot.file && slot.key == key) return &slot;
    if (slot.users == 0 && (oldest == nullptr || slot.last_use < oldest->last_use)) oldest = &slot;
  }
  return oldest;
}

void OpenFiles::use(std::size_t key, bool keep, const std::function<File()>& open,
                    const std::function<void(const File&)>& work) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return find(key) != nullptr; });
  Slot* slot = find(key);
  if (slot->key != key) slot->file.reset();
  const File& file = slot->file ? *slot->file : slot->file.emplace(open());
  slot->key = key;
  slot->last_use = ++uses_;
  ++slot->users;
  lock.unlock();
  const auto release = [&](Slot* used) {
    const std::lock_guard relock(mutex_);
    if (--used->users == 0 && !keep) *used = {};
    freed_.notify_all();
  };
  const std::unique_ptr<Slot, decltype(release)> in_use(slot, release);
  work(file);
}

}  // namespace vastsort
