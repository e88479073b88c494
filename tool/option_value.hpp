// The text given to one option, read as a number, a size or a choice.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ops/modes.hpp"

namespace vastsort {

struct OptionValue {
  std::string_view option;   // Its long name.
  std::string_view choices;  // Separated by spaces.
  std::string text;          // Empty only if an optional value was left out.

  /// A whole number, as in 1000000, 1_000_000 or 1e6.
  std::uint64_t count(std::uint64_t least = 0, std::uint64_t most = UINT64_MAX) const;

  /// A whole number of bytes, perhaps with a unit.
  std::uint64_t bytes(std::uint64_t least) const;

  /// An amount of memory. A bare number is KiB.
  std::uint64_t memory_size() const;

  /// The same, or a percentage of what the process may use.
  std::uint64_t host_memory_size() const;

  /// The text's position among the choices.
  unsigned choice() const;

  /// The same, for a choice or a start that only one choice has.
  unsigned abbreviated_choice() const;

  /// One byte, or \t or \0 written out. Unset for any other text.
  std::optional<char> character() const;

  Range range() const;

  [[noreturn]] void reject(std::string_view expected) const;
};

/// The parts of `text` between spaces.
std::vector<std::string_view> words_of(std::string_view text);

/// Those of them that `start` abbreviates. An empty one abbreviates none.
std::vector<std::string_view> words_starting_with(std::string_view start, std::string_view text);

}  // namespace vastsort
