// Which options go with which operation.
#pragma once

#include "vastsort/vastsort.hpp"

namespace vastsort {

enum class Operation { sort, permute, check };

/// Refuses options that contradict each other, or that the operation would ignore.
void check_operation(const Options& options, Operation operation);

}  // namespace vastsort
