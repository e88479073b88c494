// What a job lends to its inputs.
#pragma once

#include "input/input.hpp"
#include "ops/job_output.hpp"
#include "plan/job.hpp"

namespace vastsort {

inline InputResources input_resources(Job& job) {
  return {job.temp(), job.budget(), job.threads(), job.machine_memory()};
}

/// For inputs that are opened before the output of their records.
inline InputResources input_resources(Job& job, const std::string& output_path) {
  InputResources resources = input_resources(job);
  resources.kept_for_output = budget_to_compress(output_compression(job.options(), output_path));
  return resources;
}

}  // namespace vastsort
