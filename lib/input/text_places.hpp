// Finds places in a plain file of text, by passes that make no records. Offsets count from its header's end.
#pragma once

#include "input/input_file.hpp"

namespace vastsort {

/// Where the first row starts that does not start before `offset`. `known_start` is that of an earlier one.
std::uint64_t find_row_start(const HeaderReader& headers, std::size_t longest_row, const InputFile& file,
                             std::uint64_t offset, std::uint64_t known_start);

/// The header's lines are among them.
std::uint64_t count_lines_before(const TextFormat& format, const InputFile& file, std::uint64_t end);

}  // namespace vastsort
