// Turns groups into the bytes of the output.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// Null if the groups are those bytes already. The slices leave as records of which only the bytes matter.
std::unique_ptr<Stage> make_encoding_stage(Flow& flow, const OutputFormat& format);

/// The same for some groups. The result lies in them, in `room`, which must be clear, or in `lines`.
Records encoded(const RecordForms& forms, const OutputFormat& format, const Records& groups,
                RecordBuffer& room, std::string& lines);

}  // namespace vastsort
