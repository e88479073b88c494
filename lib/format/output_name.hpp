// What a file's name promises about its content.
#pragma once

#include <string>

namespace vastsort {

enum class Written {
  numbers,  // Raw records.
  bytes,    // Raw records that are ordered as bytes, and so may be lines of one length.
  npy,
  lines,
  csv,
  jsonl,
  dump,   // Records as text.
  report  // Text from a mode that has no --to.
};

/// Fails if the name promises something else. `is_meant` says that --to was given. An ending that asks for
/// compression is kept by all but a report.
void check_output_name(const std::string& path, Written written, bool is_meant);

/// Whether it ends as CSV or TSV does, before any ending for compression.
bool is_named_as_table(const std::string& path);

}  // namespace vastsort
