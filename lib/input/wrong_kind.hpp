// Refuses inputs that hold something other than what is to be read, and says how to get at their contents.
#pragma once

#include <string>

#include "format/content_kind.hpp"

namespace vastsort {

/// Fails for archives, other programs' formats and compressed data that is not read, by content or else by
/// name. `kind` is that of the content after decompression.
void refuse_if_packed(const std::string& path, bool was_compressed, ContentKind kind);

/// Fails for text. Call it when the layout cannot mean text.
void refuse_if_text(const std::string& path, ContentKind kind);

/// For input that is to be read as text, of which `start` is the first bytes.
void refuse_if_utf16(const std::string& path, ContentKind kind, std::string_view start);

/// For input that has a NUL, when nothing says that it is text.
[[noreturn]] void fail_as_binary(const std::string& path);

}  // namespace vastsort
