// The modes that do not sort. In file names, "-" is standard input or output.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "vastsort/vastsort.hpp"

namespace vastsort {

/// Writes the records as text, in input order.
Stats dump_files(const std::vector<std::string>& inputs, const std::string& output, const Options& options);

struct Checksum {
  __uint128_t crc_sum = 0;
  std::uint64_t records = 0;
};

/// Reports each input by itself, so their formats may differ.
Stats checksum_files(const std::vector<std::string>& inputs, const Options& options,
                     const std::function<void(const std::string& input, const Checksum&)>& report);

inline constexpr std::size_t max_bins = 100'000;

struct Range {
  double low = 0;
  double high = 0;
};

struct HistogramRequest {
  std::size_t bins = 32;
  std::optional<Range> range{};   // Or else that of the finite values.
  std::string output_path = "-";  // Its directory may take a pipe's spool.
};

struct Histogram {
  std::vector<double> edges;          // One more than there are bins.
  bool single_precision = false;      // Whether the edges are f32 values, as they are for f32 keys.
  std::vector<std::uint64_t> counts;  // A bin holds its lower edge; the last holds both.
  std::uint64_t negative_infinities = 0;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  std::uint64_t positive_infinities = 0;
  std::uint64_t nans = 0;
};

/// Counts the values of the first numeric key.
Stats histogram_files(const std::vector<std::string>& inputs, const HistogramRequest& request,
                      const Options& options, Histogram& histogram);

enum class Distribution { uniform, normal, zipf, few, equal, sorted, reversed, nearly_sorted };

struct GenerateRequest {
  std::uint64_t records = 0;
  std::uint64_t seed = 0;
  Distribution distribution = Distribution::uniform;
};

/// The bytes depend on the request and the layout alone.
Stats generate_file(const GenerateRequest& request, const std::string& output, const Options& options);

}  // namespace vastsort
