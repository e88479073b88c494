// One rank's part in sorting files.
#pragma once

#include "cluster/cluster.hpp"
#include "cluster/exchange.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort::mpi {

struct RankStats {
  Stats stats;
  std::uint64_t share = 0;  // The records or groups in its range of the order.
  Traffic traffic;
};

/// As sort_files(). Every rank calls it, with the same regular files.
RankStats sort_on_cluster(Cluster& cluster, const std::vector<std::string>& inputs, const std::string& output,
                          const Options& options);

}  // namespace vastsort::mpi
