// Writes a finished sort to the job's output, under its header.
#pragma once

#include "io/output_file.hpp"
#include "sort/external_sort.hpp"

namespace vastsort {

/// Tells the output its size, if the number of binary records decides that and is known.
void announce(OutputFile& output, const OutputFormat& format, std::size_t record_size,
              std::optional<std::uint64_t> records);

/// Writes the header and then the records, and then calls `append_trailer`. Returns the number of records.
std::uint64_t write_with_header(ExternalSort& sort, OutputFile& output, const OutputFormat& format,
                                const Deferred& append_trailer = {});

}  // namespace vastsort
