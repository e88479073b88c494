// The library's calls on records in memory.

#include <algorithm>
#include <cstring>

#include "chunk/device_chunk_sorter.hpp"
#include "ops/key_sets.hpp"
#include "ops/operation.hpp"
#include "ops/permute/positions.hpp"
#include "runtime/message.hpp"
#include "runtime/pipeline.hpp"
#include "runtime/resources.hpp"
#include "sort/sort_job.hpp"

namespace vastsort {
namespace {

Layout layout_of(ConstBytes records, const Options& options, std::string_view call) {
  const std::initializer_list<std::pair<bool, const char*>> for_files{
      {options.header != 0, "header"},
      {options.from != Format::automatic, "from"},
      {options.to != Format::automatic, "to"},
      {options.merge, "merge"},
      {options.sync, "sync"},
      {options.count, "count"},
      {options.split != 0, "split"},
      {options.split_size != 0, "split_size"},
      {options.index && call != "argsort", "index"}};
  for (const auto& [given, name] : for_files) {
    if (given) fail("vastsort::{} does not take Options::{}", call, name);
  }
  Layout layout = raw_format(options).layout;
  if (records.size() % layout.record_size != 0) {
    fail("{} bytes are not a whole number of {}-byte records", records.size(), layout.record_size);
  }
  return layout;
}

void sort_span(Job& job, const RecordForms& forms, ConstBytes records, const WriteSorted& write) {
  const Records all(records, forms.input_size);
  const auto open = [&](std::uint64_t first) { return std::make_unique<MemorySource>(all.after(first)); };
  const SortRequest request{forms, MemorySource(all).size(), open, true};
  job.run([&] {
    const std::vector<SetFilter> sets = read_key_sets(job, raw_format(job.options()));
    const std::uint64_t read = run_sort(job, request, [&](ExternalSort& sort) {
      sort.filter_by(sets);
      write(sort);
    });
    job.stats().records = read;
  });
}

}  // namespace

Stats sort(Bytes records, const Options& given) {
  check_operation(given, Operation::sort);
  const Options options = with_seed(given);
  const RecordForms forms(layout_of(records, options, "sort"), options);
  Job job(options, "-");
  sort_span(job, forms, records, [&](ExternalSort& sort) {
    const OutputFormat raw;
    std::uint64_t& written = job.stats().output_records;
    if (sort.cannot_fail() && !allocations_may_fail()) {
      const Job::Quiet quiet(job);
      MemorySink sink(records);
      written = sort.write({sink, raw});
      return;
    }
    const Buffer draft(records.size());
    MemorySink sink(draft.bytes());
    written = sort.write({sink, raw});
    const ConstBytes sorted = draft.bytes().first(written * forms.input_size);
    for_each_index(divide_up(sorted.size(), mib), job.threads(), [&](std::size_t /*slot*/, std::size_t part) {
      const ConstBytes rest = sorted.subspan(part * mib);
      copy_bytes(rest.first(std::min<std::size_t>(rest.size(), mib)), &records[part * mib]);
    });
  });
  return job.finish();
}

std::vector<std::uint64_t> argsort(ConstBytes records, const Options& given) {
  Options options = with_seed(given);
  options.index = true;
  check_operation(options, Operation::sort);
  const RecordForms forms(layout_of(records, options, "argsort"), options);
  Job job(options, "-");
  const std::uint64_t count = records.size() / forms.input_size;
  std::vector<std::uint64_t> index(std::min(count, options.limit.value_or(count)));
  sort_span(job, forms, records, [&](ExternalSort& sort) {
    const OutputFormat raw;
    MemorySink sink(std::as_writable_bytes(std::span(index)));
    index.resize(sort.write({sink, raw}));
  });
  return index;
}

void permute(ConstBytes records, std::span<const std::uint64_t> index, Bytes output, const Options& options) {
  check_operation(options, Operation::permute);
  refuse_keys_to_permute(options, {});
  const std::size_t size = layout_of(records, options, "permute").record_size;
  const std::uint64_t count = std::min<std::uint64_t>(index.size(), options.limit.value_or(index.size()));
  if (output.size() != count * size)
    fail("the output has {} bytes, but must have {}", output.size(), count * size);
  Positions positions{"the index", index.size(), records.size() / size, false};
  positions.read = [&](std::uint64_t first, std::span<std::uint64_t> to) {
    for (std::size_t i = 0; i < to.size(); ++i) {
      to[i] = index[first + i];
      if (to[i] >= records.size() / size) positions.fail_out_of_range(first + i, std::to_string(to[i]));
    }
  };
  Job job(options, "-");
  require_named_device(job);
  MemorySink sink(output);
  job.run([&] { gather(job, positions, {records, size}, sink, OutputFormat{}); });
}

}  // namespace vastsort
