// Reading and writing that leave the page cache to other programs.
#pragma once

#include <atomic>

#include "io/file.hpp"

namespace vastsort {

/// Offsets, sizes and addresses of direct transfers are multiples of this, which suits all common disks.
inline constexpr std::size_t disk_block = 4096;

constexpr std::uint64_t block_floor(std::uint64_t bytes) {
  return bytes / disk_block * disk_block;
}

constexpr std::uint64_t block_ceiling(std::uint64_t bytes) {
  return block_floor(bytes + disk_block - 1);
}

/// How to cut `memory` into buffers for direct transfers. Each has one block or more.
struct TransferBuffers {
  explicit TransferBuffers(std::uint64_t memory);
  TransferBuffers(std::size_t bytes, std::size_t count) : bytes(bytes), count(count) {}

  std::size_t bytes;
  std::size_t count;
};

/// A disk is at its fastest with about so many large requests in flight.
inline constexpr std::size_t requests_in_flight = 4;

/// Uses O_DIRECT. Once that is refused, at the start or for any request, it goes through the cache and drops
/// the pages behind it. Thread-safe.
class UncachedFile {
 public:
  /// Changes the flags of `file`, so no one else may share them.
  explicit UncachedFile(File file);

  const File& file() const { return file_; }
  bool is_direct() const { return is_direct_; }

  /// The file may end within `blocks`, but not within their first `least` bytes.
  void read_at(Bytes blocks, std::uint64_t offset, std::size_t least) const;

  /// Returns when the disk has the bytes.
  void write_at(ConstBytes blocks, std::uint64_t offset) const;

 private:
  bool set_direct(bool direct) const;
  bool try_direct(const Deferred& transfer) const;
  void drop_from_cache(std::uint64_t offset, std::size_t size) const;

  File file_;
  mutable std::atomic<bool> is_direct_;
};

}  // namespace vastsort
