// --sum of floats. An exact partial sum takes hundreds of bytes, so runs keep all of a key's records, and
// only the way to the output adds them up.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// Goes before the grouping, whose groups take their floats from their last members. It gives each slice's
/// last record of a key the totals of all with that key so far.
std::unique_ptr<Stage> make_real_sums_stage(Flow& flow, const RecordOrder& order);

}  // namespace vastsort
