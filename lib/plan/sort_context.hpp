// What all the parts of one sort share.
#pragma once

#include "plan/job.hpp"
#include "plan/plan.hpp"
#include "plan/record_forms.hpp"
#include "record/scratch.hpp"
#include "record/source.hpp"

namespace vastsort {

/// One stretch of a sorted order, yet to be made.
struct Slice {
  /// Works in the scratch of a slot. Unset at the end of the order.
  std::function<Records(std::size_t slot)> make{};

  /// Whether it is one record that outweighs a slot. Copies of it take so much memory that it must go alone.
  bool is_heavy = false;

  explicit operator bool() const { return static_cast<bool>(make); }
};

/// Called in order, for one slice after another.
using SliceStream = std::function<Slice()>;

/// The workload of sorting a source with what is left of the job's budget.
Workload workload_of(Job& job, const RecordForms& forms, const SourceSize& size, std::size_t line_size = 0);

class SortContext {
 public:
  /// Makes the plan, and reserves the memory of its slots.
  SortContext(Job& job, RecordForms forms, const Workload& workload);

  Job& job;
  const RecordForms forms;
  const Workload workload;
  const Plan plan;

  /// The most that a slice weighs, in the record order or the group order.
  std::size_t slice_weight(const RecordOrder& order) const {
    return plan.slice_records * order.least_weight();
  }

  /// Whether writes should go round the page cache, by the size expected or that seen so far.
  bool bypasses_cache(std::uint64_t weight_seen) const;

  /// Made when first used.
  Scratch& scratch(std::size_t slot);

  /// For a context that from now on only keeps runs: gives back the memory of its slots and its output.
  void retire();

 private:
  Reservation reservation_;
  std::vector<std::optional<Scratch>> scratch_;
};

}  // namespace vastsort
