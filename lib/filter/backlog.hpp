// Groups that a stage lets through, but that are too many to leave with a slice. See Stage::take_backlog().
#pragma once

#include "spill/run.hpp"

namespace vastsort {

/// It keeps them in memory as far as the budget has room, and on the disk otherwise.
class Backlog {
 public:
  explicit Backlog(SortContext& context) : context_(context), store_(context) {}

  /// For groups that may be added later. It must end before the backlog does. Thread-safe.
  std::shared_ptr<Run> make_run() { return std::make_shared<Run>(store_); }

  /// Thread-safe.
  bool empty() const { return is_empty_; }

  void add(std::shared_ptr<Run> run);

  /// Only if it is not empty.
  Deferred append(const Records& groups) { return runs_.back()->append(groups); }

  /// Empties it. The work of all appends must have run. The stream must outlive its slices.
  SliceStream take_slices();

 private:
  Slice slice_from(Source& source);

  SortContext& context_;
  FrameStore store_;
  Pool<RecordBuffer> buffers_;
  std::vector<std::shared_ptr<Run>> runs_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace vastsort
