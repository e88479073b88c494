// Divides the order of all ranks' runs into a range for each rank.
#pragma once

#include "cluster/cluster.hpp"
#include "cluster/segment.hpp"

namespace vastsort::mpi {

struct Range {
  std::vector<Segment> segments;  // Those that are not empty, in input order.
  std::uint64_t start = 0;        // How many groups the lower ranks get.
  std::uint64_t records = 0;
  std::uint64_t weight = 0;  // An estimate, for records with offsets.

  SourceSize size() const { return {.records = records, .weight = weight, .memory = weight}; }
};

/// The ranges are equal to within one record, since ties are broken by input position. If the forms are
/// grouped, a key goes to one rank whole. What is past a limit goes to the last rank.
Range find_range(Cluster& cluster, const RecordForms& forms, const Runs& own, std::uint64_t memory);

}  // namespace vastsort::mpi
