// An output in numbered parts, none of which appears until all are whole.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "io/output_file.hpp"

namespace vastsort {

class Draft;

/// The "{}" in the pattern's file name becomes each part's number from 0, padded to the width of the last.
class SplitOutput {
 public:
  /// Files that fit the pattern, but that the job would not replace, are refused: now, if the number of
  /// `parts` is known, and in any case by prepare().
  SplitOutput(const std::string& pattern, std::optional<std::size_t> parts, bool sync);

  const std::filesystem::path& directory() const { return directory_; }

  /// The files that have the name of a part now.
  std::vector<std::filesystem::path> existing_parts() const;

  /// The next part. Its commit() only finishes it, on any thread; destroy it then, to free its buffers. Parts
  /// beyond the descriptors that can be spared wait under hidden names.
  std::unique_ptr<OutputFile> open_part();

  /// Discards all parts. None may be open.
  void restart() { parts_.clear(); }

  /// Does the slow part of commit(), so that a last check can follow it. Every part must have been committed.
  void prepare();

  /// Names the parts. Without this call they are discarded.
  void commit();

 private:
  class PartOutput;

  struct Part {
    std::shared_ptr<Draft> draft;
    bool is_whole = false;
  };

  std::filesystem::path path_with(const std::string& digits) const;
  std::vector<std::string> numbers_in_directory() const;
  void check_existing_parts(std::size_t parts) const;

  std::string pattern_;
  std::filesystem::path directory_;
  std::string before_number_;
  std::string after_number_;
  bool sync_;
  std::size_t most_nameless_;
  std::set<std::size_t> existing_numbers_;  // At the start.
  std::deque<Part> parts_;
};

}  // namespace vastsort
