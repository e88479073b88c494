// Sorters that lie, runs that rot, and callers that cancel.

#include <fcntl.h>
#include <tbb/task_group.h>

#include <map>

#include "engine/draw.hpp"
#include "sort/sort_job.hpp"
#include "support/error_text.hpp"
#include "support/scratch_files.hpp"

namespace {

using namespace vastsort;
namespace fs = std::filesystem;

/// A u32 key, and then a payload.
oracle::Table keyed_rows(std::size_t rows, std::size_t width) {
  oracle::Table table{width, {{.size = 4, .sort = oracle::Sort::natural}}, {}, std::string(rows * width, 0)};
  Dice dice(rows);
  for (char& byte : table.bytes) byte = static_cast<char>(dice.any());
  return table;
}

Options options_for(const oracle::Table& table, const ScratchFiles& files, std::uint64_t budget) {
  return {.record_size = table.width,
          .keys = {"0:u32"},
          .buffer_size = budget,
          .temporary_directories = {files.path("")},
          .threads = 3,
          .device = "cpu"};
}

enum class Lie { none, swap, swap_slices, drop, repeat, alter };

/// The CPU's sorter, but for one lie in its second slice.
class LyingSorter : public ChunkSorter {
 public:
  LyingSorter(SortContext& context, Lie lie)
      : honest_(make_cpu_chunk_sorter(context)), size_(context.workload.record_weight), lie_(lie) {}
  std::uint64_t load(Source& source) override { return honest_->load(source); }

  SliceStream slices() override {
    return [this, next = honest_->slices(), held = Slice()]() mutable -> Slice {
      if (held) return std::exchange(held, {});
      Slice slice = next();
      if (++slices_ != 2) return slice;
      if (lie_ != Lie::swap_slices)
        return {[this, slice](std::size_t slot) { return spoil(slice.make(slot).bytes()); }};
      held = slice;
      return next();
    };
  }

 private:
  Records spoil(ConstBytes records) {
    spoiled_.assign(records.begin(), records.end());
    const auto middle = spoiled_.begin() + records.size() / size_ / 2 * size_;
    if (lie_ == Lie::swap) std::swap_ranges(middle, middle + size_, middle + size_);
    if (lie_ == Lie::drop) spoiled_.erase(middle, middle + size_);
    if (lie_ == Lie::repeat) std::copy_n(middle, size_, middle + size_);
    if (lie_ == Lie::alter) middle[size_ - 1] ^= std::byte{1};
    return {spoiled_, size_};
  }

  std::unique_ptr<ChunkSorter> honest_;
  std::size_t size_;
  Lie lie_;
  std::size_t slices_ = 0;
  std::vector<std::byte> spoiled_;
};

/// The files that this process has open in a folder, but that have no name there.
std::vector<fs::path> nameless_files(const ScratchFiles& files) {
  std::vector<fs::path> found;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    const std::string target = fs::read_symlink(entry, closed);
    if (target.starts_with(files.path("")) && target.ends_with("(deleted)")) found.push_back(entry);
  }
  return found;
}

}  // namespace

TEST_CASE("--verify catches a sorter that swaps, drops, repeats or alters one record") {
  const std::uint64_t budget = GENERATE(1, 64) * mib;
  const std::size_t width = GENERATE(8, 20);
  const bool unique = GENERATE(false, true);
  CAPTURE(budget, width, unique);
  const ScratchFiles files;
  const oracle::Table table = keyed_rows(3 * mib / width, width);
  Options options = options_for(table, files, budget);
  options.verify = true;
  options.unique = unique;
  const auto sort_with = [&](Lie lie) {
    Job job(options, "-");
    const RecordForms forms(raw_format(options).layout, options);
    const Records records(std::as_bytes(std::span(table.bytes)), width);
    SortContext context(job, forms, workload_of(job, forms, MemorySource(records).size()));
    ExternalSort sort(context);
    std::vector<std::byte> output(table.bytes.size());
    MemorySink sink(output);
    job.run([&] {
      sort.read(std::make_unique<MemorySource>(records), std::make_unique<LyingSorter>(context, lie));
      sort.write({sink, OutputFormat()});
    });
  };
  CHECK_NOTHROW(sort_with(Lie::none));
  check_error("out of order", [&] { sort_with(Lie::swap); });
  check_error("out of order", [&] { sort_with(Lie::swap_slices); });
  check_error("lost or added", [&] { sort_with(Lie::drop); });
  check_error("changed a record", [&] { sort_with(Lie::repeat); });
  check_error("changed a record", [&] { sort_with(Lie::alter); });
}

TEST_CASE("a damaged run is an error, not a wrong result") {
  const bool truncates = GENERATE(false, true);
  const ScratchFiles files;
  const ScratchFiles temp;
  oracle::Table table = keyed_rows(200'000, 16);
  for (std::size_t at = 0; at < table.bytes.size(); at += 2) table.bytes[at] = 0;  // So that it compresses.
  Options options = options_for(table, temp, mib);
  options.compress_temp = GENERATE(false, true);
  bool damaged = false;
  options.progress = [&](const Progress& progress) {
    if (progress.phase != "merge" || std::exchange(damaged, true)) return;
    const fs::path run = nameless_files(temp).at(0);
    if (truncates) return fs::resize_file(run, 100);
    std::fstream file(run, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(100).get();
    file.seekp(100).put(static_cast<char>(byte ^ 4));
  };
  const std::string input = files.file("in", table.bytes);
  check_error("a temporary file in '" + temp.path(""), [&] { sort_files({input}, input, options); });
  CHECK((contents_of(input) == table.bytes));
}

TEST_CASE("progress rises to each phase's total, one call at a time") {
  const std::uint64_t budget = GENERATE(1, 64) * mib;
  const ScratchFiles files;
  const oracle::Table table = keyed_rows(100'000, 40);
  Options options = options_for(table, files, budget);
  options.index = GENERATE(false, true);
  std::vector<Progress> reports;
  std::atomic<int> inside = 0;
  std::atomic<bool> overlapped = false;
  options.progress = [&](const Progress& progress) {
    if (++inside > 1) overlapped = true;
    reports.push_back(progress);
    --inside;
  };
  sort_files({files.file("in", table.bytes)}, files.path("out"), options);
  CHECK(!overlapped);
  std::map<std::string_view, std::uint64_t> done;
  for (const Progress& report : reports) {
    REQUIRE(report.bytes_done >= std::exchange(done[report.phase], report.bytes_done));
    REQUIRE((report.phase == "finish" || report.bytes_total == table.bytes.size()));
  }
  CHECK(done["sort"] == table.bytes.size());
  CHECK(done[budget == mib ? "merge" : "write"] == table.bytes.size());
}

TEST_CASE("a job cancelled at any report leaves files and records as they were") {
  const std::uint64_t budget = GENERATE(1, 64) * mib;
  const std::string call = GENERATE("sort_files", "top", "permute_files", "sort");
  const ScratchFiles files;
  const oracle::Table table = keyed_rows(30'000, 64);
  Options options = options_for(table, files, budget);
  if (call == "top") options.limit = 10;
  const std::string expected = oracle::sorted(table, {.limit = options.limit}).bytes;
  const std::string input = files.file("in", table.bytes);
  const IndexFile index{files.file("index", bytes_of(table.sorted_order()))};
  if (call == "permute_files") options.keys.clear();

  for (int last_report = 1;; last_report += 1 + last_report / 6) {
    CAPTURE(budget, call, last_report);
    std::stop_source stop;
    options.stop = stop.get_token();
    options.progress = [&, reports = 0](const Progress&) mutable {
      if (++reports == last_report) stop.request_stop();
    };
    std::string records = table.bytes;
    const auto result = [&] { return call == "sort" ? records : contents_of(input); };
    try {
      if (call == "sort") sort(std::as_writable_bytes(std::span(records)), options);
      if (call == "permute_files") permute_files({input}, index, input, options);
      if (call == "sort_files" || call == "top") sort_files({input}, input, options);
    } catch (const Cancelled&) {
      REQUIRE((result() == table.bytes));
      REQUIRE(nameless_files(files).empty());
      REQUIRE(std::distance(fs::directory_iterator(files.path("")), {}) == 2);
      continue;
    }
    CHECK((result() == expected));
    CHECK(last_report > 2);
    break;
  }
}

TEST_CASE("a caller's cancelled task group does not cut a sort short") {
  const ScratchFiles files;
  const oracle::Table table = keyed_rows(200'000, 8);
  std::string records = table.bytes;
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    sort(std::as_writable_bytes(std::span(records)), options_for(table, files, mib));
  });
  CHECK((records == oracle::sorted(table, {}).bytes));
}

TEST_CASE("a sort that fails gives its temporary space back, for the next attempt") {
  const ScratchFiles files;
  const oracle::Table table = keyed_rows(200'000, 16);
  const Options options = options_for(table, files, mib);
  const RecordForms forms(raw_format(options).layout, options);
  const Records records(std::as_bytes(std::span(table.bytes)), table.width);
  const auto open = [&](std::uint64_t) { return std::make_unique<MemorySource>(records); };
  const auto bytes_taken = [&] {
    std::size_t bytes = 0;
    for (const fs::path& path : nameless_files(files)) {
      bytes += File::open_for_reading(path).status().st_blocks * 512;
    }
    return bytes;
  };
  Job job(options, "-");
  check_error("lost", [&] {
    run_sort(job, {forms, MemorySource(records).size(), open}, [&](ExternalSort&) {
      CHECK(bytes_taken() >= table.bytes.size() - mib);
      throw DeviceError("lost");
    });
  });
  CHECK(bytes_taken() < table.bytes.size() / 10);
}
