// Gives a text format a text to look at.
#pragma once

#include "format/text_format.hpp"

inline vastsort::Peek peek_at(const std::string& text) {
  return [size = text.size(), padded = text + std::string(vastsort::slack_bytes, '#')](std::size_t bytes) {
    return std::string_view(padded).substr(0, std::min(bytes, size));
  };
}
