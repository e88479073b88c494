// Room for temporary data, in nameless files spread over the temporary directories.
#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <mutex>
#include <vector>

#include "io/file.hpp"

namespace vastsort {

struct Extent {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t file = 0;
};

/// Thread-safe. Touches no directory until it is first used.
class TempSpace {
 public:
  /// With no `directories`, one is picked; `output_directory`, which may be empty, is a candidate.
  TempSpace(std::vector<std::string> directories, std::filesystem::path output_directory,
            std::size_t most_files);

  /// Fails now unless `bytes` will fit.
  void require(std::uint64_t bytes);

  /// Goes on to another directory when one is full.
  Extent write(ConstBytes bytes);
  void read(Extent extent, std::byte* to) const;

  /// Starts reading from the disk, once more has been written than is assumed to be cached.
  void prefetch(Extent extent) const;
  void assume_cached(std::uint64_t bytes) { cached_bytes_ = bytes; }

  void give_back(Extent extent) const;
  const std::string& name_of(Extent extent) const { return slots_[extent.file].file.name(); }

  std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  struct Slot {
    std::mutex creation;
    File file{-1, ""};
    std::atomic<std::uint64_t> end = 0;
  };

  void choose_directories();
  Extent write_to(std::size_t directory, ConstBytes bytes);
  std::string directory_names() const;
  std::uint64_t bytes_taken();

  std::vector<std::string> directories_;
  std::filesystem::path output_directory_;
  std::size_t files_per_directory_;
  std::mutex choice_;
  std::deque<Slot> slots_;
  std::atomic<std::size_t> next_directory_ = 0;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  std::uint64_t required_ = 0;
  std::uint64_t cached_bytes_ = 0;
};

}  // namespace vastsort
