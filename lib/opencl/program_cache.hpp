// Building programs, through a folder of compiled ones.
#pragma once

#include <filesystem>
#include <string>

#include "opencl/api.hpp"

namespace vastsort::opencl {

/// vastsort in $XDG_CACHE_HOME or ~/.cache; empty if neither is known.
std::filesystem::path default_cache_folder();

/// Whether an earlier job has made the folder. If not, this one makes it for the next.
bool cache_has_lasted(const std::filesystem::path& cache_folder);

/// An empty `cache_folder` means no cache. One that is damaged or cannot be written only costs time.
/// A failure to build reports the compiler's log.
ProgramHandle build_program(cl_context context, cl_device_id device, const std::string& source,
                            const std::string& options, const std::filesystem::path& cache_folder);

}  // namespace vastsort::opencl
