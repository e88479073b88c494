// Room for temporary data, in nameless files spread over the temporary directories.
#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "io/buffer_cache.hpp"
#include "io/extent.hpp"
#include "io/file.hpp"
#include "io/hole_puncher.hpp"

namespace vastsort {

class StagedFile;
class TempSpace;

/// A read that may have started. It may be dropped at any time, but waiting needs its TempSpace.
class Fetch {
 public:
  Fetch() = default;

  /// The extent's bytes: in `room`, which must be large enough, or in the Fetch's own memory until it ends.
  ConstBytes wait(Bytes room);

  /// Whether it holds memory of about the extent's size. If so, wait() needs no room.
  bool has_memory() const { return memory_ != nullptr; }

 private:
  friend class TempSpace;

  const TempSpace* space_ = nullptr;
  Extent extent_;
  BufferPool::Lease memory_;
  std::shared_future<void> arrival_;
};

/// Thread-safe. Touches no directory until it is first used.
class TempSpace {
 public:
  /// With no `directories`, one is picked; `output_directory`, which may be empty, is a candidate.
  TempSpace(std::vector<std::string> directories, std::filesystem::path output_directory,
            std::size_t most_files);
  ~TempSpace();

  /// Fails now unless `bytes` will fit.
  void require(std::uint64_t bytes);

  /// Later writes go round the page cache, in the background, through buffers of `memory` in all. Their
  /// errors come from a later write, read or wait. The memory of live Fetches comes on top. Only the first
  /// call counts.
  void bypass_cache(std::uint64_t memory);

  /// Goes on to another directory when one is full.
  Extent write(ConstBytes bytes);

  /// `extent` may be any part of one that was written, here and in fetch().
  void read(Extent extent, std::byte* to) const;

  /// Starts reading in the background, if the bytes are not expected in the page cache.
  Fetch fetch(Extent extent) const;

  /// For a whole extent, once.
  void give_back(Extent extent) const noexcept;

  const std::string& name_of(Extent extent) const { return slots_[extent.file].file().name(); }
  std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  /// One file, made when it is first written. Each directory's last slot is staged, and the others are
  /// cached.
  struct Slot {
    const File& file() const;

    std::mutex creation;
    File cached{-1, ""};
    std::atomic<std::uint64_t> cached_end = 0;
    std::unique_ptr<StagedFile> staged;
  };

  void choose_directories();
  std::size_t next_directory();
  std::size_t staged_slot(std::size_t directory) const;
  Extent write_cached(std::size_t directory, ConstBytes bytes);
  Extent write_staged(std::size_t directory, ConstBytes bytes);
  void punch(std::uint32_t file, std::uint64_t offset, std::uint64_t size) const;
  std::string directory_names() const;
  std::uint64_t least_room() const;
  std::uint64_t bytes_taken();

  std::vector<std::string> directories_;
  std::filesystem::path output_directory_;
  std::size_t slots_per_directory_;
  std::mutex choice_;
  std::deque<Slot> slots_;
  std::atomic<std::size_t> next_directory_ = 0;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  mutable std::atomic<std::uint64_t> bytes_in_use_ = 0;
  std::uint64_t required_ = 0;

  std::atomic<bool> bypasses_cache_ = false;  // The next two are set before it.
  std::uint64_t staging_memory_ = 0;
  mutable std::optional<BufferCache> read_buffers_;

  mutable HolePuncher holes_;
};

}  // namespace vastsort
