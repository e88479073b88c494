// Takes the ranks' runs to the output: each rank finds its range of the order, merges it and writes it.
#pragma once

#include "cluster/cluster_sort.hpp"
#include "cluster/shared_output.hpp"
#include "sort/external_sort.hpp"

namespace vastsort::mpi {

/// Every rank calls it, once its own sort is left in runs. `compressor_bytes` have been reserved for a
/// compressed format. Sets the share and the traffic of `stats`.
void write_range(Cluster& cluster, ExternalSort& sort, const OutputFormat& format,
                 std::uint64_t compressor_bytes, SharedOutput& output, RankStats& stats);

}  // namespace vastsort::mpi
