// Every option, once. Parsing, --help and the shell completions all come from this table.
#pragma once

#include <span>
#include <string_view>

#include "command.hpp"
#include "option_value.hpp"

namespace vastsort {

using ModeSet = unsigned;

template <class... Modes>
constexpr ModeSet any_of(Modes... modes) {
  return ((1U << static_cast<unsigned>(modes)) | ...);
}

/// What a second use of an option means. One that is `judged` is left to the option's own `apply`.
enum class Repeat { must_agree, adds, overrides, judged };

struct OptionSpec {
  std::string_view heading{};  // Starts a section of the help.
  char letter = 0;
  std::string_view name;
  std::string_view value{};  // Its name in the help; empty for a flag. Shells complete FILE, INDEX and DIR.
  bool value_is_optional = false;
  std::string_view choices{};  // Separated by spaces.
  std::string_view help;
  ModeSet modes = 0;          // Those that it goes with.
  Mode selects = Mode::sort;  // Any other mode is switched on by this option.
  Repeat repeat = Repeat::must_agree;
  void (*apply)(Command&, const OptionValue&) = nullptr;

  bool needs_value() const { return !value.empty() && !value_is_optional; }
};

std::span<const OptionSpec> option_table();

}  // namespace vastsort
