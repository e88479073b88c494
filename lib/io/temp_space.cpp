#include "io/temp_space.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <cstdlib>
#include <limits>
#include <set>

#include "io/nameless_file.hpp"
#include "io/staged_file.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// The share of bypass_cache()'s memory that finished reads may leave for later ones.
constexpr std::uint64_t idle_read_share = 4;

/// A read of a long extent takes no more memory than this beside its destination.
constexpr std::size_t longest_copied_read = 1 << 20;

template <class Work>
void advise_another_disk(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    fail("{}; name another disk with -T", error.what());
  }
}

bool is_writable_directory(const std::string& path) {
  return ::faccessat(AT_FDCWD, (path + "/.").c_str(), W_OK | X_OK, AT_EACCESS) == 0;
}

bool is_in_ram(const std::string& path) {
  struct statfs system {};
  return ::statfs(path.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

std::string default_directory(const std::string& output_directory) {
  const char* from_environment = std::getenv("TMPDIR");
  for (const std::string& candidate :
       {std::string(from_environment ? from_environment : ""), output_directory, std::string("/var/tmp")}) {
    if (!candidate.empty() && is_writable_directory(candidate) && !is_in_ram(candidate)) return candidate;
  }
  fail(
      "the input does not fit in memory, and none of $TMPDIR, the output's directory and /var/tmp is a "
      "writable directory on a disk; name one with -T");
}

File create_in(const std::string& directory) {
  return NamelessFile(directory, "a temporary file in " + quote(directory), S_IRUSR | S_IWUSR).release();
}

}  // namespace

TempSpace::TempSpace(std::vector<std::string> directories, std::filesystem::path output_directory,
                     std::size_t most_files)
    : directories_(std::move(directories)),
      output_directory_(std::move(output_directory)),
      holes_(std::bind_front(&TempSpace::punch, this), std::bind_front(&TempSpace::least_room, this)) {
  for (const std::string& directory : directories_) {
    if (!directory.empty() && is_writable_directory(directory)) continue;
    const int error_number = directory.empty() ? ENOENT : errno;
    throw FileError("cannot use the temporary directory (-T) " + quote(directory), error_number);
  }
  const std::size_t count = std::max<std::size_t>(directories_.size(), 1);
  slots_per_directory_ = std::max<std::size_t>(most_files / count, 1) + 1;
  slots_.resize(count * slots_per_directory_);
}

TempSpace::~TempSpace() = default;

const File& TempSpace::Slot::file() const {
  return staged ? staged->file() : cached;
}

void TempSpace::choose_directories() {
  const std::lock_guard lock(choice_);
  if (directories_.empty()) directories_.push_back(default_directory(output_directory_));
}

std::string TempSpace::directory_names() const {
  std::string names;
  for (const std::string& directory : directories_) names += (names.empty() ? "" : ", ") + quote(directory);
  return names;
}

std::uint64_t TempSpace::least_room() const {
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  for (const std::string& directory : directories_)
    least = std::min(least, free_space(directory).value_or(0));
  return least;
}

void TempSpace::require(std::uint64_t bytes) {
  choose_directories();
  required_ = bytes;
  std::set<dev_t> disks;
  std::uint64_t room = 0;
  for (const std::string& directory : directories_) {
    struct stat status {};
    const auto available = free_space(directory);
    if (!available || ::stat(directory.c_str(), &status) != 0) return;
    if (disks.insert(status.st_dev).second) room += *available;
  }
  if (room >= bytes) return;
  fail("not enough space for temporary files in {}: {} bytes needed, {} free; name a larger disk with -T",
       directory_names(), bytes, room);
}

void TempSpace::bypass_cache(std::uint64_t memory) {
  const std::lock_guard lock(choice_);
  if (bypasses_cache_) return;
  read_buffers_.emplace(memory / idle_read_share);
  staging_memory_ = memory - memory / idle_read_share;
  bypasses_cache_ = true;
}

Extent TempSpace::write_cached(std::size_t directory, ConstBytes bytes) {
  // A file takes one write at a time, so each thread keeps to its own.
  const auto thread = static_cast<std::size_t>(std::max(tbb::this_task_arena::current_thread_index(), 0));
  const std::size_t number = directory * slots_per_directory_ + thread % (slots_per_directory_ - 1);
  Slot& slot = slots_[number];
  {
    const std::lock_guard lock(slot.creation);
    if (slot.cached.descriptor() < 0) {
      slot.cached = create_in(directories_[directory]);
      // What follows an extent in its file belongs to another part of the run; fetch() knows better.
      ::posix_fadvise(slot.cached.descriptor(), 0, 0, POSIX_FADV_RANDOM);
    }
  }
  // Extents take whole blocks, since only those can be given back.
  const Extent extent{slot.cached_end.fetch_add(block_ceiling(bytes.size())),
                      static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint32_t>(number)};
  try {
    slot.cached.write_at(bytes, extent.offset);
  } catch (const FileError&) {
    punch(extent.file, extent.offset, block_ceiling(extent.size));
    throw;
  }
  return extent;
}

std::size_t TempSpace::staged_slot(std::size_t directory) const {
  return (directory + 1) * slots_per_directory_ - 1;
}

Extent TempSpace::write_staged(std::size_t directory, ConstBytes bytes) {
  const std::size_t number = staged_slot(directory);
  Slot& slot = slots_[number];
  {
    const std::lock_guard lock(slot.creation);
    if (!slot.staged) {
      slot.staged = std::make_unique<StagedFile>(
          create_in(directories_[directory]), staging_memory_ / directories_.size(), directories_.size() > 1);
      ::posix_fadvise(slot.file().descriptor(), 0, 0, POSIX_FADV_RANDOM);
    }
  }
  return {slot.staged->write(bytes), static_cast<std::uint32_t>(bytes.size()),
          static_cast<std::uint32_t>(number)};
}

std::uint64_t TempSpace::bytes_taken() {
  std::uint64_t bytes = 0;
  for (Slot& slot : slots_) {
    const std::lock_guard lock(slot.creation);
    struct stat status {};
    if (::fstat(slot.file().descriptor(), &status) == 0) bytes += status.st_blocks * std::uint64_t{512};
  }
  return bytes;
}

/// Directories take turns, but a slow disk must not hold a fast one up.
std::size_t TempSpace::next_directory() {
  const std::size_t count = directories_.size();
  const std::size_t turn = ++next_directory_;
  for (std::size_t passed = 0; bypasses_cache_ && count > 1 && passed < count; ++passed) {
    const std::size_t directory = (turn + passed) % count;
    Slot& slot = slots_[staged_slot(directory)];
    const std::lock_guard lock(slot.creation);
    if (!slot.staged || !slot.staged->is_backed_up()) return directory;
  }
  return turn % count;
}

Extent TempSpace::write(ConstBytes bytes) {
  choose_directories();
  const std::size_t count = directories_.size();
  const std::size_t first = next_directory();
  for (std::size_t tried = 1;; ++tried) {
    const std::size_t directory = (first + tried - 1) % count;
    try {
      const Extent extent = bypasses_cache_ ? write_staged(directory, bytes) : write_cached(directory, bytes);
      bytes_written_ += bytes.size();
      bytes_in_use_ += bytes.size();
      return extent;
    } catch (const FileError& error) {
      // A full disk gets a second turn, once the space that was held back is free.
      const bool is_full = error.error_number == ENOSPC || error.error_number == EDQUOT;
      if (tried == count && is_full) holes_.flush();
      if (tried < (is_full ? 2 * count : count)) continue;
      const std::uint64_t needed = std::max(required_, bytes_taken() + bytes.size());
      fail("cannot write temporary files in {}: {}; at least {} bytes are needed; name another disk with -T",
           directory_names(), std::generic_category().message(error.error_number), needed);
    } catch (const Error&) {
      advise_another_disk([] { throw; });
    }
  }
}

void TempSpace::read(Extent extent, std::byte* to) const {
  const Slot& slot = slots_[extent.file];
  advise_another_disk([&] {
    if (!slot.staged) return slot.cached.read_at({to, extent.size}, extent.offset);
    for (std::size_t done = 0; done < extent.size;) {
      const std::size_t skipped = (extent.offset + done) % disk_block;
      const std::size_t end = std::min(skipped + (extent.size - done), longest_copied_read);
      const BufferPool::Lease memory = read_buffers_->take(end);
      slot.staged->read_at({memory.get(), block_ceiling(end)}, block_floor(extent.offset + done), end);
      copy_bytes({memory.get() + skipped, end - skipped}, to + done);
      done += end - skipped;
    }
  });
}

Fetch TempSpace::fetch(Extent extent) const {
  Fetch fetch;
  fetch.space_ = this;
  fetch.extent_ = extent;
  if (!bypasses_cache_ || extent.size == 0) return fetch;
  const Slot& slot = slots_[extent.file];
  if (!slot.staged) {
    ::posix_fadvise(slot.cached.descriptor(), extent.offset, extent.size, POSIX_FADV_WILLNEED);
    return fetch;
  }
  const std::size_t end = extent.offset % disk_block + extent.size;
  fetch.memory_ = read_buffers_->take(end);
  fetch.arrival_ = slot.staged->start_reading([&file = *slot.staged, wanted = std::weak_ptr(fetch.memory_),
                                               offset = block_floor(extent.offset), end] {
    if (const auto memory = wanted.lock()) file.read_at({memory.get(), block_ceiling(end)}, offset, end);
  });
  return fetch;
}

ConstBytes Fetch::wait(Bytes room) {
  assert(space_ != nullptr && (has_memory() || room.size() >= extent_.size));
  if (!has_memory()) {
    space_->read(extent_, room.data());
    return room.first(extent_.size);
  }
  advise_another_disk([&] { arrival_.get(); });
  return {memory_.get() + extent_.offset % disk_block, extent_.size};
}

void TempSpace::give_back(Extent extent) const noexcept {
  try {
    if (extent.size == 0) return;
    const std::uint64_t in_use = bytes_in_use_.fetch_sub(extent.size);
    // Dropping cached pages is work for a core, which one thread in the background could not keep up with.
    if (!bypasses_cache_ && holes_.are_quick()) return holes_.punch_now(extent);
    holes_.add(extent, in_use);
  } catch (const std::exception&) {
    // The space comes back when the job ends. A lost write is reported to whoever reads or writes next.
    return;
  }
}

void TempSpace::punch(std::uint32_t file, std::uint64_t offset, std::uint64_t size) const {
  const Slot& slot = slots_[file];
  if (slot.staged) slot.staged->settle(offset, size);
  // Where the file system cannot do this, the space comes back when the job ends.
  ::fallocate(slot.file().descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

}  // namespace vastsort
