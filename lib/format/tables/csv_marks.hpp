// Finds the line ends or the separators of CSV that lie outside quotes, a vector at a time.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace vastsort {

/// Writes the offset after each `mark` outside quotes, until `ends` is full, and returns how many. The rest
/// of `ends` may be overwritten. A cell starts at the start of `text`, and after each `mark` and `other_mark`
/// outside quotes. It is quoted if it starts with a quote, after any spaces. Any other quote outside quotes
/// is text. slack_bytes after the text must be readable.
std::size_t find_unquoted(std::string_view text, char mark, char other_mark, std::span<std::uint32_t> ends);

}  // namespace vastsort
