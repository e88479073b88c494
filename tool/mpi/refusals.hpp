// What vastsort does and vastsort-mpi does not.
#pragma once

#include "command.hpp"

namespace vastsort::mpi {

/// Fails, naming the option or the file, unless ranks can share the job. Settles the command's inputs.
void require_shareable_job(const std::vector<std::string>& arguments, Command& command);

}  // namespace vastsort::mpi
