// What ranks must have in common, although each opens the inputs for itself.
#pragma once

#include "cluster/cluster.hpp"
#include "input/input.hpp"

namespace vastsort::mpi {

// Each of these is one round at most.

/// Gives -R the leader's seed.
Options with_common_seed(Cluster& cluster, Options options);

/// Fails unless each input can be shared, and has the size that it has on the leader.
void require_same_inputs(Cluster& cluster, const InputSet& inputs);

/// Fails unless the first rows of text get the keys that they get on the leader. Those depend on the types
/// that were guessed for a table's columns, on the machine's locale and on --random-source.
void require_same_keys(Cluster& cluster, InputSet& inputs);

/// Makes the checks that need all the rows of text, once every rank has read its share.
void check_whole_input(Cluster& cluster, const InputFormat& format);

}  // namespace vastsort::mpi
