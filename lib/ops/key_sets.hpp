// Sorts the files of --intersect and --except.
#pragma once

#include "filter/set_filter.hpp"

namespace vastsort {

/// Reads each of them to its end, and gives back all memory but that of the sets. `input` is the format of
/// the records that they will filter.
std::vector<SetFilter> read_key_sets(Job& job, const InputFormat& input);

/// Fails if standard input is named as a set and again. No inputs means standard input.
void require_one_use_of_standard_input(const std::vector<std::string>& inputs, const Options& options);

}  // namespace vastsort
