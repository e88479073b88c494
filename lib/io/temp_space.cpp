#include "io/temp_space.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "io/nameless_file.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// Extents take whole blocks, since only those can be given back.
std::uint64_t whole_blocks(std::uint64_t bytes) {
  constexpr std::uint64_t block = 4096;
  return (bytes + block - 1) / block * block;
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
    : directories_(std::move(directories)), output_directory_(std::move(output_directory)) {
  for (const std::string& directory : directories_) {
    if (!directory.empty() && is_writable_directory(directory)) continue;
    const int error_number = directory.empty() ? ENOENT : errno;
    throw FileError("cannot use the temporary directory (-T) " + quote(directory), error_number);
  }
  const std::size_t count = std::max<std::size_t>(directories_.size(), 1);
  files_per_directory_ = std::max<std::size_t>(most_files / count, 1);
  slots_.resize(count * files_per_directory_);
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

Extent TempSpace::write_to(std::size_t directory, ConstBytes bytes) {
  // A file takes one write at a time, so each thread keeps to its own.
  const auto thread = static_cast<std::size_t>(std::max(tbb::this_task_arena::current_thread_index(), 0));
  const std::size_t number = directory * files_per_directory_ + thread % files_per_directory_;
  Slot& slot = slots_[number];
  {
    const std::lock_guard lock(slot.creation);
    if (slot.file.descriptor() < 0) {
      slot.file = create_in(directories_[directory]);
      // What follows an extent in its file belongs to another part of the run; prefetch() knows better.
      ::posix_fadvise(slot.file.descriptor(), 0, 0, POSIX_FADV_RANDOM);
    }
  }
  const Extent extent{slot.end.fetch_add(whole_blocks(bytes.size())),
                      static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint32_t>(number)};
  try {
    slot.file.write_at(bytes, extent.offset);
  } catch (const FileError&) {
    give_back(extent);
    throw;
  }
  bytes_written_ += bytes.size();
  return extent;
}

std::uint64_t TempSpace::bytes_taken() {
  std::uint64_t bytes = 0;
  for (Slot& slot : slots_) {
    const std::lock_guard lock(slot.creation);
    struct stat status {};
    if (::fstat(slot.file.descriptor(), &status) == 0) bytes += status.st_blocks * std::uint64_t{512};
  }
  return bytes;
}

Extent TempSpace::write(ConstBytes bytes) {
  choose_directories();
  const std::size_t first = next_directory_++;
  for (std::size_t tried = 1;; ++tried) {
    try {
      return write_to((first + tried) % directories_.size(), bytes);
    } catch (const FileError& error) {
      if (tried < directories_.size()) continue;
      const std::uint64_t needed = std::max(required_, bytes_taken() + bytes.size());
      fail("cannot write temporary files in {}: {}; at least {} bytes are needed; name another disk with -T",
           directory_names(), std::generic_category().message(error.error_number), needed);
    }
  }
}

void TempSpace::read(Extent extent, std::byte* to) const {
  try {
    slots_[extent.file].file.read_at({to, extent.size}, extent.offset);
  } catch (const Error& error) {
    fail("{}; name another disk with -T", error.what());
  }
}

void TempSpace::prefetch(Extent extent) const {
  if (bytes_written_ <= cached_bytes_) return;
  ::posix_fadvise(slots_[extent.file].file.descriptor(), extent.offset, extent.size, POSIX_FADV_WILLNEED);
}

void TempSpace::give_back(Extent extent) const {
  // Where the file system cannot do this, the space comes back when the job ends.
  ::fallocate(slots_[extent.file].file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              extent.offset, whole_blocks(extent.size));
}

}  // namespace vastsort
