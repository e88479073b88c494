// Sorting of binary records and rows of text in files of any size, and of binary records in memory.
// Options mean what the command-line options of the same name mean: see vastsort(1).
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace vastsort {

/// Any failure. what() is one line that names the cause.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An OpenCL device is missing or has failed.
struct DeviceError : Error {
  using Error::Error;
};

/// Options::stop was requested.
struct Cancelled : Error {
  Cancelled() : Error("cancelled") {}
};

enum class Format { automatic, raw, npy, text, lines, csv, jsonl };
enum class Algorithm { automatic, radix, bucket, bitonic };

struct Progress {
  std::string_view phase;
  std::uint64_t bytes_done = 0;  // In this phase.
  std::optional<std::uint64_t> bytes_total{};
};

struct Options {
  // Layout.
  std::string type{};
  std::size_t record_size = 0;
  std::string fields{};
  std::vector<std::string> keys{};
  bool reverse = false;
  std::uint64_t header = 0;
  std::string header_count{};
  Format from = Format::automatic;
  Format to = Format::automatic;

  // Operation.
  bool unique = false;
  bool count = false;
  std::vector<std::string> sums{};
  std::optional<std::uint64_t> limit{};
  bool index = false;
  bool merge = false;
  bool verify = false;

  // Resources. Zero or empty picks the default.
  std::uint64_t buffer_size = 0;
  std::vector<std::string> temporary_directories{};
  bool compress_temp = false;
  unsigned threads = 0;
  std::string device = "auto";
  unsigned device_turn = 0;  // Processes that share a machine pass 0, 1, 2 ... to spread over its GPUs.
  Algorithm algorithm = Algorithm::automatic;
  std::uint64_t device_memory = 0;
  bool sync = false;
  bool time_kernels = false;  // Fills Stats::kernels.

  /// Called from worker threads, one call at a time.
  std::function<void(const Progress&)> progress{};
  std::stop_token stop{};

  bool first_header = false;

  // Text.
  std::string ordering{};  // The letters of GNU sort's ordering options, as in "bn": any of bdfghiMnRV.
  std::optional<char> field_separator{};
  bool stable = false;  // Lines with equal keys keep their order, as all other records do.
  bool zero_terminated = false;
  std::string locale{};
  std::string random_source{};
  std::uint64_t header_lines = 0;
  std::string comment{};
  bool no_header = false;

  std::uint64_t batch_size = 0;  // The most runs or inputs to merge at once: 2 or more, or 0 for no cap.

  std::string compress{};  // As in "zstd:5". If empty, the output's name decides.

  // More of the layout.
  std::string header_length{};  // OFFSET:TYPE[+N], for --header when each input states its own.
  std::optional<std::uint64_t> records{};
  bool trailer = false;

  std::optional<std::uint64_t> random_seed{};  // For the ordering R, if there is no random_source.

  // More of the operation.
  std::optional<std::uint64_t> min_count{};
  std::optional<std::uint64_t> max_count{};
  std::vector<std::string> intersect{};  // Names of files.
  std::vector<std::string> except{};
  bool shuffle = false;
  std::optional<std::uint64_t> seed{};  // Of the shuffle. If unset, it is new each time: see Stats::seed.
  std::uint64_t split = 0;              // With either of these, the output's name holds "{}".
  std::uint64_t split_size = 0;
};

struct Timing {
  std::string name;
  double seconds = 0;
  std::uint64_t calls = 0;
};

struct Stats {
  std::uint64_t records = 0;  // Read.
  std::uint64_t output_records = 0;
  std::uint64_t runs = 0;  // In memory or on the disk; none if the input was one chunk.
  std::uint64_t merge_passes = 0;
  std::uint64_t temp_bytes = 0;      // Written, over all passes.
  std::uint64_t device_records = 0;  // Handled by OpenCL kernels.
  std::string device = "cpu";
  std::string algorithm = "native";
  std::string device_failure{};  // Why "auto" left a device for the CPU.
  std::uint64_t buffer_size = 0;
  std::uint64_t chunk_records = 0;
  std::uint64_t fan_in = 0;
  unsigned threads = 0;
  double seconds = 0;
  std::vector<Timing> phases{};
  std::vector<Timing> kernels{};        // Transfers too.
  std::optional<std::uint64_t> seed{};  // Of a shuffle.
};

/// The file of positions that permute_files applies.
struct IndexFile {
  std::string path;
  bool gather = false;  // Allows any positions, not only a permutation.
  bool backwards = false;
};

struct Disorder {
  std::string file;          // As messages name it.
  std::uint64_t record = 0;  // 1-based, within the file.

  // Only for text.
  std::uint64_t line = 0;  // Where that record starts, counting the header's lines too.
  std::string text{};      // Its first bytes.
};

// In file names, "-" is standard input or output. An output appears whole or not at all.

Stats sort_files(const std::vector<std::string>& inputs, const std::string& output, const Options& options);

/// Output record i is input record index[i].
Stats permute_files(const std::vector<std::string>& inputs, const IndexFile& index, const std::string& output,
                    const Options& options);

/// The first record that is out of order, if any.
std::optional<Disorder> check_files(const std::vector<std::string>& inputs, const Options& options,
                                    Stats* stats = nullptr);

/// Sorts in place. Stats::output_records tells how many records are left, if the options drop some.
/// A failure or cancellation leaves the records as they were.
Stats sort(std::span<std::byte> records, const Options& options);

/// The input position of each record of the sorted order.
std::vector<std::uint64_t> argsort(std::span<const std::byte> records, const Options& options);

/// Record i of `output` becomes record index[i] of `records`. Any positions will do. The two must not
/// overlap.
void permute(std::span<const std::byte> records, std::span<const std::uint64_t> index,
             std::span<std::byte> output, const Options& options);

}  // namespace vastsort
#pragma GCC visibility pop
