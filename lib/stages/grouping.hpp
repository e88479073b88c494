// Leaves one group for each key: -u, --count and --sum.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// `order` is the record order or the group order, as the slices are. The slices leave as groups.
std::unique_ptr<Stage> make_grouping_stage(Flow& flow, const RecordOrder& order);

}  // namespace vastsort
