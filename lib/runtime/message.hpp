// Building error messages.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "vastsort/vastsort.hpp"

namespace vastsort {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Users' text with control characters and invalid UTF-8 escaped, so that it stays text on one line.
std::string printable(std::string_view text);

/// printable(text), in single quotes.
std::string quote(std::string_view text);

/// As "1.5 GiB".
std::string format_size(std::uint64_t bytes);

}  // namespace vastsort
