// A rank sorts a stretch of the input into sequences, finds its range of the order, and merges that from all
// ranks' sequences into its range of the output.

#include "cluster/cluster_sort.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/cuts.hpp"
#include "cluster/seams.hpp"
#include "cluster/shared_output.hpp"
#include "ops/operation.hpp"
#include "runtime/message.hpp"
#include "sort/sort_job.hpp"

namespace vastsort::mpi {
namespace {

// Four in the merge, and four on their way in or out.
constexpr std::uint64_t pieces_per_segment = 8;

class ByteCounter : public Sink {
 public:
  Deferred append(ConstBytes bytes) override {
    total += bytes.size();
    return {};
  }
  std::uint64_t total = 0;
};

/// Returns the number of records.
std::uint64_t require_same_inputs(Cluster& cluster, InputSet& inputs) {
  const std::uint64_t record_size = inputs.format().layout.record_size;
  Message sizes;
  std::uint64_t total = 0;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const std::optional<std::uint64_t> records = inputs.open_one(input)->records();
    if (!records) fail("{} has no fixed size, so ranks cannot share it; copy it first", inputs.name(input));
    pack(sizes, *records * record_size);
    total += *records;
  }
  const auto own = unpack<std::uint64_t>(sizes);
  const auto leaders = unpack<std::uint64_t>(cluster.from_leader(sizes));
  constexpr std::string_view way_out = "all ranks must see the same files";
  if (own.size() != leaders.size())
    fail("there are {} inputs here but {} on rank 0; {}", own.size(), leaders.size(), way_out);
  for (std::size_t input = 0; input < own.size(); ++input) {
    if (own[input] == leaders[input]) continue;
    fail("{} has {} bytes of records here but {} on rank 0; {}", inputs.name(input), own[input],
         leaders[input], way_out);
  }
  return total;
}

class RankSort {
 public:
  RankSort(Cluster& cluster, Job& job, const Shape& shape, const OutputFormat& format, SharedOutput& output)
      : cluster_(cluster), job_(job), shape_(shape), format_(format), output_(output) {}

  RankStats run(InputSet& inputs, std::uint64_t records) {
    const std::uint64_t first = even_cut(records, cluster_.rank(), cluster_.ranks());
    const std::uint64_t count = even_cut(records, cluster_.rank() + 1, cluster_.ranks()) - first;

    // Beside its sorted copy, the rest of the budget must hold the stretch as one chunk.
    const std::uint64_t sorted_bytes = std::min(count, shape_.limit.value_or(count)) * shape_.group_size();
    const bool may_stay =
        count * shape_.group_size() <= job_.memory() / 5 * 2 || sorted_bytes <= job_.memory() / 8;
    if (may_stay) job_.set_aside(sorted_bytes);

    const SortRequest request{.shape = shape_,
                              .open_input = [&] { return inputs.open_range(first, count); },
                              .repeatable = true,
                              .first_position = first,
                              .peers = cluster_.ranks() - 1};
    job_.stats().records = run_sort(job_, request, [&](ExternalSort& sort) {
      // A lost device makes run_sort() start again, so the device is done with before the first round.
      const bool stays = may_stay && sort.is_in_memory();
      const Buffer memory(stays ? sorted_bytes : 0);
      if (stays) {
        MemorySink sink(memory.bytes());
        own_.emplace_back(memory.bytes().first(sort.hand_over(sink) * shape_.group_size()),
                          shape_.group_size());
      } else {
        sort.spill_to_runs(SIZE_MAX);
      }
      job_.begin_phase("wait", std::nullopt);
      const std::size_t most_runs = agree_on_fan_in(sort.plan());
      for (const Run* run : sort.spill_to_runs(most_runs)) own_.emplace_back(*run);
      write_range(sort.ledger());
    });
    job_.begin_phase("finish", std::nullopt);
    output_.commit(inputs);
    result_.stats = job_.finish();
    return result_;
  }

 private:
  /// Returns how many runs each rank may keep, for the poorest rank to merge a segment of every one.
  std::size_t agree_on_fan_in(const Plan& plan) {
    frame_records_ = plan.frame_records;
    memory_ = plan.merge_bytes;
    piece_sizes_ = cluster_.all_gather(frame_records_ * shape_.group_size());
    const std::uint64_t run_of_each =
        pieces_per_segment * std::reduce(piece_sizes_.begin(), piece_sizes_.end());
    if (cluster_.ranks() > 1 && memory_ + plan_allowance < run_of_each) {
      fail("the buffer size (-S) is too small to exchange records among {} ranks; give at least {}",
           cluster_.ranks(), format_size(2 * run_of_each));
    }
    return std::max<std::uint64_t>(std::ranges::min(cluster_.all_gather(memory_)) / run_of_each, 1);
  }

  void write_range(Ledger& ledger) {
    job_.begin_phase("cut", std::nullopt);
    range_ = find_range(cluster_, shape_, own_);
    result_.share = range_.records;
    if (shape_.grouped || format_.text) {
      merge_aside_and_write(ledger);
    } else {
      const Shape shape = limited_after(range_.start);
      const std::uint64_t records = std::min(range_.records, shape.limit.value_or(range_.records));
      start_output(records, records * shape_.output_size());
      merge_range(shape, ledger, {output_, &format_});
    }
    job_.begin_phase("wait", std::nullopt);
    Ledger all;
    for (const std::uint64_t one : cluster_.all_gather(ledger.hash_balance.load())) all.hash_balance += one;
    for (const std::uint64_t one : cluster_.all_gather(ledger.record_balance.load()))
      all.record_balance += one;
    all.require_balance();
  }

  /// Where a rank's output starts is known only once the lower ranks have merged theirs.
  void merge_aside_and_write(Ledger& ledger) {
    const std::size_t size = shape_.group_size();
    const Shape merged_shape = limited_after(shape_.grouped ? 0 : range_.start);
    const std::uint64_t most_bytes =
        std::min(range_.records, merged_shape.limit.value_or(range_.records)) * size;
    const bool fits = most_bytes <= memory_ / 2 && most_bytes + segment_buffers() <= memory_;
    const Buffer memory(fits ? most_bytes : 0);
    memory_ -= memory.size();
    MemorySink in_memory(memory.bytes());
    RunStore store(job_.temp(), size, frame_records_, job_.options().compress_temp);
    Run run(store);
    const std::uint64_t groups = merge_range(
        merged_shape, ledger, {.sink = fits ? static_cast<Sink&>(in_memory) : run, .comes_back = true});
    const Sequence merged = fits ? Sequence(memory.bytes().first(groups * size), size) : Sequence(run);

    const std::vector<std::uint64_t> counts = cluster_.all_gather(groups);
    const Shape shape = limited_after(std::reduce(counts.begin(), counts.begin() + cluster_.rank()));
    const auto write = [&](std::string_view phase, Ledger& book, Sink& sink, Run::Reading reading) {
      job_.begin_phase(phase, groups * shape_.input_size);
      std::vector<MergeInput> input;
      input.push_back({merged.open(0, groups, reading)});
      merge_with(shape, memory_, std::move(input), book, {sink, &format_});
    };
    const std::uint64_t records = std::min(groups, shape.limit.value_or(groups));
    ByteCounter text;
    if (Ledger unused; format_.text) write("count", unused, text, Run::Reading::keep);
    start_output(records, format_.text ? text.total : records * shape_.output_size());
    write("write", ledger, output_, Run::Reading::consume);
  }

  Shape limited_after(std::uint64_t records) const {
    Shape shape = shape_;
    if (shape.limit) *shape.limit -= std::min(*shape.limit, records);
    return shape;
  }

  void start_output(std::uint64_t records, std::uint64_t bytes) {
    job_.stats().output_records = records;
    const std::vector<std::uint64_t> counts = cluster_.all_gather(records);
    const std::string header =
        cluster_.leads() && format_.header ? format_.header(std::reduce(counts.begin(), counts.end())) : "";
    output_.reserve(header.size() + bytes);
    output_.append(std::as_bytes(std::span(header)))();
  }

  std::uint64_t segment_buffers() const {
    std::uint64_t bytes = 0;
    for (const Segment& segment : range_.segments) bytes += pieces_per_segment * piece_sizes_[segment.rank];
    return bytes;
  }

  /// Returns the number of records written.
  std::uint64_t merge_range(const Shape& shape, Ledger& ledger, Destination destination) {
    job_.begin_phase("exchange", range_.records * shape_.input_size);
    // Enough on its way to keep every thread merging.
    constexpr std::uint64_t ahead_per_thread = 8 << 20;
    const std::uint64_t in_transit =
        std::min(memory_ / 2, std::max(segment_buffers() / 2, job_.threads() * ahead_per_thread));
    Seams seams(shape_);
    std::uint64_t written = 0;
    result_.traffic =
        exchange(cluster_, {own_, range_.segments, shape_.group_size(), piece_sizes_, in_transit},
                 [&](std::vector<MergeInput> inputs) {
                   for (MergeInput& input : inputs) input.groups = seams.watch(std::move(input.groups));
                   written = merge_with(shape, memory_ - in_transit, std::move(inputs), ledger, destination);
                 });
    seams.check(cluster_);
    ++job_.stats().merge_passes;
    return written;
  }

  std::uint64_t merge_with(const Shape& shape, std::uint64_t memory, std::vector<MergeInput> inputs,
                           Ledger& ledger, Destination destination) {
    Demand demand = demand_of(job_, shape, range_.records, destination.output ? format_.longest_line : 0);
    demand.memory = memory;
    Workspace workspace(job_, shape, demand);
    Drain drain(workspace, *shape.group_order, ledger, destination, true);
    merge(workspace, std::move(inputs), drain);
    return drain.close();
  }

  Cluster& cluster_;
  Job& job_;
  const Shape& shape_;
  const OutputFormat& format_;
  SharedOutput& output_;
  std::vector<Sequence> own_;
  std::size_t frame_records_ = 0;
  std::vector<std::size_t> piece_sizes_;
  std::uint64_t memory_ = 0;  // What is free once the sequences are made.
  Range range_;
  RankStats result_;
};

}  // namespace

RankStats sort_on_cluster(Cluster& cluster, const std::vector<std::string>& input_paths,
                          const std::string& output_path, const Options& options) {
  check_operation(options, Operation::sort);
  if (options.index) keep_report_off_inputs("--index", input_paths, output_path);
  Job job(options, output_path);
  return job.run([&] {
    InputSet inputs(input_paths, options, job.spool_maker());
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const Shape shape(inputs.format().layout, options);
    const std::uint64_t records = require_same_inputs(cluster, inputs);
    SharedOutput output(cluster, output_path, options.sync);
    if (output.whole()) announce(*output.whole(), format, shape.output_size(), records_kept(shape, records));
    return RankSort(cluster, job, shape, format, output).run(inputs, records);
  });
}

}  // namespace vastsort::mpi
