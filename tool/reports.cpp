#include "reports.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string json_timings(const std::vector<Timing>& timings) {
  std::string list;
  for (const Timing& timing : timings) {
    list += fmt::format(R"({}{{"name":{},"seconds":{:.6f},"calls":{}}})", list.empty() ? "" : ",",
                        json_string(timing.name), timing.seconds, timing.calls);
  }
  return "[" + list + "]";
}

std::string json_stats(const Stats& stats) {
  return fmt::format(
      R"({{"records":{},"output_records":{},"runs":{},"merge_passes":{},"temp_bytes":{},"device":{},)"
      R"("algorithm":{},"device_records":{},"device_failure":{},"buffer_size":{},"chunk_records":{},)"
      R"("fan_in":{},"threads":{},"seed":{},"seconds":{:.6f},"phases":{},"kernels":{}}})"
      "\n",
      stats.records, stats.output_records, stats.runs, stats.merge_passes, stats.temp_bytes,
      json_string(stats.device), json_string(stats.algorithm), stats.device_records,
      stats.device_failure.empty() ? "null" : json_string(stats.device_failure), stats.buffer_size,
      stats.chunk_records, stats.fan_in, stats.threads, stats.seed ? std::to_string(*stats.seed) : "null",
      stats.seconds, json_timings(stats.phases), json_timings(stats.kernels));
}

std::string text_stats(const Stats& stats) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<11}{}\n", label, value);
  };
  line("records", fmt::format("{} read, {} written", stats.records, stats.output_records));
  if (stats.seed) line("seed", std::to_string(*stats.seed));
  line("device", fmt::format("{}, algorithm {}", printable(stats.device), stats.algorithm) +
                     (stats.device_records > 0 ? fmt::format(", {} records", stats.device_records) : ""));
  if (!stats.device_failure.empty()) line("fell back", printable(stats.device_failure));
  line("resources", fmt::format("{} of memory, {} threads", format_size(stats.buffer_size), stats.threads));
  if (stats.chunk_records > 0) line("chunks", fmt::format("up to {} records", stats.chunk_records));
  line("runs", stats.runs == 0 ? "none spilled" : fmt::format("{} spilled", stats.runs));
  if (stats.merge_passes > 0)
    line("merging", fmt::format("{} pass{}, fan-in {}", stats.merge_passes,
                                stats.merge_passes == 1 ? "" : "es", stats.fan_in));
  if (stats.temp_bytes > 0) line("temporary", format_size(stats.temp_bytes) + " written");
  for (const Timing& phase : stats.phases)
    line("phase", fmt::format("{:<24}{:10.3f} s", phase.name, phase.seconds));
  for (const Timing& kernel : stats.kernels) {
    line("kernel",
         fmt::format("{:<24}{:10.3f} ms in {} calls", kernel.name, 1000 * kernel.seconds, kernel.calls));
  }
  line("total", fmt::format("{:34.3f} s", stats.seconds));
  return text;
}

struct Row {
  double low;
  double high;
  std::uint64_t count;
  std::string_view label{};  // Set for what falls in no bin.
};

std::vector<Row> rows_of(const Histogram& histogram) {
  const std::vector<double>& edges = histogram.edges;
  std::vector<Row> rows;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    rows.push_back({edges[i], edges[i + 1], histogram.counts[i]});
  }
  for (const Row& row : {Row{-HUGE_VAL, -HUGE_VAL, histogram.negative_infinities, "-inf"},
                         Row{-HUGE_VAL, edges.front(), histogram.below, "below"},
                         Row{edges.back(), HUGE_VAL, histogram.above, "above"},
                         Row{HUGE_VAL, HUGE_VAL, histogram.positive_infinities, "inf"},
                         Row{NAN, NAN, histogram.nans, "nan"}}) {
    if (row.count > 0) rows.push_back(row);
  }
  return rows;
}

/// Enough significant digits to tell neighbouring edges apart.
int edge_digits(const std::vector<double>& edges) {
  const double largest = std::max(std::abs(edges.front()), std::abs(edges.back()));
  const double step = edges[1] - edges[0];
  const double digits = step > 0 ? std::ceil(std::log10(largest / step)) + 2 : 17;
  const double whole_digits = largest < 1e9 ? std::floor(std::log10(largest)) + 1 : 0;
  return static_cast<int>(std::clamp(std::max(digits, whole_digits), 3.0, 17.0));
}

}  // namespace

std::string stats_report(const Stats& stats, StatsStyle style) {
  return style == StatsStyle::none ? "" : style == StatsStyle::json ? json_stats(stats) : text_stats(stats);
}

std::string device_report(std::span<const DeviceInfo> devices) {
  std::string text = devices.empty() ? "OpenCL lists no device; --device auto and cpu still work.\n" : "";
  for (const DeviceInfo& device : devices) {
    text += fmt::format(
        "{}  {} ({})\n"
        "   platform: {}\n"
        "   memory:   {}, largest buffer {}\n"
        "   limits:   {} compute units, work-groups of {}, {} of local memory\n",
        device.number, printable(device.name), device.kind, printable(device.platform),
        format_size(device.memory), format_size(device.largest_buffer), device.compute_units,
        device.largest_work_group, format_size(device.local_memory));
  }
  return text;
}

std::string histogram_lines(const Histogram& histogram) {
  std::string text;
  for (const Row& row : rows_of(histogram)) {
    text += histogram.single_precision ? fmt::format("{}\t{}\t{}\n", static_cast<float>(row.low),
                                                     static_cast<float>(row.high), row.count)
                                       : fmt::format("{}\t{}\t{}\n", row.low, row.high, row.count);
  }
  return text;
}

std::string histogram_bars(const Histogram& histogram, unsigned width) {
  constexpr std::size_t shortest_bar = 10;
  const std::vector<Row> rows = rows_of(histogram);
  const int digits = edge_digits(histogram.edges);
  const auto edge = [&](double value) {
    const bool is_rounding_error = std::abs(value) < 1e-6 * (histogram.edges[1] - histogram.edges[0]);
    return fmt::format("{:.{}g}", is_rounding_error ? 0 : value, digits);
  };
  std::size_t edge_width = std::string_view("below").size();
  for (const double value : histogram.edges) edge_width = std::max(edge_width, edge(value).size());
  const std::uint64_t most = std::max<std::uint64_t>(1, std::ranges::max(rows, {}, &Row::count).count);
  const std::size_t count_width = std::to_string(most).size();
  // A narrow terminal loses the upper edges, which the next line repeats.
  const bool both_edges = 2 * edge_width + count_width + 8 + shortest_bar <= width;
  std::string text;
  for (const Row& row : rows) {
    std::string line = fmt::format("{:>{}}", row.label.empty() ? edge(row.low) : row.label, edge_width);
    if (both_edges) {
      line += row.label.empty() ? fmt::format(" .. {:>{}} ", edge(row.high), edge_width)
                                : std::string(edge_width + 5, ' ');
    }
    line += fmt::format(" {:>{}}", row.count, count_width);
    if (row.count > 0 && line.size() + 2 < width) {
      const auto room = static_cast<double>(width - line.size() - 2);
      const double share = static_cast<double>(row.count) / static_cast<double>(most);
      line += ' ' + std::string(static_cast<std::size_t>(std::ceil(share * room)), '#');
    }
    text += line + '\n';
  }
  return text;
}

}  // namespace vastsort
