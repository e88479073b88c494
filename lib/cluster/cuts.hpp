// Divides the order of all ranks' sequences into a range for each rank.
#pragma once

#include "cluster/cluster.hpp"
#include "cluster/sequence.hpp"
#include "plan/shape.hpp"

namespace vastsort::mpi {

struct Range {
  std::vector<Segment> segments;  // Those that are not empty, in input order.
  std::uint64_t start = 0;        // How many groups the lower ranks get.
  std::uint64_t records = 0;
};

/// The ranges are equal to within one record, since ties are broken by input position. If the shape is
/// grouped, a key goes to one rank whole. What is past a limit goes to the last rank.
Range find_range(Cluster& cluster, const Shape& shape, std::span<const Sequence> own);

/// Where part `part` starts, when `total` things are divided evenly.
std::uint64_t even_cut(std::uint64_t total, std::size_t part, std::size_t parts);

}  // namespace vastsort::mpi
