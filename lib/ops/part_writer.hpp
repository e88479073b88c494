// Writes the parts of a split output, each with its own header and compressed stream.
#pragma once

#include <future>

#include "io/split_output.hpp"
#include "stages/splitting.hpp"

namespace vastsort {

/// A part is finished while later ones are written, but only as many are open as the memory allows.
class PartWriter final : public PartSink {
 public:
  struct Setup {
    const OutputFormat& format;
    std::uint64_t compressor_bytes;
    std::uint64_t usual_part_bytes;
    bool bypasses_cache;

    /// Of each part. Needed only for headers that hold them and cannot be rewritten.
    std::vector<std::uint64_t> records{};
  };

  PartWriter(SplitOutput& output, const Plan& plan, Setup setup);

  Deferred append(ConstBytes bytes, std::uint64_t records) override;
  Deferred begin_next_part() override;

  /// Adds empty parts until there are `least_parts`, and finishes all.
  void finish(std::uint64_t least_parts);

 private:
  /// The first thread that needs it done does it, so none waits for work that has not started.
  using SharedWork = std::shared_future<void>;

  struct Part {
    std::unique_ptr<OutputFile> file;
    std::uint64_t records = 0;
    std::vector<SharedWork> writes{};
  };

  void open_part();
  SharedWork end_part();

  SplitOutput& output_;
  const Plan& plan_;
  const Setup setup_;
  std::size_t most_open_;
  std::size_t opened_ = 0;
  Part part_;
  std::deque<SharedWork> endings_;
};

}  // namespace vastsort
