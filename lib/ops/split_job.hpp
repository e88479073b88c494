// The output of a sort with --split or --split-size.
#pragma once

#include "io/split_output.hpp"
#include "sort/sort_job.hpp"

namespace vastsort {

class SplitJob {
 public:
  /// Refuses a bad pattern, and parts that would be left over, before any work.
  SplitJob(Job& job, const std::string& pattern, const OutputFormat& format);

  SplitOutput& output() { return output_; }

  /// Has the rows of the request measured as they are read, if that spares a pass over the sorted ones.
  void measure_rows(SortRequest& request);

  /// Returns the number of records written. It starts over if it is called again.
  std::uint64_t write(ExternalSort& sort);

 private:
  SplitRule rule_for(ExternalSort& sort) const;

  const Options& options_;
  const OutputFormat& format_;
  SplitOutput output_;
  Reservation compressors_;
  bool measures_rows_ = false;
  std::atomic<std::uint64_t> row_bytes_ = 0;
};

}  // namespace vastsort
