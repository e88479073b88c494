#include <fmt/format.h>
#include <unistd.h>

#include "command.hpp"
#include "format/output_name.hpp"
#include "help.hpp"
#include "io/output_file.hpp"
#include "process.hpp"
#include "progress_bar.hpp"
#include "reports.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

bool prints_to_terminal(const Command& command) {
  return command.output == "-" && ::isatty(STDOUT_FILENO) != 0;
}

bool wants_progress(const Command& command) {
  // Records that scroll by on the same terminal would tear the bar.
  const bool prints_records = command.mode == Mode::dump || command.options.to == Format::text;
  return command.progress.value_or(::isatty(STDERR_FILENO) != 0 && !command.check_quietly &&
                                   !(prints_records && prints_to_terminal(command)));
}

void write_text(Sink& sink, std::string_view text) {
  sink.append(std::as_bytes(std::span(text)))();
}

std::unique_ptr<OutputFile> open_report(std::string_view option, const Command& command) {
  check_output_name(command.output, Written::report, false);
  keep_report_off_inputs(option, command.inputs, command.output);
  return open_output(command.output, false, command.options.sync);
}

Stats print_checksums(const Command& command, ProgressBar& bar) {
  const auto output = open_report("--checksum", command);
  Stats stats =
      checksum_files(command.inputs, command.options, [&](const std::string& input, const Checksum& sum) {
        bar.erase();
        write_text(*output, fmt::format("{:x}  {}  {}\n", sum.crc_sum, sum.records, printable(input)));
      });
  output->commit();
  return stats;
}

Stats print_histogram(const Command& command, ProgressBar& bar) {
  const auto output = open_report("--histogram", command);
  Histogram histogram;
  HistogramRequest request = command.histogram;
  request.output_path = command.output;
  Stats stats = histogram_files(command.inputs, request, command.options, histogram);
  bar.erase();
  write_text(*output, prints_to_terminal(command) ? histogram_bars(histogram, terminal_width(STDOUT_FILENO))
                                                  : histogram_lines(histogram));
  output->commit();
  return stats;
}

std::string disorder_report(const Disorder& disorder) {
  if (disorder.line == 0) return fmt::format("{}: disorder at record {}", disorder.file, disorder.record);
  return fmt::format("{}: disorder at line {}: {}", disorder.file, disorder.line, quote(disorder.text));
}

void print_devices() {
  const std::vector<DeviceInfo> devices = list_devices();
  const std::string advice = missing_driver_advice(devices);
  print_to(STDOUT_FILENO, device_report(devices) + (advice.empty() ? "" : advice + '\n'));
}

}  // namespace

int run_command(Command command) {
  settle_inputs(command);
  ProgressBar bar(command.progress.has_value());
  Options& options = command.options;
  if (wants_progress(command)) options.progress = [&bar](const Progress& progress) { bar.update(progress); };
  Stats stats;
  std::optional<Disorder> disorder;
  switch (command.mode) {
    case Mode::sort:
      stats = sort_files(command.inputs, command.output, options);
      break;
    case Mode::permute:
      stats = permute_files(command.inputs, command.index, command.output, options);
      break;
    case Mode::check:
      disorder = check_files(command.inputs, options, &stats);
      break;
    case Mode::dump:
      stats = dump_files(command.inputs, command.output, options);
      break;
    case Mode::checksum:
      stats = print_checksums(command, bar);
      break;
    case Mode::histogram:
      stats = print_histogram(command, bar);
      break;
    case Mode::generate:
      stats = generate_file(command.generate, command.output, options);
      break;
    case Mode::list_devices:
      print_devices();
      break;
    case Mode::help:
      print_to(STDOUT_FILENO, help_text());
      break;
    case Mode::version:
      print_to(STDOUT_FILENO, "vastsort " VASTSORT_VERSION "\n");
      break;
  }
  bar.erase();
  if (disorder && !command.check_quietly) print_message(disorder_report(*disorder));
  if (command.stats != StatsStyle::none) print_to(STDERR_FILENO, stats_report(stats, command.stats));
  return disorder ? exit_disorder : 0;
}

}  // namespace vastsort
