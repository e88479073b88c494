// --intersect and --except.
#pragma once

#include "filter/key_set.hpp"

namespace vastsort {

struct SetFilter {
  enum class Keeps { members, others };
  std::unique_ptr<KeySet> set;
  Keeps keeps;
};

/// For slices of groups, whose keys must be made as the set's are.
std::unique_ptr<Stage> make_set_stage(Flow& flow, const SetFilter& filter);

}  // namespace vastsort
