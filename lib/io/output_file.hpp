// The job's output. A regular file appears under its name whole or not at all.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/nameless_file.hpp"
#include "io/sink.hpp"

namespace vastsort {

/// With buffers, an append may do the work of earlier ones, and may report their errors. So the bytes of work
/// that will never run must stay valid until the last append, or until restart().
class OutputFile : public Sink {
 public:
  /// Says how many bytes will come in all, so that a full disk is found now.
  virtual void expect(std::uint64_t /*bytes*/) {}

  /// Lets many threads write side by side, with about so much of the file in resident memory.
  virtual void allow_mapping(std::uint64_t /*memory*/) {}

  /// Has a file written round the page cache, in the background, through buffers of `memory` in all. Call it
  /// before the first append.
  virtual void bypass_cache(std::uint64_t /*memory*/) {}

  /// Lets a pipe be filled in the background, through buffers of `memory` in all.
  virtual void allow_buffers(std::uint64_t /*memory*/) {}

  /// Has so many threads make the expected bytes cheap to write, in the background.
  virtual void warm_up(unsigned /*threads*/, Warmth /*warmth*/) {}
  virtual void stop_warming() {}

  /// Whether overwrite_start() works. Call that only once the work of all appends has run.
  virtual bool is_seekable() const { return false; }
  virtual void overwrite_start(ConstBytes bytes) = 0;

  /// Whether nobody will use what is appended from now on, should it be followed by restart() or a failure.
  virtual bool can_take_back() const { return is_seekable(); }

  /// The same bytes are about to be appended again from the first. No earlier work may run any more.
  virtual void restart() = 0;

  /// Leaves all writing to whoever opens the returned draft. Empty unless the output is a regular file.
  virtual std::filesystem::path share() { return {}; }

  /// Does the slow part of commit(), so that a last check can follow it. Nothing may be appended after it.
  virtual void prepare() {}

  /// Without this call a regular file is discarded.
  virtual void commit() = 0;
};

/// The directory in which a regular output file would be made; empty for any other output.
std::filesystem::path output_directory(const std::string& path);

/// Fails if the output of `option`, which writes no records, would go to one of the inputs.
void keep_report_off_inputs(std::string_view option, const std::vector<std::string>& inputs,
                            const std::string& path);

/// "-" is standard output. Binary output to a terminal is refused.
std::unique_ptr<OutputFile> open_output(const std::string& path, bool binary, bool sync);

}  // namespace vastsort
