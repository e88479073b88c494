// Which options go with which operation.
#pragma once

#include "input/input.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

enum class Operation { sort, permute, check };

/// Refuses options that contradict each other, or that the operation would ignore.
void check_operation(const Options& options, Operation operation);

/// Draws the seed of a shuffle that has none.
Options with_seed(Options options);

/// Refuses the options that only shape an order. A table's keys stay, since they find its header.
void refuse_keys_to_permute(const Options& options, const InputFormat& format);

/// For a mode, such as "--dump", that has no meaning for text.
void require_binary(const InputSet& inputs, std::string_view mode);

}  // namespace vastsort
