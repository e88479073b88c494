// A pipe, a device or an inherited descriptor: written in order, at its own offset.
#pragma once

#include "io/output_file.hpp"
#include "io/pipe_writer.hpp"

namespace vastsort {

class StreamOutput : public OutputFile {
 public:
  StreamOutput(File file, bool sync);

  void bypass_cache(std::uint64_t memory) override;
  void allow_buffers(std::uint64_t memory) override;
  Deferred append(ConstBytes bytes) override;
  void overwrite_start(ConstBytes bytes) override;
  void restart() override;
  void prepare() override { stop_pipe_writer(); }
  void commit() override;

 protected:
  /// A smaller output is over before threads and huge pages would pay.
  static constexpr std::uint64_t small_output = 4 << 20;

  const File& file() const { return file_; }

  /// How many bytes were appended since the start or the last restart, and how many were ever written.
  std::uint64_t position() const { return position_; }
  std::uint64_t written() const { return written_; }

 private:
  void stop_pipe_writer();
  void spare_cache();

  File file_;
  bool sync_;
  std::uint64_t position_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t pipe_memory_ = 0;
  std::optional<std::uint64_t> spared_at_;  // What written_ was when the cache was last relieved.
  std::optional<PipeWriter> pipe_writer_;
};

}  // namespace vastsort
