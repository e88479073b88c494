// What a command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/modes.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

enum class Mode { sort, permute, check, dump, checksum, histogram, generate, list_devices, help, version };
enum class StatsStyle { none, text, json };

struct Command {
  Mode mode = Mode::sort;
  Options options;
  std::vector<std::string> inputs;  // Never empty, in a mode that reads.
  std::string files0_from;          // Its names are in `inputs` already.
  std::string output = "-";
  IndexFile index;
  bool check_quietly = false;
  bool check_aloud = false;  // Asked for, by -c.
  HistogramRequest histogram;
  GenerateRequest generate;
  std::optional<bool> progress;  // Unset: on a terminal.
  StatsStyle stats = StatsStyle::none;
};

/// `arguments` leave out the program's name. Reads no file.
Command parse_command(const std::vector<std::string>& arguments);

/// Reads --files0-from, or else makes standard input the default.
void settle_inputs(Command& command);

/// Returns the exit status.
int run_command(Command command);

}  // namespace vastsort
