// What a job lends to its inputs.
#pragma once

#include "input/input.hpp"
#include "plan/job.hpp"

namespace vastsort {

inline InputResources input_resources(Job& job) {
  return {job.temp(), job.budget(), job.threads(), job.machine_memory()};
}

}  // namespace vastsort
