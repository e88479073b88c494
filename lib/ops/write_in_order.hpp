// Takes records that need no sorting through the stages that a sort's output passes.
#pragma once

#include "format/file_format.hpp"
#include "io/sink.hpp"
#include "plan/job.hpp"
#include "record/source.hpp"

namespace vastsort {

/// Writes the source's records, each of `stride` bytes, as far as --limit lets them. The format's header is
/// the caller's to write. Returns the number of records written.
std::uint64_t write_in_order(Job& job, Source& source, std::size_t stride, Sink& output,
                             const OutputFormat& format);

}  // namespace vastsort
