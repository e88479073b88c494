// Reads a value as text output writes it.
#pragma once

#include <string>
#include <string_view>

#include "record/layout.hpp"

namespace vastsort {

/// For the types that --fields can name. False if the text is not such a value, or is out of its range.
/// A string is taken as it is. The bytes at `to` must be zero.
bool parse_value(std::string_view text, Type type, std::byte* to);

/// Undoes the escapes that text output writes in strings. Other backslashes stay.
std::string without_escapes(std::string_view text);

}  // namespace vastsort
