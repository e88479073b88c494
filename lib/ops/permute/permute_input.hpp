// Applies an index to the records of an input, and writes them under their header.
#pragma once

#include "io/output_file.hpp"
#include "ops/permute/index_reader.hpp"

namespace vastsort {

// Each sets the job's numbers of records read and written.

void permute_binary(Job& job, IndexReader& index, InputSet& inputs, OutputFile& output,
                    const OutputFormat& format);

/// The inputs must give rows without keys.
void permute_rows(Job& job, IndexReader& index, InputSet& inputs, OutputFile& output,
                  const OutputFormat& format);

}  // namespace vastsort
