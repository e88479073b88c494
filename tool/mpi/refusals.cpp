#include "refusals.hpp"

#include <array>
#include <filesystem>

#include "arguments.hpp"
#include "io/output_file.hpp"
#include "runtime/message.hpp"

namespace vastsort::mpi {
namespace {

struct Refusal {
  std::string_view name;
  bool (*applies)(const Options&);
  std::string_view way_out = "use vastsort";
};

/// The options of a sort that ranks cannot share. Those that select another mode are refused too.
constexpr std::array refusals{
    Refusal{"--merge (-m)", [](const Options& options) { return options.merge; },
            "leave it out, which gives the same output"},
    Refusal{"--trailer", [](const Options& options) { return options.trailer; }},
    Refusal{"--min-count", [](const Options& options) { return options.min_count.has_value(); }},
    Refusal{"--max-count", [](const Options& options) { return options.max_count.has_value(); }},
    Refusal{"--intersect", [](const Options& options) { return !options.intersect.empty(); }},
    Refusal{"--except", [](const Options& options) { return !options.except.empty(); }},
    Refusal{"--shuffle", [](const Options& options) { return options.shuffle; }},
    Refusal{"--split", [](const Options& options) { return options.split != 0; }},
    Refusal{"--split-size", [](const Options& options) { return options.split_size != 0; }},
};

void require_shareable(const std::string& path, std::string_view purpose) {
  if (is_standard_input(path))
    fail("ranks cannot share standard input; name a file {}, or use vastsort", purpose);
  // Before it is opened, which could wait for a writer for ever.
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(path, absent);
  if (is_other(status) && !is_block_file(status)) {
    fail("ranks cannot share {}, which is a {}; name a regular file, or use vastsort", quote(path),
         is_fifo(status) ? "pipe" : "device or socket");
  }
}

}  // namespace

void require_shareable_job(const std::vector<std::string>& arguments, Command& command) {
  for (const GivenOption& given : split_arguments(arguments).options) {
    if (given.spec->selects != Mode::sort)
      fail("--{} does not run across ranks; use vastsort", given.spec->name);
  }
  for (const Refusal& refusal : refusals) {
    if (refusal.applies(command.options))
      fail("{} does not run across ranks; {}", refusal.name, refusal.way_out);
  }
  if (!command.files0_from.empty()) require_shareable(command.files0_from, "for --files0-from");
  settle_inputs(command);
  for (const std::string& input : command.inputs) require_shareable(input, "to sort");
  if (command.output == "-") fail("ranks cannot share standard output; name a file with -o, or use vastsort");
  if (output_directory(command.output).empty())
    fail("ranks cannot share {}; give -o a regular file, or use vastsort", quote(command.output));
}

}  // namespace vastsort::mpi
