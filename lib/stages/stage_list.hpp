// Takes sorted slices, from a chunk or a merge, through the stages that the options ask for, to a run or the
// output. Runs pass the same stages as the output, but for its filters, so most records that will be dropped
// are never spilled.
#pragma once

#include "io/sink.hpp"
#include "stages/splitting.hpp"
#include "stages/verify.hpp"

namespace vastsort {

/// Either a run, whose groups will be read and pass a list of stages again, or the output.
struct Destination {
  Destination(RecordSink& run) : run(&run), is_final(false) {}
  Destination(Sink& output, const OutputFormat& format) : output(&output), format(&format) {}
  Destination(SplitDestination parts, const OutputFormat& format) : parts(parts), format(&format) {}

  /// For groups that the sort will not read again.
  static Destination for_good(RecordSink& sink) {
    Destination destination(sink);
    destination.is_final = true;
    return destination;
  }

  RecordSink* run = nullptr;
  Sink* output = nullptr;
  std::optional<SplitDestination> parts;
  const OutputFormat* format = nullptr;
  bool is_final = true;

  /// Each makes a stage that drops groups, or parts of them. Such stages use runs, which are unknown here.
  std::vector<std::function<std::unique_ptr<Stage>(Flow&)>> filters;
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
  void push_from(std::size_t first_stage, const SliceStream& next, std::size_t most_slots);
  bool pass_backlogs_on(std::size_t first_stage);

  Flow flow_;
  ProgressScale progress_;
  std::vector<std::unique_ptr<Stage>> stages_;
  const LimitStage* limit_ = nullptr;
};

}  // namespace vastsort
