// An output that is compressed on its way to another.
#pragma once

#include <memory>

#include "compress/codec.hpp"
#include "io/output_file.hpp"

namespace vastsort {

/// `memory` is the CompressingSink's, whose rules for appends hold. The result is not seekable, and cannot
/// know its size. Without a codec it is `output` itself.
std::unique_ptr<OutputFile> compressed(std::unique_ptr<OutputFile> output, Compression compression,
                                       std::uint64_t memory);

}  // namespace vastsort
