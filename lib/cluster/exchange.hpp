// Brings each rank the segments of its range, piece by piece, while it merges them.
#pragma once

#include "cluster/cluster.hpp"
#include "cluster/segment.hpp"

namespace vastsort::mpi {

struct ExchangeRequest {
  const Runs& own;                  // Consumed.
  std::span<const Segment> wanted;  // None is empty.
  std::size_t stride;               // As Records::stride().
  MemoryBudget& budget;
  std::uint64_t memory;  // What it may take for pieces on their way. Each segment gets two at least.
  bool reads_ahead;      // For runs that are not in the page cache.
};

struct Traffic {
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
};

using Segments = std::vector<std::unique_ptr<SortedSequence>>;
using MergeSegments = std::function<void(Segments)>;

/// Calls `merge` with the wanted segments, and serves the other ranks until all have finished. `merge` may
/// consume each segment once. It need not read to the end, and must not start a round.
Traffic exchange(Cluster& cluster, const ExchangeRequest& request, const MergeSegments& merge);

}  // namespace vastsort::mpi
