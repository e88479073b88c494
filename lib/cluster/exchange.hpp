// Brings each rank the segments of its range, piece by piece, while it merges them.
#pragma once

#include "cluster/cluster.hpp"
#include "cluster/sequence.hpp"
#include "merge/merger.hpp"

namespace vastsort::mpi {

struct ExchangeRequest {
  std::span<const Sequence> own;    // Consumed.
  std::span<const Segment> wanted;  // None is empty.
  std::size_t group_size = 0;
  std::vector<std::size_t> piece_sizes;  // In bytes, for each rank: a frame of its runs.
  std::uint64_t memory = 0;              // For pieces on their way. Each segment gets two at least.
};

struct Traffic {
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
};

/// Calls `merge` with a source for each wanted segment, and serves the other ranks until all have finished.
/// `merge` need not read to the end, and must not start a round.
Traffic exchange(Cluster& cluster, const ExchangeRequest& request,
                 const std::function<void(std::vector<MergeInput>)>& merge);

}  // namespace vastsort::mpi
