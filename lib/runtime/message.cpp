#include "runtime/message.hpp"

#include <fmt/format.h>

#include <array>

namespace vastsort {

std::string printable(std::string_view text) {
  // fmt's debug format escapes what is not printable, and also quotes and backslashes, which may stay.
  const std::string escaped = fmt::format("{:?}", text);
  std::string result;
  for (std::size_t i = 1; i + 1 < escaped.size(); ++i) {
    if (escaped[i] == '\\' && (escaped[i + 1] == '"' || escaped[i + 1] == '\\')) ++i;
    result += escaped[i];
  }
  return result;
}

std::string quote(std::string_view text) {
  return "'" + printable(text) + "'";
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.1f} {}", value, units[unit]);
}

}  // namespace vastsort
