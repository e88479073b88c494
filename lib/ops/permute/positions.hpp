// The index of --permute and --gather: checking it, and applying it in memory.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "format/file_format.hpp"
#include "io/sink.hpp"
#include "plan/job.hpp"
#include "record/records.hpp"

namespace vastsort {

/// A list of positions among the records of an input.
struct Positions {
  std::string name;  // For messages.
  std::uint64_t count = 0;
  std::optional<std::uint64_t> input_records{};  // Rows of text are counted only as they are used.
  bool is_permutation = true;                    // As opposed to any positions.
  bool is_backwards = false;                     // Whether `read` counts from the end of the file.

  /// Reads entries from `first` on, and fails at one that is out of range. Thread-safe.
  std::function<void(std::uint64_t first, std::span<std::uint64_t> to)> read{};

  void require_right_count() const;
  [[noreturn]] void fail_out_of_range(std::uint64_t entry, std::string_view position) const;
  [[noreturn]] void fail_repeated(std::uint64_t position) const;
};

/// Reads every position, and fails unless a permutation's are distinct and complete. Takes a bit for each
/// record.
void check_positions(Job& job, const Positions& positions);

/// Appends the records at the positions, as far as --limit lets them. They must have a stride.
void gather(Job& job, const Positions& positions, const Records& records, Sink& output,
            const OutputFormat& format);

}  // namespace vastsort
