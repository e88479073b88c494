// Takes sorted slices, from a chunk or a merge, through the stages that the options ask for, to a run or the
// output. Runs pass the same stages as the output, so records that will be dropped are never spilled.
#pragma once

#include "io/sink.hpp"
#include "stages/verify.hpp"

namespace vastsort {

/// Either a run, whose groups will be read and pass a list of stages again, or the output.
struct Destination {
  Destination(RecordSink& run) : run(&run) {}
  Destination(Sink& output, const OutputFormat& format) : output(&output), format(&format) {}

  RecordSink* run = nullptr;
  Sink* output = nullptr;
  const OutputFormat* format = nullptr;
};

/// How many bytes of progress to report for records that have been made.
using ProgressScale = std::function<std::uint64_t(const Records&)>;

class StageList {
 public:
  /// `order` is the context's record order or group order, as the slices are.
  StageList(SortContext& context, const RecordOrder& order, RecordTally& tally, Destination destination,
            ProgressScale progress = {});

  /// Each call continues the order where the last one ended.
  void push(const SliceStream& next, std::size_t most_slots = SIZE_MAX);

  /// False once the limit is reached, unless the rest must still be verified.
  bool wants_more() const;

  /// Returns the number of records written.
  std::uint64_t close();

 private:
  class LimitStage;

  std::vector<Step> steps_from(std::size_t first_stage) const;

  Flow flow_;
  ProgressScale progress_;
  std::vector<std::unique_ptr<Stage>> stages_;
  const LimitStage* limit_ = nullptr;
};

}  // namespace vastsort
