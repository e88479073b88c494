// The steps that sorting files, sorting memory and permuting have in common: a plan, a device, the two
// passes.
#pragma once

#include "io/output_file.hpp"
#include "sort/external_sort.hpp"

namespace vastsort {

struct SortRequest {
  const RecordForms& forms;
  SourceSize input_size;

  /// Opens the input records from one of them on. Only a repeatable sort asks for any but the first.
  std::function<std::unique_ptr<Source>(std::uint64_t first_record)> open_input;

  bool repeatable = false;  // Whether the input can be opened, and the sort written, a second time.
  std::size_t line_size = 0;
  OutputFile* output = nullptr;

  std::string_view first_rows{};  // Of text, if they are known.

  // For a sort that takes one share of a larger input.
  std::uint64_t first_position = 0;
  std::size_t peers = 0;

  bool can_rewrite = false;  // Whether the sort can be written a second time, even if it is not repeatable.

  std::uint64_t most_memory = UINT64_MAX;  // To plan with less than the budget has left.
};

/// For all records of the inputs, with no output. The sort must be able to be written a second time.
SortRequest request_to_sort(InputSet& inputs, const RecordForms& forms);

using WriteSorted = std::function<void(ExternalSort&)>;

/// Reads and sorts the input on the right device, and calls `write` with the result. If a device that "auto"
/// picked fails during that call, it is called again. Returns the number of input records.
std::uint64_t run_sort(Job& job, const SortRequest& request, const WriteSorted& write);

/// The same, for inputs that are each sorted.
std::uint64_t run_merge(Job& job, InputSet& inputs, const RecordForms& forms, std::size_t line_size,
                        OutputFile* output, const WriteSorted& write);

}  // namespace vastsort
