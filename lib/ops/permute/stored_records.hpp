// Records of one size that wait in memory or temporary space.
#pragma once

#include "ops/unsorted_workload.hpp"
#include "spill/run.hpp"

namespace vastsort {

/// A run that belongs to no sort, so that it can outlive one.
class StoredRecords {
 public:
  /// The layout's keys, if it has any, must be in order. Up to `most_memory` bytes of them stay in memory.
  StoredRecords(Job& job, const Layout& layout, std::uint64_t most_memory)
      : context_(job, RecordForms(layout, Options{}), smallest_workload(job, layout.record_size)),
        store_(context_),
        run_(store_) {
    store_.memory().keep_free(left_after(job.budget().total(), most_memory));
  }

  Run& run() { return run_; }

 private:
  /// It has no slices, so it must not take the memory for them.
  static Workload smallest_workload(Job& job, std::size_t stride) {
    Workload load = unsorted_workload(job, stride, std::nullopt);
    load.threads = 1;
    return load;
  }

  SortContext context_;
  FrameStore store_;
  Run run_;
};

}  // namespace vastsort
