// A device that helps with input that cannot be read again, and is lost at any moment.

#include "chunk/helped_chunk_sorter.hpp"
#include "engine/draw.hpp"
#include "sort/external_sort.hpp"
#include "support/scratch_files.hpp"

namespace {

using namespace vastsort;

/// What a device can bear: it fails one of its calls, and refuses a chunk that is too large.
struct Fuse {
  int calls_left;
  std::uint64_t most_records = UINT32_MAX;
  void burn() {
    if (calls_left-- == 0) throw DeviceError("lost");
  }
};

/// Sorts a copy of each chunk as the oracle does.
class MadeUpDevice final : public HelpingDevice {
 public:
  MadeUpDevice(const oracle::Table& layout, Fuse& fuse, std::size_t slice_records)
      : chunk_{layout.width, layout.keys, {}, {}}, fuse_(fuse), slice_records_(slice_records) {
    fuse_.burn();
  }

  bool holds_all() const override { return false; }
  std::uint64_t most_weight() const override { return fuse_.most_records * chunk_.width; }
  bool make_room(std::uint64_t records) override { return records <= fuse_.most_records; }

  std::uint64_t load(Source& source) override {
    fuse_.burn();
    std::vector<std::byte> room(source.size().weight.value());
    RecordBuffer buffer(room);
    chunk_.bytes = text_of(source.claim(buffer).complete().bytes());
    chunk_.bytes = oracle::sorted(chunk_, {}).bytes;
    records_ += chunk_.rows();
    return chunk_.rows();
  }

  SliceStream slices() override {
    return [this, left = Records(bytes_of(chunk_.bytes), chunk_.width)]() mutable -> Slice {
      if (left.empty()) return {};
      const Records slice = left.first(std::min(left.count(), slice_records_));
      left = left.after(slice.count());
      if (left.empty()) fuse_.burn();  // As a check of the whole chunk does.
      return {[slice](std::size_t) { return slice; }};
    };
  }

  void report(Stats& stats) override {
    fuse_.burn();
    stats.device_records += records_;
  }

 private:
  oracle::Table chunk_;
  Fuse& fuse_;
  std::size_t slice_records_;
  std::uint64_t records_ = 0;
};

oracle::Table rows_with_ties() {
  constexpr std::size_t width = 100;
  oracle::Table table{
      width, {{.size = 2, .sort = oracle::Sort::natural}}, {}, std::string(30'000 * width, 0)};
  Dice dice(1);
  for (char& byte : table.bytes) byte = static_cast<char>(dice.any());
  return table;
}

/// Returns the job's stats, having compared its output with the oracle's.
Stats sort_with_help(const oracle::Table& table, std::uint64_t budget, bool unique, Fuse fuse) {
  const ScratchFiles files;
  const Options options{.record_size = table.width,
                        .keys = {"0:u16"},
                        .unique = unique,
                        .verify = true,
                        .buffer_size = budget,
                        .temporary_directories = {files.path("")}};
  const RecordForms forms(raw_format(options).layout, options);
  std::string output(table.bytes.size(), '\0');
  Job job(options, "-");
  job.run([&] {
    SortContext context(job, forms, workload_of(job, forms, {}));
    const DeviceHelp help{
        [](std::uint64_t) { return true; },
        [&] { return std::make_unique<MadeUpDevice>(table, fuse, context.plan.slice_records); }};
    ExternalSort sort(context);
    sort.read(std::make_unique<MemorySource>(Records(bytes_of(table.bytes), table.width)),
              make_helped_chunk_sorter(context, help));
    const auto write = [&] {
      const OutputFormat raw;
      MemorySink sink(std::as_writable_bytes(std::span(output)));
      output.resize(sort.write({sink, raw}) * table.width);
    };
    try {
      write();
    } catch (const DeviceError& error) {
      REQUIRE(sort.fall_back(error));
      write();
    }
  });
  REQUIRE((output == oracle::sorted(table, {.unique = unique}).bytes));
  return job.finish();
}

}  // namespace

TEST_CASE("a helping device may be lost at any call, and costs no record") {
  const std::uint64_t budget = GENERATE(4, 64) * mib;
  const bool unique = GENERATE(false, true);
  const oracle::Table table = rows_with_ties();
  std::uint64_t kept_before = 0;
  for (int calls = 0;; ++calls) {
    CAPTURE(budget, unique, calls);
    const Stats stats = sort_with_help(table, budget, unique, {calls});
    CHECK(stats.device_records >= std::exchange(kept_before, stats.device_records));
    if (!stats.device_failure.empty()) continue;
    CHECK(stats.device_records == table.rows());
    CHECK((stats.runs > 1) == (budget < 64 * mib));
    break;
  }
}

TEST_CASE("a chunk that a helping device cannot hold stays whole, on the CPU") {
  const Stats stats = sort_with_help(rows_with_ties(), 64 * mib, false, {INT_MAX, 20'000});
  CHECK(stats.device_failure.find("too little memory") != std::string::npos);
  CHECK(stats.runs == 0);
}
