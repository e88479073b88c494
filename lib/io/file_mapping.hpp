// A writable mapping of part of a file that keeps little of it in resident memory.
#pragma once

#include <atomic>
#include <vector>

#include "io/file.hpp"

namespace vastsort {

/// Works in huge pages. Threads that fault on one page together make Linux map it in small ones, which is ten
/// times slower, so each page should be prepared by one thread before others write to it. Thread-safe.
/// The file must have space allocated wherever it is touched.
class FileMapping {
 public:
  static constexpr std::uint64_t page_bytes = 2 << 20;

  /// `start` is a multiple of page_bytes. If Linux refuses, nothing can be written.
  FileMapping(const File& file, std::uint64_t start, std::uint64_t size);
  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;
  ~FileMapping();

  std::uint64_t end() const { return start_ + size_; }

  /// Faults in a range, for writing. False on failure.
  bool prepare(std::uint64_t offset, std::uint64_t size) const;

  /// The same, for reading, which leaves the pages clean.
  bool load(std::uint64_t offset, std::uint64_t size) const;

  /// Drops a range from resident memory. The file's cache keeps it.
  void drop(std::uint64_t offset, std::uint64_t size) const;

  /// Each byte may be written once: a page is dropped when it is complete. False on failure.
  bool write(ConstBytes bytes, std::uint64_t offset);

 private:
  bool advise(std::uint64_t offset, std::uint64_t size, int advice) const;

  std::uint64_t start_;
  std::uint64_t size_;
  std::byte* address_ = nullptr;
  std::vector<std::atomic<std::uint32_t>> written_;  // Bytes of each page.
};

}  // namespace vastsort
