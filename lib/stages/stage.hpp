// A stage does one thing to sorted slices on their way out. See StageList.
#pragma once

#include "plan/sort_context.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {

/// What the stages of one list work on.
struct Flow {
  SortContext& context;

  /// The records in each slot. A stage that rewrites them uses the buffer of the slot's scratch that they are
  /// not in, and replaces them here.
  std::vector<Records> slices;
};

class Stage {
 public:
  virtual ~Stage() = default;

  /// What happens to each slice. Slices may be empty.
  virtual std::vector<Step> steps() = 0;

  /// Once all slices have passed: the records that it has held back, for the stages after it.
  virtual Records take_held_back() { return {}; }

  /// Whether it lets through more than its slices can take along. No further slice then starts until the
  /// backlog has been taken. May be called beside the steps.
  virtual bool has_backlog() const { return false; }

  /// With no slice in flight: what follows the slices that have left it, for the stages after it.
  virtual SliceStream take_backlog() { return {}; }

  /// Whether it will let nothing more through. May be called beside the steps.
  virtual bool is_full() const { return false; }

  /// Whether it must see all the records, even those that no later stage wants.
  virtual bool needs_all() const { return false; }
};

/// Takes groups as they are, as a run does. Appending works as it does for a Sink.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual Deferred append(const Records& records) = 0;
};

}  // namespace vastsort
