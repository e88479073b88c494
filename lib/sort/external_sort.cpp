#include "sort/external_sort.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/resources.hpp"

namespace vastsort {

std::optional<std::uint64_t> records_kept(const Shape& shape, std::optional<std::uint64_t> records) {
  if (!records || shape.grouped) return std::nullopt;
  return std::min(*records, shape.limit.value_or(*records));
}

ExternalSort::ExternalSort(Workspace& workspace)
    : workspace_(workspace),
      shape_(workspace.shape),
      job_(workspace.job),
      store_(job_.temp(), shape_.group_size(), workspace.plan.frame_records, workspace.demand.compress) {
  job_.stats().fan_in = workspace.plan.fan_in;
}

void ExternalSort::begin_phase(std::string_view name, std::optional<std::uint64_t> records) {
  job_.begin_phase(name, records ? std::optional(*records * shape_.input_size) : std::nullopt);
}

void ExternalSort::read(std::unique_ptr<Source> records, std::unique_ptr<ChunkSorter> sorter) {
  sorter_ = std::move(sorter);
  const std::optional<std::uint64_t> total = records->records();
  if (total > sorter_->capacity() && !shape_.drops_records() && !workspace_.demand.compress) {
    job_.temp().require(*total * shape_.group_size());
  }
  begin_phase("sort", total);
  const auto source = entered_in(ledger_, std::move(records), shape_);
  do {
    const std::uint64_t loaded = sorter_->load(*source);
    records_read_ += loaded;
    job_.stats().chunk_records = std::max(job_.stats().chunk_records, loaded);
    if (parts_.empty() && source->at_end()) return;
    spill_chunk();
  } while (!source->at_end());
  release_sorter();
}

std::uint64_t ExternalSort::drain_chunk(Sink& sink) {
  Drain drain(workspace_, *shape_.chunk_order, ledger_, {.sink = sink, .comes_back = true}, false);
  drain.pour(sorter_->slices(), sorter_->lanes());
  return drain.close();
}

std::uint64_t ExternalSort::hand_over(Sink& sink) {
  const std::uint64_t records = drain_chunk(sink);
  release_sorter();
  return records;
}

void ExternalSort::spill_chunk() {
  auto run = std::make_unique<Run>(store_);
  const std::uint64_t records = drain_chunk(*run);
  parts_.push_back({.run = std::move(run), .records = records});
  ++job_.stats().runs;
}

void ExternalSort::release_sorter() {
  sorter_->report(job_.stats());
  sorter_.reset();
}

void ExternalSort::read_sorted(InputSet& inputs) {
  inputs_ = &inputs;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    parts_.push_back({.input = input, .records = inputs.open_one(input)->records()});
  }
  // An input's positions start where the one before it ends, which a pipe tells only once it is read.
  const std::span<const Part> all_but_last = std::span(parts_).first(parts_.size() - 1);
  if (shape_.indexed_keys && !records_in(all_but_last))
    merge_pass(std::vector<std::size_t>(all_but_last.size(), 1));
}

std::optional<std::uint64_t> ExternalSort::records_in(std::span<const Part> parts) const {
  std::uint64_t total = 0;
  for (const Part& part : parts) {
    if (!part.records) return std::nullopt;
    total += *part.records;
  }
  return total;
}

std::optional<std::uint64_t> ExternalSort::output_records() const {
  return records_kept(shape_, sorter_ ? records_read_ : records_in(parts_));
}

std::size_t ExternalSort::fan_in() const {
  const bool opens_files = std::ranges::any_of(parts_, [](const Part& part) { return !part.run; });
  // Half of the descriptors are left for temporary files.
  return std::max<std::size_t>(
      std::min(workspace_.plan.fan_in, opens_files ? spare_descriptors() / 2 : SIZE_MAX), 2);
}

void ExternalSort::merge_until(std::size_t most_parts) {
  while (parts_.size() > most_parts) {
    // Only as many are merged as must be. They are neighbours, which keeps ties in order.
    const std::size_t widest = fan_in();
    std::vector<std::size_t> group_sizes;
    for (std::size_t left = parts_.size(), excess = left - most_parts; excess > 0 && left > 1;) {
      group_sizes.push_back(std::min({widest, excess + 1, left}));
      left -= group_sizes.back();
      excess -= group_sizes.back() - 1;
    }
    merge_pass(group_sizes);
  }
}

void ExternalSort::merge_pass(const std::vector<std::size_t>& group_sizes) {
  std::span<Part> left = parts_;
  begin_phase("merge", records_in(left.first(std::reduce(group_sizes.begin(), group_sizes.end()))));
  std::vector<Part> merged;
  for (const std::size_t size : group_sizes) {
    auto run = std::make_unique<Run>(store_);
    const std::uint64_t records =
        merge_parts(left.first(size), {.sink = *run, .comes_back = true}, Run::Reading::consume);
    merged.push_back({.run = std::move(run), .records = records});
    for (Part& part : left.first(size)) part.run.reset();
    left = left.subspan(size);
  }
  std::ranges::move(left, std::back_inserter(merged));
  parts_ = std::move(merged);
  ++job_.stats().merge_passes;
}

std::uint64_t ExternalSort::merge_parts(std::span<const Part> parts, Destination destination,
                                        Run::Reading reading) {
  std::vector<MergeInput> inputs;
  std::uint64_t position = records_read_;  // Inputs are always merged first to last.
  std::uint64_t from_runs = 0;
  for (const Part& part : parts) {
    if (part.run) {
      inputs.push_back({part.run->open(reading)});
      from_runs += part.run->records();
      continue;
    }
    auto records = as_chunk_records(inputs_->open_one(part.input), shape_, position);
    inputs.push_back(
        {entered_in(ledger_, as_groups(std::move(records), shape_), shape_), inputs_->name(part.input)});
    position += part.records.value_or(0);
  }
  const bool reads_inputs = !std::ranges::all_of(parts, [](const Part& part) { return part.run != nullptr; });
  Drain drain(workspace_, *shape_.group_order, ledger_, destination, true);
  const std::uint64_t read = merge(workspace_, std::move(inputs), drain);
  if (reads_inputs && reading == Run::Reading::consume) records_read_ += read - from_runs;
  return drain.close();
}

std::vector<const Run*> ExternalSort::spill_to_runs(std::size_t most) {
  if (sorter_) {
    spill_chunk();
    release_sorter();
  }
  merge_until(most);
  std::vector<const Run*> runs;
  runs.reserve(parts_.size());
  for (const Part& part : parts_) runs.push_back(part.run.get());
  return runs;
}

std::uint64_t ExternalSort::write(Destination destination, Run::Reading reading) {
  const bool again = reading == Run::Reading::keep;
  merge_until(fan_in());
  if (again && inputs_ && !inputs_->is_rereadable()) merge_pass({parts_.size()});

  const std::uint64_t hash_balance = ledger_.hash_balance;
  const std::uint64_t record_balance = ledger_.record_balance;
  std::uint64_t written = 0;
  if (sorter_) {
    begin_phase(again ? "count" : "write", records_read_);
    Drain drain(workspace_, *shape_.chunk_order, ledger_, destination, true);
    drain.pour(sorter_->slices(), sorter_->lanes());
    written = drain.close();
    if (!again) release_sorter();
  } else {
    begin_phase(again ? "count" : "merge", records_in(parts_));
    written = merge_parts(parts_, destination, reading);
    ++job_.stats().merge_passes;
  }
  ledger_.require_balance();
  ledger_.hash_balance = hash_balance;
  ledger_.record_balance = record_balance;
  return written;
}

}  // namespace vastsort
