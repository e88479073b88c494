// Refuses inputs that hold something other than raw records, and says how to get at their contents.
#pragma once

#include <string>

#include "format/content_kind.hpp"

namespace vastsort {

/// Fails for compressed data, archives and other programs' formats, by content or else by name.
void refuse_if_packed(const std::string& path, ContentKind kind);

/// Fails for text. Call it when the layout cannot mean text.
void refuse_if_text(const std::string& path, ContentKind kind);

}  // namespace vastsort
