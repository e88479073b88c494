// Where a job sorts its chunks.
#pragma once

#include "chunk/chunk_sorter.hpp"
#include "io/output_file.hpp"

namespace vastsort {

/// Fails if the job names a device that is missing, for a job that turns out to need none.
void require_named_device(Job& job);

/// Calls `attempt` with "cpu" or the device to use. If a device that "auto" picked fails, it is called again
/// with "cpu". "auto" picks a device only if `repeatable`.
void with_device(Job& job, const Demand& demand, bool repeatable,
                 const std::function<void(const std::string& device)>& attempt);

/// `output`, if any, is warmed up while a device starts.
std::unique_ptr<ChunkSorter> open_chunk_sorter(Workspace& workspace, const std::string& device,
                                               OutputFile* output);

}  // namespace vastsort
