// --min-count and --max-count.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// For slices of groups. If those have no counts, it counts the records of each key, and does the work of -u
/// too. Its slices may then be larger than a scratch has numbers for, so no stage after it may use those.
std::unique_ptr<Stage> make_count_stage(Flow& flow);

}  // namespace vastsort
