// Fills a new regular file from many threads.
#pragma once

#include <algorithm>
#include <memory>
#include <thread>
#include <vector>

#include "io/direct_writer.hpp"
#include "io/file_mapping.hpp"

namespace vastsort {

/// Linux lets one write() into a file at a time, so many threads go faster through a mapping. Only space
/// that the file system has promised is mapped, which rules out SIGBUS.
class FileWriter : public Sink {
 public:
  /// Nobody else may shrink the file.
  explicit FileWriter(const File& file) : file_(file) {}

  void expect(std::uint64_t bytes) { expected_ = bytes; }
  void allow_mapping(std::uint64_t memory);

  /// As OutputFile::bypass_cache(). It overrides allow_mapping().
  void bypass_cache(std::uint64_t memory) { direct_memory_ = memory; }

  /// Allocates one byte too many, so that a file that is left unfinished does not look like whole records.
  void overhang() { overhang_ = 1; }

  /// Where the next byte goes.
  std::uint64_t position() const { return position_; }

  /// Where the space ends that the file has been given, or will need for the bytes so far.
  std::uint64_t extent() const { return std::max(position_, allocated_); }

  /// The least size that the file will have.
  std::uint64_t needed() const { return std::max(position_, expected_.value_or(0)); }

  /// Leaves what precedes `offset` to other writers. Call it before append().
  void skip_to(std::uint64_t offset) { start_ = position_ = allocated_ = sent_to_disk_ = offset; }

  /// Starts writing to the disk early, for a file that will be flushed.
  void write_behind() { write_behind_ = true; }

  /// Has so many threads fault in the expected pages in the background. The end stops them too.
  void warm_up(unsigned threads, Warmth warmth);
  void stop_warming();

  Deferred append(ConstBytes bytes) override;
  void restart();

  /// Waits for the writes in the background. Call it once the work of all appends has run.
  void finish();

  /// Finishes, and gives back the space beyond the last byte.
  void trim();

 private:
  bool allocate(std::uint64_t end);
  bool start_direct_writer(std::uint64_t offset);
  Deferred through_mapping(ConstBytes bytes, std::uint64_t offset);

  const File& file_;
  std::optional<std::uint64_t> expected_;
  std::uint64_t lead_ = 0;  // How far ahead pages are prepared; zero if the file is not to be mapped.
  bool write_behind_ = false;
  std::optional<std::uint64_t> direct_memory_;
  std::uint64_t overhang_ = 0;
  std::uint64_t start_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t allocated_ = 0;
  std::uint64_t next_allocation_ = 0;
  std::uint64_t prepared_ = 0;
  std::uint64_t sent_to_disk_ = 0;
  std::shared_ptr<FileMapping> mapping_;
  std::unique_ptr<DirectWriter> direct_;
  std::vector<std::jthread> warmers_;
};

}  // namespace vastsort
