// Which format is read, and which options go with it.
#pragma once

#include <optional>
#include <string_view>

#include "vastsort/vastsort.hpp"

namespace vastsort {

/// The format that the options give to an input that has no .npy header. Empty if the input's first character
/// must tell CSV from JSON Lines.
std::optional<Format> format_by_options(const Options& options);

/// Whether any option says that the input is text.
bool says_text(const Options& options);

/// Whether rows of text are parsed into binary records.
bool parses_text(const Options& options);

/// Fails on options that cannot be right for any input. Reads nothing.
void check_format_options(const Options& options);

// Each fails if one of the options that it is named for is given. `input` starts the reason.
void refuse_text_options(const Options& options, std::string_view input);
void refuse_binary_options(const Options& options, std::string_view input);
void refuse_raw_file_options(const Options& options, std::string_view input);

/// As messages call it.
std::string_view format_name(Format format);

}  // namespace vastsort
