// The file that --permute or --gather names.
#pragma once

#include "ops/permute/positions.hpp"
#include "ops/permute/random_access.hpp"

namespace vastsort {

class IndexReader {
 public:
  /// Checks only that the file can be an index. `output_path` is the job's.
  IndexReader(Job& job, const IndexFile& file, const std::string& output_path);

  /// Reads a pipe to its end.
  void load();

  /// They can be read from load() until release().
  Positions positions(std::optional<std::uint64_t> input_records);

  /// Gives back the memory or temporary space that the entries of a pipe take.
  void release() { entries_.reset(); }

  void require_unchanged() const { set_->require_unchanged(); }

 private:
  void read(const Positions& positions, std::uint64_t first, std::span<std::uint64_t> to);

  Job& job_;
  const IndexFile& file_;
  std::unique_ptr<InputSet> set_;
  Type type_;
  std::optional<RandomAccess> entries_;
};

}  // namespace vastsort
