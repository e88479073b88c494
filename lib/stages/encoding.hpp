// Turns groups into the bytes of the output.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// Null if the groups are those bytes already. The slices leave as records of which only the bytes matter.
std::unique_ptr<Stage> make_encoding_stage(Flow& flow, const OutputFormat& format);

}  // namespace vastsort
