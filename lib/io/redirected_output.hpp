// The regular file behind "> file".
#pragma once

#include "io/file_writer.hpp"
#include "io/stream_output.hpp"
#include "io/unfinished.hpp"

namespace vastsort {

/// Whether it is a regular file that is written at an offset. Under O_APPEND, other processes may append at
/// any time, and only write() can take a place that is safe from them.
bool can_write_in_place(const File& file);

/// It starts as a stream. Once the output is known to be large, the file is opened again and written as -o
/// would be. After a failure, only what was streamed stays.
class RedirectedOutput : public StreamOutput {
 public:
  using StreamOutput::StreamOutput;

  void expect(std::uint64_t bytes) override;
  void allow_mapping(std::uint64_t memory) override;
  void bypass_cache(std::uint64_t memory) override;
  void warm_up(unsigned threads, Warmth warmth) override;
  void stop_warming() override;
  Deferred append(ConstBytes bytes) override;
  bool can_take_back() const override { return rest_.has_value(); }
  void restart() override;
  void prepare() override;
  void commit() override;

 private:
  /// The rest of the output, after the bytes that were streamed.
  struct Rest {
    Rest(const File& inherited, File own, std::uint64_t start);

    std::uint64_t start;
    UnfinishedTail tail;  // It outlasts the writer's threads.
    File file;
    FileWriter writer;
  };

  void stop_streaming_if_large(std::uint64_t least_size);
  void configure_writer();

  std::uint64_t expected_ = 0;
  std::optional<std::uint64_t> mapped_memory_;
  std::optional<std::uint64_t> direct_memory_;
  bool must_stream_ = false;
  std::optional<Rest> rest_;
};

}  // namespace vastsort
