// Records of one size, from any number of inputs.
#pragma once

#include "input/input_queue.hpp"

namespace vastsort {

SourceSize binary_size(std::span<const InputPart> parts, std::size_t record_size);

std::unique_ptr<Source> open_binary(std::vector<InputPart> parts, const InputContext& context);

}  // namespace vastsort
