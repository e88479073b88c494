// A job's output file, with its compressors and their share of the budget.
#pragma once

#include "compress/codec.hpp"
#include "io/output_file.hpp"
#include "plan/job.hpp"

namespace vastsort {

/// What reserve_for_compressors() must find available.
std::uint64_t budget_to_compress(Compression compression);

/// Takes the memory for compressing the job's output off its budget, or fails if there is too little.
Reservation reserve_for_compressors(Job& job, Compression compression);

class JobOutput {
 public:
  /// Binary output to a terminal is refused, and so is compressed output.
  JobOutput(Job& job, const std::string& path, bool is_binary, Compression compression);

  OutputFile& operator*() const { return *file_; }
  OutputFile* operator->() const { return file_.get(); }

 private:
  Reservation reservation_;
  std::unique_ptr<OutputFile> file_;
};

}  // namespace vastsort
