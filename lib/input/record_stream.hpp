// Binary records from a pipe or a decoder, whose length shows only at its end.
#pragma once

#include "input/input_file.hpp"

namespace vastsort {

/// Gives whole records in C order, and fails if the stream's length is not what its header declared.
/// Keeps a trailer in the context.
std::unique_ptr<InputBytes> open_record_stream(std::unique_ptr<Lookahead> stream, const InputFile& file,
                                               InputContext& context);

}  // namespace vastsort
