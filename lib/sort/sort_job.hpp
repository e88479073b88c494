// The steps that sorting files, sorting memory and permuting have in common.
#pragma once

#include <functional>

#include "io/output_file.hpp"
#include "sort/external_sort.hpp"

namespace vastsort {

struct SortRequest {
  const Shape& shape;
  std::function<std::unique_ptr<Source>()> open_input;
  bool repeatable = false;  // Whether the input can be opened, and the sort written, a second time.
  std::size_t line_size = 0;
  OutputFile* output = nullptr;

  // For a sort that takes one share of a larger input.
  std::uint64_t first_position = 0;
  std::size_t peers = 0;
};

/// Reads and sorts the input on the right device, and calls `write` with the result.
/// Returns the number of input records.
std::uint64_t run_sort(Job& job, const SortRequest& request, const std::function<void(ExternalSort&)>& write);

/// Tells the output its size, if the number of records decides that and is known.
void announce(OutputFile& output, const OutputFormat& format, std::size_t record_size,
              std::optional<std::uint64_t> records);

/// Writes the header and then the records. Returns their number.
std::uint64_t write_with_header(ExternalSort& sort, OutputFile& output, const OutputFormat& format,
                                std::size_t record_size);

}  // namespace vastsort
