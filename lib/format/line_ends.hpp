// Finds one byte in text, a vector at a time. slack_bytes after the text must be readable.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace vastsort {

/// Writes the offset after each `terminator`, until `ends` is full. Returns how many it found; the rest of
/// `ends` may be overwritten.
std::size_t find_line_ends(std::string_view text, char terminator, std::span<std::uint32_t> ends);

std::size_t count_line_ends(std::string_view text, char terminator);

}  // namespace vastsort
