// Leaves one group for each key: -u, --count and --sum.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// `order` is the record order or the group order, as the slices are. The slices leave as groups.
/// Null if there is nothing to do, as the forms group late.
std::unique_ptr<Stage> make_grouping_stage(Flow& flow, const RecordOrder& order, bool is_final);

}  // namespace vastsort
