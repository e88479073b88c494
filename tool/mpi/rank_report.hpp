// The --stats of a whole job.
#pragma once

#include "cluster/cluster_sort.hpp"
#include "command.hpp"

namespace vastsort::mpi {

/// Collective. Returns the report on the leader: the totals with the leader's plan and phases, then each
/// rank.
std::string cluster_report(Cluster& cluster, const RankStats& own, StatsStyle style);

}  // namespace vastsort::mpi
