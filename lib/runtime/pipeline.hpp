// The TBB pipeline that every pass over the records runs on.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "io/sink.hpp"

namespace vastsort {

/// One step for a piece of work. A lane is a number below `lanes` that the piece keeps to itself from first
/// stage to last, so callers index their buffers by it.
struct Stage {
  bool in_order;  // One piece at a time, in the order of their start; otherwise in parallel.
  std::function<void(std::size_t lane)> work;
};

/// Calls `start`, in order, until it returns false, and takes each piece through the stages.
void run_pipeline(std::size_t lanes, const std::function<bool(std::size_t lane)>& start,
                  const std::vector<Stage>& stages);

/// Calls `work` for each index below `count`, in parallel.
void for_each_index(std::size_t count, std::size_t lanes,
                    const std::function<void(std::size_t lane, std::size_t index)>& work);

struct Batch {
  std::size_t lane = 0;
  std::uint64_t first = 0;  // How many records this scan read before these.
  std::size_t count = 0;
  std::byte* records = nullptr;
};

struct ScanSteps {
  /// Where a lane's next records go. An empty buffer ends the scan early.
  std::function<Bytes(std::size_t lane, std::uint64_t records_so_far)> buffer;
  std::function<void(const Batch&)> in_parallel{};
  std::function<void(const Batch&)> in_order{};  // After in_parallel.
};

/// Reads a source in parallel. Returns the number of records read.
std::uint64_t scan(Source& source, std::size_t lanes, const ScanSteps& steps);

}  // namespace vastsort
