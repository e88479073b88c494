#include "command.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "arguments.hpp"
#include "io/file.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// The option that switches the mode on, if any.
const OptionSpec* find_selector(const std::vector<GivenOption>& options) {
  for (const GivenOption& given : options) {
    if (given.spec->selects == Mode::help || given.spec->selects == Mode::version) return given.spec;
  }
  const auto found =
      std::ranges::find_if(options, [](const auto& given) { return given.spec->selects != Mode::sort; });
  return found == options.end() ? nullptr : found->spec;
}

std::string label(const OptionSpec& spec) {
  return spec.letter != 0 ? fmt::format("--{} (-{})", spec.name, spec.letter)
                          : fmt::format("--{}", spec.name);
}

void check_mode(const OptionSpec& spec, const OptionSpec* selector, Mode mode) {
  if (&spec == selector || (spec.modes & any_of(mode)) != 0) return;
  if (selector != nullptr) fail("{} cannot be used with {}", label(spec), label(*selector));
  std::string needed;
  for (const OptionSpec& other : option_table()) {
    if ((spec.modes & any_of(other.selects)) != 0) needed += (needed.empty() ? "" : " or ") + label(other);
  }
  fail("{} only applies to {}", label(spec), needed);
}

std::vector<std::string> read_names(const std::string& path) {
  constexpr std::size_t longest_name = 4096;  // PATH_MAX.
  const File file = File::open_for_reading(path);
  std::vector<std::string> names(1);
  std::vector<char> buffer(64 << 10);
  for (std::size_t got = buffer.size(); got == buffer.size();) {
    got = file.read(std::as_writable_bytes(std::span(buffer)));
    for (const char letter : std::span(buffer).first(got)) {
      if (letter != '\0') {
        names.back() += letter;
        if (names.back().size() > longest_name) break;
      } else if (names.back().empty()) {
        fail("--files0-from: name {} in {} is empty", names.size(), file.name());
      } else {
        names.emplace_back();
      }
    }
    if (names.back().size() > longest_name) break;
  }
  if (names.back().size() > longest_name || names.back().ends_with('\n')) {
    fail("--files0-from: the names in {} must end in NUL, not newline; use find -print0 or tr '\\n' '\\0'",
         file.name());
  }
  if (names.back().empty()) names.pop_back();
  if (names.empty()) fail("--files0-from: {} names no file", file.name());
  return names;
}

}  // namespace

Command parse_command(const std::vector<std::string>& arguments) {
  // Nobody types sizes in to have them sorted.
  if (arguments.size() == 1 && arguments[0] == "-h" && ::isatty(STDIN_FILENO) != 0)
    return parse_command({"--help"});
  auto [options, files] = split_arguments(arguments);
  Command command;
  const OptionSpec* selector = find_selector(options);
  if (selector != nullptr) command.mode = selector->selects;
  if (command.mode == Mode::help || command.mode == Mode::version) return command;

  std::map<const OptionSpec*, std::string_view> first_values;
  for (const auto& [spec, value] : options) {
    check_mode(*spec, selector, command.mode);
    const std::string_view first = first_values.emplace(spec, value).first->second;
    if (spec->repeat == Repeat::must_agree && first != value) {
      fail("{} is given twice, as {} and as {}", label(*spec), quote(first), quote(value));
    }
    if (spec->apply != nullptr) spec->apply(command, {spec->name, spec->choices, value});
  }

  if (command.check_aloud && command.check_quietly)
    fail("--check=quiet (-C) cannot be used with --check (-c)");

  command.inputs = std::move(files);
  if (!command.inputs.empty() && (command.mode == Mode::generate || command.mode == Mode::list_devices)) {
    fail("{} reads no file, but {} is named{}", label(*selector), quote(command.inputs[0]),
         command.mode == Mode::generate ? "; to write it, use -o" : "");
  }
  if (!command.inputs.empty() && !command.files0_from.empty()) {
    fail("--files0-from cannot be used with a file name such as {}", quote(command.inputs[0]));
  }
  return command;
}

void settle_inputs(Command& command) {
  if (!command.files0_from.empty()) command.inputs = read_names(command.files0_from);
  if (command.inputs.empty()) command.inputs.emplace_back("-");
  const bool for_records = std::ranges::any_of(command.inputs, is_standard_input);
  const bool for_names = is_standard_input(command.files0_from);
  const bool for_index = is_standard_input(command.index.path);
  if (for_records ? for_names || for_index : for_names && for_index) {
    fail("standard input cannot hold both {} and {}",
         for_names ? "the names of --files0-from" : "the records", for_index ? "the index" : "the records");
  }
}

}  // namespace vastsort
