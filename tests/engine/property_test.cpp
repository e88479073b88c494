// Random layouts, data, budgets and options against the oracle.
// VASTSORT_TEST_ROUNDS sets the number of rounds, and VASTSORT_TEST_SEED the seed of the first.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <deque>

#include "engine/draw.hpp"
#include "sort/sort_job.hpp"
#include "support/error_text.hpp"
#include "support/live_pipes.hpp"
#include "support/scratch_files.hpp"

namespace {

using namespace vastsort;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::uint64_t usual_rounds = 60;
#else
constexpr std::uint64_t usual_rounds = 300;
#endif

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// Catch2 would print both in full.
void check_same(std::string_view got, std::string_view expected) {
  REQUIRE(got.size() == expected.size());
  const std::size_t first_difference =
      got == expected ? got.size() : std::ranges::mismatch(got, expected).in1 - got.begin();
  REQUIRE(first_difference == expected.size());
}

enum class Task { sort, merge, unsorted_merge, check, permute, in_memory, squeezed };

class Round {
 public:
  /// Rounds on a device share their layout, since each new one must be compiled.
  Round(std::uint64_t seed, std::optional<std::uint64_t> device_layout) : dice_(seed) {
    using enum Task;
    task_ = device_layout ? dice_.among({sort, sort, sort, in_memory})
                          : dice_.among({sort, sort, sort, sort, sort, sort, merge, merge, unsorted_merge,
                                         check, permute, permute, in_memory, in_memory, squeezed, squeezed});
    Dice layout_dice(device_layout.value_or(dice_.any()));
    table_ =
        draw_layout(layout_dice, options_, task_ != check && task_ != permute && task_ != unsorted_merge);
    options_.index = table_.sums.empty() && task_ != check && task_ != permute && layout_dice.one_in(4);
    options_.device = device_layout ? "opencl" : "cpu";
    if (device_layout) options_.algorithm = Algorithm(layout_dice.below(4));
    draw_resources();
    // On a device, the records' two copies must fit in the budget.
    if (device_layout) options_.buffer_size = std::max(options_.buffer_size, 16 * table_.width);

    const std::uint64_t most_rows = device_layout ? 50'000 : dice_.one_in(25) ? 1'500'000 : 150'000;
    const std::uint64_t most_bytes = dice_.one_in(12) || table_.width > mib / 4 ? 40 * mib : 5 * mib;
    const std::uint64_t most = std::min(most_rows, most_bytes / table_.width);
    const std::uint64_t rows =
        dice_.one_in(4) ? dice_.scale(most) - 1 : most / 3 + dice_.below(most - most / 3);
    data_ = draw_records(dice_, table_, rows);
    if (task_ != check && dice_.one_in(4)) options_.limit = dice_.scale(2 * rows + 2) - 1;
    if (task_ != permute) options_.unique = dice_.one_in(5);
    if (task_ != permute && task_ != check) {
      options_.count = task_ != in_memory && dice_.one_in(5);
      options_.verify = dice_.one_in(3);
    }
  }

  void play() {
    const Options& o = options_;
    INFO(fmt::format(
        "task {}, {} records ({}), -t '{}' -w {} -k {} --sum {} -r {} -u {} --count {} --index {} "
        "--limit {} --verify {} -S {} --parallel {} --compress-temp {} --algorithm {}",
        int(task_), table_.rows(), data_, o.type, o.record_size, o.keys, o.sums, o.reverse, o.unique, o.count,
        o.index, std::int64_t(o.limit.value_or(-1)), o.verify, o.buffer_size, o.threads, o.compress_temp,
        int(o.algorithm)));
    options_.merge = task_ == Task::merge || task_ == Task::unsorted_merge;
    if (task_ == Task::sort || task_ == Task::merge) sort_inputs();
    if (task_ == Task::unsorted_merge || task_ == Task::check) find_disorder();
    if (task_ == Task::permute) permute_inputs();
    if (task_ == Task::in_memory) sort_in_memory();
    if (task_ == Task::squeezed) sort_squeezed();
  }

  const Stats& stats() const { return stats_; }

 private:
  void draw_resources() {
    const std::uint64_t budget = dice_.among({mib, mib, mib + dice_.below(3 * mib), 16 * mib, 400 * mib});
    options_.buffer_size = std::max(budget, 8 * table_.width);
    options_.threads = 1 + dice_.below(8);
    options_.compress_temp = dice_.one_in(4);
    options_.temporary_directories.assign(1 + dice_.below(2), files_.path(""));
  }

  oracle::Result expected() const {
    return oracle::sorted(table_, {options_.unique, options_.count, options_.index,
                                   options_.to == Format::text, options_.limit});
  }

  /// Where each input starts, and then the end.
  std::vector<std::size_t> draw_cuts() {
    std::vector<std::size_t> cuts{0, table_.rows()};
    for (auto more = dice_.scale(options_.merge ? 90 : 5) - 1; more > 0; --more) {
      cuts.push_back(dice_.below(table_.rows() + 1));
    }
    std::ranges::sort(cuts);
    return cuts;
  }

  std::string_view rows_between(std::size_t first, std::size_t end) const {
    return {table_.row(first), (end - first) * table_.width};
  }

  void sort_between(std::size_t first, std::size_t end) {
    const oracle::Table part{table_.width, table_.keys, {}, std::string(rows_between(first, end))};
    table_.bytes.replace(first * table_.width, part.bytes.size(), part.picked(part.sorted_order()));
  }

  std::string header(std::uint64_t records) const {
    return options_.header == 0 ? "" : "abc" + oracle::little_endian(records);
  }

  std::string offer(const std::string& name, const std::string& bytes, bool piped) {
    return piped ? pipes_.emplace_back().feed(bytes) : files_.file(name, bytes);
  }

  std::vector<std::string> offer_inputs(const std::vector<std::size_t>& cuts) {
    if (dice_.one_in(5)) {
      options_.header = 11;
      options_.header_count = "3:u64";
    } else {
      options_.from = Format::raw;
    }
    const bool some_piped = dice_.one_in(2);
    std::vector<std::string> paths;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const std::string bytes = header(cuts[i] - cuts[i - 1]).append(rows_between(cuts[i - 1], cuts[i]));
      paths.push_back(
          offer("in" + std::to_string(i), bytes, some_piped && dice_.one_in(cuts.size() / 4 + 1)));
    }
    return paths;
  }

  void check_output(const oracle::Result& result, const std::function<Stats(const std::string&)>& write) {
    LivePipe pipe;
    const bool piped = dice_.one_in(3);
    const std::string path = piped ? pipe.collect() : files_.path("out");
    if (result.overflows) {
      check_error("--sum overflows", [&] { write(path); });
      REQUIRE(!std::filesystem::exists(files_.path("out")));
      return;
    }
    REQUIRE_NOTHROW(stats_ = write(path));
    const std::string start = options_.index ? "" : header(result.records);
    check_same(piped ? pipe.collected() : contents_of(path), start + result.bytes);
    REQUIRE(stats_.records == table_.rows());
    REQUIRE(stats_.output_records == result.records);
  }

  void sort_inputs() {
    const std::vector<std::size_t> cuts = draw_cuts();
    for (std::size_t i = 1; options_.merge && i < cuts.size(); ++i) sort_between(cuts[i - 1], cuts[i]);
    if (options_.index && dice_.one_in(3)) options_.to = Format::text;
    const std::vector<std::string> inputs = offer_inputs(cuts);
    check_output(expected(), [&](const std::string& output) { return sort_files(inputs, output, options_); });
  }

  void find_disorder() {
    sort_between(0, table_.rows());
    const std::vector<std::size_t> cuts = draw_cuts();
    if (table_.rows() > 0 && !dice_.one_in(4)) {
      const std::string stray(table_.row(dice_.below(table_.rows())), table_.width);
      const std::size_t row = dice_.one_in(3) ? cuts[dice_.below(cuts.size())] : dice_.below(table_.rows());
      table_.bytes.replace(row % table_.rows() * table_.width, table_.width, stray);
    }
    const std::vector<std::string> inputs = offer_inputs(cuts);
    std::optional<Disorder> first;
    for (std::size_t input = 0; input < inputs.size() && !first; ++input) {
      const std::size_t start = options_.merge ? cuts[input] + 1 : std::max<std::size_t>(cuts[input], 1);
      for (std::size_t row = start; row < cuts[input + 1] && !first; ++row) {
        if (table_.compare(row - 1, row) < (options_.unique && !options_.merge ? 0 : 1)) continue;
        first = {"'" + inputs[input] + "'", row - cuts[input] + 1};
      }
    }
    const auto merge = [&](const std::string& output) { return sort_files(inputs, output, options_); };
    if (!options_.merge) {
      const std::optional<Disorder> found = check_files(inputs, options_);
      REQUIRE(found.value_or(Disorder()).file == first.value_or(Disorder()).file);
      REQUIRE(found.value_or(Disorder()).record == first.value_or(Disorder()).record);
    } else if (first) {
      const auto words = fmt::format("{} is not sorted: record {} ", first->file, first->record);
      check_error(words, [&] { merge(files_.path("out")); });
      REQUIRE(!std::filesystem::exists(files_.path("out")));
    } else {
      check_output(expected(), merge);
    }
  }

  void permute_inputs() {
    options_.keys.clear();
    options_.reverse = false;
    const std::size_t rows = table_.rows();
    IndexFile file{"", dice_.one_in(2), dice_.one_in(3)};
    std::vector<std::uint64_t> index(file.gather && rows > 0 ? dice_.below(rows + rows / 2) : rows);
    std::iota(index.begin(), index.end(), 0);
    dice_.shuffle(index, 0, index.size());
    for (std::size_t i = 0, reach = dice_.scale(rows + 1); file.gather && i < index.size(); ++i) {
      index[i] = dice_.below(reach) % rows;
    }
    const bool stray = index.size() > 1 && dice_.one_in(8);
    const bool repeats = stray && !file.gather && dice_.one_in(2);
    if (stray) index[1 + dice_.below(index.size() - 1)] = repeats ? index[0] : rows;
    file.path = offer("index", bytes_of(index), dice_.one_in(3));
    const std::vector<std::string> inputs = offer_inputs(draw_cuts());
    const auto write = [&](const std::string& output) {
      return permute_files(inputs, file, output, options_);
    };
    if (stray)
      return check_error(repeats ? "is repeated" : "out of range", [&] { write(files_.path("out")); });

    if (file.backwards) std::ranges::reverse(index);
    index.resize(std::min<std::uint64_t>(index.size(), options_.limit.value_or(index.size())));
    const std::string picked = table_.picked(index);
    check_output({picked, index.size()}, write);

    std::string output(picked.size(), '\0');
    permute(std::as_bytes(std::span(table_.bytes)), index, std::as_writable_bytes(std::span(output)),
            {.record_size = table_.width, .threads = options_.threads});
    check_same(output, picked);
  }

  void sort_in_memory() {
    const oracle::Result result = expected();
    std::string records = table_.bytes;
    const Bytes span = std::as_writable_bytes(std::span(records));
    if (options_.index) return check_same(bytes_of(argsort(span, options_)), result.bytes);
    if (result.overflows) {
      check_error("--sum overflows", [&] { sort(span, options_); });
      return check_same(records, table_.bytes);
    }
    stats_ = sort(span, options_);
    check_same(records.substr(0, stats_.output_records * table_.width), result.bytes);
  }

  /// With far less memory than -S accepts, so that few records take several passes.
  void sort_squeezed() {
    const oracle::Result result = expected();
    const RecordForms forms(raw_format(options_).layout, options_);
    Job job(options_, "-");
    const std::uint64_t memory = table_.rows() * forms.group_order->stride() / (5 + dice_.below(200));
    const std::uint64_t budget = job.budget().total();
    const Reservation taken = job.budget().reserve(budget - std::clamp<std::uint64_t>(memory, 1024, budget));
    const Records records(std::as_bytes(std::span(table_.bytes)), table_.width);
    const auto open = [&](std::uint64_t first) {
      return std::make_unique<MemorySource>(records.after(first));
    };
    std::string output(table_.rows() * forms.output_size(), '\0');
    const auto write = [&](ExternalSort& sort) {
      const OutputFormat raw;
      MemorySink sink(std::as_writable_bytes(std::span(output)));
      output.resize(sort.write({sink, raw}) * forms.output_size());
    };
    const SortRequest request{.forms = forms,
                              .input_size = MemorySource(records).size(),
                              .open_input = open,
                              .most_memory = job.budget().total() - taken.bytes()};
    const auto run = [&] { job.run([&] { return run_sort(job, request, write); }); };
    if (result.overflows) return check_error("--sum overflows", run);
    run();
    stats_ = job.finish();
    check_same(output, result.bytes);
  }

  Dice dice_;
  Task task_;
  Options options_;
  oracle::Table table_;
  std::string data_;
  ScratchFiles files_;
  std::deque<LivePipe> pipes_;
  Stats stats_;
};

}  // namespace

TEST_CASE("random jobs on the CPU agree with the oracle", "[random]") {
  const std::uint64_t first = setting("VASTSORT_TEST_SEED", 0);
  const std::uint64_t rounds = setting("VASTSORT_TEST_ROUNDS", usual_rounds);
  std::array<std::uint64_t, 3> by_passes{};
  for (std::uint64_t seed = first; seed < first + rounds; ++seed) {
    CAPTURE(seed);
    // Now and then as on an x86 without AVX-512, or without AVX2 either. Better targets have lower bits.
    hwy::DisableTargets(seed % 4 == 1 ? HWY_AVX2 - 1 : seed % 8 == 2 ? 2 * HWY_AVX2 - 1 : 0);
    Round round(seed, std::nullopt);
    round.play();
    ++by_passes[std::min<std::uint64_t>(round.stats().merge_passes, 2)];
  }
  hwy::DisableTargets(0);
  CAPTURE(by_passes);
  CHECK(std::ranges::min(by_passes) >= rounds / 100);
}

TEST_CASE("random jobs on OpenCL agree with the oracle", "[.opencl_jobs]") {
  constexpr std::uint64_t rounds_per_layout = 4;
  const std::uint64_t first = setting("VASTSORT_TEST_SEED", 0);
  const std::uint64_t rounds = std::max<std::uint64_t>(setting("VASTSORT_TEST_ROUNDS", usual_rounds) / 35, 1);
  std::uint64_t device_records = 0;
  for (std::uint64_t seed = first; seed < first + rounds; ++seed) {
    CAPTURE(seed);
    Round round(seed, seed / rounds_per_layout);
    round.play();
    device_records += round.stats().device_records;
  }
  CHECK((device_records > 0 || rounds < rounds_per_layout));
}
