// What must not outlast a process that dies of a signal.
#pragma once

#include <atomic>
#include <cstdint>

#include "io/file.hpp"

namespace vastsort {

/// Removes the noted names, and cuts the unfinished tails off. The process must end after it, as threads that
/// would change a file stop for good. For signal handlers: it is async-signal-safe.
void remove_unfinished_outputs() noexcept;

/// `path` must stay valid until it is forgotten.
void note_unfinished_name(const char* path);
void forget_unfinished_name(const char* path) noexcept;

/// The end of a file that other processes see, while it may hold space that has not been written yet. Unless
/// it is kept, it is cut off when the object ends, or by remove_unfinished_outputs(). Bytes that other
/// processes have written after it, through the same offset, are never cut off.
class UnfinishedTail {
 public:
  /// The tail starts at `start`, which is the offset and the end of `file`.
  UnfinishedTail(const File& file, std::uint64_t start);
  UnfinishedTail(const UnfinishedTail&) = delete;
  UnfinishedTail& operator=(const UnfinishedTail&) = delete;
  ~UnfinishedTail();

  /// Moves the offset on to `end`, so that others write after the tail. Fails if one has done so already.
  void reserve(std::uint64_t end);

  /// Ends the file at `end`, and leaves the offset there. Fails if that would leave a gap before others'
  /// bytes.
  void keep(std::uint64_t end);

  /// Async-signal-safe.
  void cut_off() const noexcept;

 private:
  bool end_file_at(off_t end) const noexcept;
  [[noreturn]] void fail_on_other_writer() const;

  const File& file_;
  const off_t start_;
  std::atomic<off_t> reserved_;
  std::atomic<bool> is_kept_ = false;
};

/// Lives while a thread extends or writes a file that may have an unfinished tail, and waits for no other
/// thread. Without it, the thread could extend the file again between the cut and the end of the process.
class FileChange {
 public:
  FileChange();
  FileChange(const FileChange&) = delete;
  FileChange& operator=(const FileChange&) = delete;
  ~FileChange();
};

}  // namespace vastsort
