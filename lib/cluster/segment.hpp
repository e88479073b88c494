// How ranks speak of each other's runs.
#pragma once

#include <cstdint>
#include <vector>

#include "spill/run.hpp"

namespace vastsort::mpi {

/// A rank's own runs, in input order.
using Runs = std::vector<Run*>;

/// A stretch of some rank's run.
struct Segment {
  std::uint64_t rank = 0;
  std::uint64_t run = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t weight = 0;        // An estimate, for records with offsets.
  std::uint64_t piece_weight = 0;  // That of the run's heaviest frame. Records travel a frame at a time.

  SourceSize size() const { return {.records = count, .weight = weight, .memory = weight}; }
};

}  // namespace vastsort::mpi
