// A GPU for input that cannot be read again. Each chunk waits in the host's memory while the GPU sorts a
// copy, so a GPU that is lost costs only its work on that chunk.
#pragma once

#include "chunk/device_chunk_sorter.hpp"

namespace vastsort {

struct DeviceHelp {
  /// Whether so much weight, once it has been read, shows that a device will repay its start.
  std::function<bool(std::uint64_t weight)> is_due;

  /// Called once at most, on a thread of its own, while the reading goes on.
  std::function<std::unique_ptr<HelpingDevice>()> open;
};

/// Whether the plan has memory to spare for a device's pinned buffers.
bool has_room_for_help(const SortContext& context);

/// For records with a stride.
std::unique_ptr<ChunkSorter> make_helped_chunk_sorter(SortContext& context, DeviceHelp help);

}  // namespace vastsort
