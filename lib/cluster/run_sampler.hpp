// Picks single records out of a rank's runs, reading as few frames as it can.
#pragma once

#include <map>

#include "cluster/segment.hpp"

namespace vastsort::mpi {

/// Asks for the record at `position`, or for any of the `leeway` records before it.
struct Probe {
  std::uint64_t run;
  std::uint64_t position;
  std::uint64_t leeway;
};

/// A search starts with wide steps, which the runs' landmarks answer. It ends with many small steps within a
/// few frames, so those are kept from one step to the next.
class RunSampler {
 public:
  /// It keeps frames of up to `most_weight` in all, and one in any case.
  RunSampler(const Runs& runs, std::uint64_t most_weight) : runs_(runs), most_weight_(most_weight) {}

  /// The record lasts until the next call.
  Landmark sample(const Probe& probe);

  /// Drops the frames that were not used since the last call.
  void end_step();

 private:
  struct OpenFrame {
    std::unique_ptr<Source> source;
    RecordBuffer buffer;
    Claim claim;
    Records records;
    bool was_used = false;
  };

  const Runs& runs_;
  const std::uint64_t most_weight_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, OpenFrame> frames_;  // By run and first record.
  std::uint64_t weight_ = 0;
};

}  // namespace vastsort::mpi
