// The command line of vastsort-mpi: vastsort's, less what cannot be shared among ranks.

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "process.hpp"
#include "progress_bar.hpp"
#include "rank_report.hpp"
#include "refusals.hpp"
#include "runtime/message.hpp"
#include "runtime/resources.hpp"

namespace vastsort::mpi {
namespace {

constexpr std::string_view preface = R"(Usage: mpirun -n RANKS vastsort-mpi [OPTION]... FILE... -o OUTPUT
Sort as vastsort does, on several machines that share a file system.
-S, -T, --parallel and --device apply to each rank. Files must be regular. An
option that ranks cannot share is refused by name. vastsort's help follows.

)";

/// Ranks on one machine divide the defaults among them.
void share_machine(const Cluster& cluster, Options& options) {
  constexpr std::uint64_t least_memory = 1 << 20;
  const unsigned ranks = cluster.local_ranks();
  if (options.buffer_size == 0) options.buffer_size = std::max(usable_memory() / 2 / ranks, least_memory);
  if (options.threads == 0)
    options.threads = std::clamp(std::thread::hardware_concurrency() / ranks, 1U, usable_cpus());
  options.device_turn = cluster.local_rank();
}

void run_rank(Cluster& cluster, const std::vector<std::string>& arguments) {
  Command command = parse_command(arguments);
  if (command.mode == Mode::help || command.mode == Mode::version) {
    if (cluster.leads() && command.mode == Mode::help) print_to(STDOUT_FILENO, preface);
    if (cluster.leads()) run_command(command);
    return;
  }
  require_shareable_job(arguments, command);
  require_thread_support();
  share_machine(cluster, command.options);

  ProgressBar bar(command.progress.has_value());
  const bool draws = cluster.leads() && command.progress.value_or(::isatty(STDERR_FILENO) != 0);
  command.options.progress = [&](const Progress& progress) {
    cluster.heed_stop();
    if (draws) bar.update(progress);
  };
  const RankStats stats = sort_on_cluster(cluster, command.inputs, command.output, command.options);
  bar.erase();
  if (command.stats == StatsStyle::none) return;
  const std::string report = cluster_report(cluster, stats, command.stats);
  if (cluster.leads()) print_to(STDERR_FILENO, report);
}

int run_job(const std::vector<std::string>& arguments) {
  Cluster cluster;
  std::string failure;
  try {
    run_rank(cluster, arguments);
    cluster.barrier();
    return 0;
  } catch (const Cancelled&) {
    failure.clear();  // The rank that failed has the message.
  } catch (const std::exception&) {
    failure = describe_failure();
  }
  const std::string message = cluster.conclude(failure);
  if (cluster.leads()) print_message(message);
  return exit_error;
}

}  // namespace
}  // namespace vastsort::mpi

int main(int argc, char** argv) {
  vastsort::prepare_process();
  vastsort::leave(vastsort::mpi::run_job({argv + std::min(argc, 1), argv + argc}));
}
