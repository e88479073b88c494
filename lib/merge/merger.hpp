// One k-way merge of sorted sources.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stages/drain.hpp"

namespace vastsort {

struct MergeInput {
  std::unique_ptr<Source> groups;
  std::string name{};  // If set, the input is not trusted to be sorted, and an error calls it this.
};

/// Works in rounds: tops up a buffer for each input, then merges, slice by slice in parallel, all that
/// nothing unread can precede. Ties go in the order of the inputs. Returns the number of records read.
std::uint64_t merge(Workspace& workspace, std::vector<MergeInput> inputs, Drain& drain);

}  // namespace vastsort
