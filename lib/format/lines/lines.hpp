// Lines of text, in the order that GNU sort gives them.
#pragma once

#include "format/text_format.hpp"

namespace vastsort {

/// Whether the key has GNU sort's form, as "2,2n" and "1.3b" have, and "0:u64" and "price" have not.
bool is_gnu_key(std::string_view key);

/// Fails on options that lines cannot be sorted by. Reads nothing.
void check_line_options(const Options& options);

/// `peek` and `name` are the first input's. Each call draws a new order for -R, unless there is a
/// random_source.
std::unique_ptr<TextFormat> open_lines(const Options& options, const Peek& peek, std::string_view name);

}  // namespace vastsort
