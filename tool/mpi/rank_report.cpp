#include "rank_report.hpp"

#include <algorithm>

#include "reports.hpp"
#include "runtime/message.hpp"

namespace vastsort::mpi {
namespace {

/// Adds members to a JSON object, which ends in "}\n".
std::string with_members(const std::string& object, const std::string& members) {
  return object.substr(0, object.rfind('}')) + ',' + members + '}';
}

std::string rank_entry(std::size_t rank, const RankStats& own, StatsStyle style) {
  const auto& [stats, share, traffic] = own;
  if (style == StatsStyle::json) {
    return with_members(stats_report(stats, style),
                        fmt::format(R"("share":{},"sent_bytes":{},"received_bytes":{})", share,
                                    traffic.sent_bytes, traffic.received_bytes));
  }
  return fmt::format("rank {:<6}share {}, sent {}, received {}, {} runs, on {}\n", rank, share,
                     format_size(traffic.sent_bytes), format_size(traffic.received_bytes), stats.runs,
                     printable(stats.device));
}

}  // namespace

std::string cluster_report(Cluster& cluster, const RankStats& own, StatsStyle style) {
  const auto sum = [&](std::uint64_t value) { return cluster.add_up(value).of_all; };
  Stats total = own.stats;
  for (const auto member :
       {&Stats::records, &Stats::output_records, &Stats::runs, &Stats::temp_bytes, &Stats::device_records}) {
    total.*member = sum(total.*member);
  }
  total.merge_passes = std::ranges::max(cluster.all_gather(total.merge_passes));
  const std::uint64_t exchanged = sum(own.traffic.sent_bytes);

  const bool json = style == StatsStyle::json;
  std::string ranks;
  for (const Message& entry : cluster.gather_on_leader(rank_entry(cluster.rank(), own, style))) {
    ranks += (json && !ranks.empty() ? "," : "") + entry;
  }
  const std::string report = stats_report(total, style);
  if (!json) return fmt::format("{}exchanged  {}\n{}", report, format_size(exchanged), ranks);
  return with_members(report, fmt::format(R"("exchanged_bytes":{},"ranks":[{}])", exchanged, ranks)) + '\n';
}

}  // namespace vastsort::mpi
