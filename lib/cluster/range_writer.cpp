// A rank's output starts where that of the lower ranks ends, so all must know their sizes before any writes.
// Where the number of records does not tell the size, the merge's groups or its bytes are set aside first.

#include "cluster/range_writer.hpp"

#include "cluster/cuts.hpp"
#include "cluster/held_bytes.hpp"
#include "cluster/seams.hpp"
#include "compress/compressing_sink.hpp"
#include "merge/merger.hpp"
#include "plan/tuning.hpp"
#include "runtime/message.hpp"

namespace vastsort::mpi {
namespace {

// Four in the merge, and four on their way in or out.
constexpr std::uint64_t pieces_per_segment = 8;

// Enough on its way to keep every thread merging.
constexpr std::uint64_t transit_bytes_per_thread = 8 * mib;

/// Returns the number of records written.
std::uint64_t merge_to(const Destination& destination, SortContext& context,
                       std::span<SortedSequence* const> inputs, RecordTally& tally, Reading reading) {
  StageList stages(context, *context.forms.group_order, tally, destination, progress_scale(context.forms));
  merge(context, inputs, reading, stages);
  return stages.close();
}

class RangeWriter {
 public:
  RangeWriter(Cluster& cluster, ExternalSort& sort, const OutputFormat& format,
              std::uint64_t compressor_bytes, SharedOutput& output, RankStats& stats)
      : cluster_(cluster),
        sort_(sort),
        job_(sort.context().job),
        forms_(sort.context().forms),
        format_(format),
        compressor_bytes_(compressor_bytes),
        output_(output),
        stats_(stats) {}

  void run() {
    settle_runs();
    job_.begin_phase("cut", std::nullopt);
    range_ = find_range(cluster_, forms_, own_, memory_for_merge(job_.budget()));
    stats_.share = range_.records;
    groups_before_ = forms_.grouped ? 0 : range_.start;
    if (!forms_.grouped) groups_ = range_.records;

    if (must_count_groups() || is_sized_by_rehearsal()) set_groups_aside();
    const std::optional<std::uint64_t> records = records_to_write();
    const std::string header = header_for(records);
    const std::optional<std::uint64_t> bytes = bytes_to_write(records);
    job_.stats().output_records = bytes ? write_in_place(header, *bytes) : write_aside_and_move(header);

    job_.begin_phase("wait", std::nullopt);
    RecordTally all;
    for (const RecordTally::Balance& one : cluster_.all_gather(sort_.tally().balance())) all.add(one);
    all.require_balance();
  }

 private:
  // ---- The runs

  /// Leaves each rank so few that the poorest can merge a segment of every one.
  void settle_runs() {
    SequenceList& runs = sort_.sequences();
    std::uint64_t piece = runs.count() > 0 ? sort_.context().plan.frame_bytes : 1;
    for (std::size_t i = 0; i < runs.count(); ++i) piece = std::max(piece, runs.run(i).heaviest_claim());
    const std::uint64_t run_of_each = pieces_per_segment * cluster_.add_up(piece).of_all;
    const std::uint64_t memory = memory_for_merge(job_.budget());
    if (cluster_.ranks() > 1 && job_.budget().available() + tuning::allowed_overdraft < run_of_each) {
      fail("the buffer size (-S) is too small to exchange records among {} ranks; give at least {}",
           cluster_.ranks(), format_size(job_.budget().reserved() + 2 * run_of_each));
    }
    std::uint64_t most = std::ranges::min(cluster_.all_gather(memory)) / run_of_each;
    if (const std::uint64_t cap = job_.options().batch_size; cap != 0)
      most = std::min(most, cap / cluster_.ranks());

    runs.store().memory().keep_free(job_.budget().total());  // The exchange counts on what is free now.
    sort_.leave_in_runs(std::max<std::uint64_t>(most, 1));
    sort_.context().retire();
    for (std::size_t i = 0; i < runs.count(); ++i) own_.push_back(&runs.run(i));
  }

  std::uint64_t segment_buffers() const {
    std::uint64_t bytes = 0;
    for (const Segment& segment : range_.segments) bytes += pieces_per_segment * segment.piece_weight;
    return bytes;
  }

  // ---- The size of the output

  bool is_compressed() const { return format_.compression.codec != Codec::none; }
  bool is_sized_by_records() const { return !is_compressed() && !format_.text && forms_.output_size() != 0; }

  /// Binary records take less room than their text, so they are set aside, and turned into text twice.
  bool is_sized_by_rehearsal() const { return !is_compressed() && format_.text; }

  bool must_count_groups() const {
    return forms_.grouped && (forms_.limit || format_.header_holds_count || is_sized_by_records());
  }

  /// The job's forms, with the part of the limit that the lower ranks leave.
  RecordForms own_forms() const {
    RecordForms forms = forms_;
    if (forms.limit) forms.limit = left_after(*forms.limit, groups_before_);
    return forms;
  }

  std::optional<std::uint64_t> records_to_write() const {
    if (!groups_) return std::nullopt;
    return std::min(*groups_, own_forms().limit.value_or(*groups_));
  }

  std::optional<std::uint64_t> bytes_to_write(std::optional<std::uint64_t> records) {
    if (is_sized_by_records()) return records.value() * forms_.output_size();
    if (!is_sized_by_rehearsal()) return std::nullopt;
    CountingSink counter;
    RecordTally unused;
    replay("count", {counter, format_}, unused, Reading::keep);
    return counter.bytes();
  }

  std::string header_for(std::optional<std::uint64_t> records) {
    const std::uint64_t total = cluster_.add_up(records.value_or(0)).of_all;
    return cluster_.leads() && format_.header ? format_.header(total) : "";
  }

  // ---- Writing. These return the number of records written.

  std::uint64_t write_in_place(const std::string& header, std::uint64_t bytes) {
    output_.reserve(header.size() + bytes);
    return write(header, output_);
  }

  std::uint64_t write_aside_and_move(const std::string& header) {
    HeldBytes held(job_, range_.weight, segment_buffers());
    const std::uint64_t records = is_compressed() ? write_compressed(header, held) : write(header, held);
    output_.reserve(held.size());
    job_.begin_phase("place", held.size());
    held.move_to(output_);
    return records;
  }

  /// All three formats allow one stream to follow another.
  std::uint64_t write_compressed(const std::string& header, Sink& sink) {
    // A rank with nothing to write adds no stream, but it takes part in the exchange.
    CountingSink nowhere;
    const bool is_silent = !cluster_.leads() && records_to_write().value_or(range_.records) == 0;
    CompressingSink compressor(is_silent ? nowhere : sink, format_.compression, compressor_bytes_);
    const std::uint64_t records = write(header, compressor);
    compressor.finish();
    return records;
  }

  std::uint64_t write(const std::string& header, Sink& sink) {
    sink.append(bytes_of(header))();
    if (groups_aside_) return replay("write", {sink, format_}, sort_.tally(), Reading::consume);
    return merge_range({sink, format_});
  }

  // ---- Merging

  void set_groups_aside() {
    FrameStore& store = sort_.sequences().store();
    store.memory().keep_free(segment_buffers());
    groups_ = merge_range(groups_aside_.emplace(store));
    const std::uint64_t lower = cluster_.add_up(*groups_).of_lower_ranks;
    if (forms_.grouped) groups_before_ = lower;
  }

  /// The sort's own plan is for its share, which may be far smaller than its range.
  SortContext context_for(const SourceSize& size, const Destination& destination) {
    const RecordForms forms = own_forms();
    Workload load = workload_of(job_, forms, size, destination.output ? format_.longest_line : 0);
    // Records that are all in memory are sorted with what scratch they leave. A merge holds only a few.
    load.memory_needed.reset();
    load.needs_io_buffers = sort_.context().plan.io_bytes > 0;
    return {job_, forms, load};
  }

  std::uint64_t merge_range(const Destination& destination) {
    SortContext context = context_for(range_.size(), destination);
    begin_sorted_phase(context, "exchange", range_.size());
    const std::uint64_t wanted = std::max(segment_buffers() / 2, job_.threads() * transit_bytes_per_thread);
    const ExchangeRequest request{.own = own_,
                                  .wanted = range_.segments,
                                  .stride = forms_.group_order->stride(),
                                  .budget = job_.budget(),
                                  .memory = std::min(wanted, memory_for_merge(job_.budget()) / 2),
                                  .reads_ahead = sort_.context().plan.io_bytes > 0};
    Seams seams(forms_);
    std::uint64_t written = 0;
    stats_.traffic = exchange(cluster_, request, [&](Segments segments) {
      std::vector<SortedSequence*> inputs;
      for (auto& segment : segments) inputs.push_back((segment = seams.watch(std::move(segment))).get());
      written = merge_to(destination, context, inputs, sort_.tally(), Reading::consume);
    });
    seams.check(cluster_);
    ++job_.stats().merge_passes;
    return written;
  }

  std::uint64_t replay(std::string_view phase, const Destination& destination, RecordTally& tally,
                       Reading reading) {
    SortedSequence* const groups = &groups_aside_.value();
    SortContext context = context_for(groups->size(), destination);
    begin_sorted_phase(context, phase, groups->size());
    return merge_to(destination, context, {&groups, 1}, tally, reading);
  }

  Cluster& cluster_;
  ExternalSort& sort_;
  Job& job_;
  const RecordForms& forms_;
  const OutputFormat& format_;
  const std::uint64_t compressor_bytes_;
  SharedOutput& output_;
  RankStats& stats_;

  Runs own_;
  Range range_;
  std::optional<Run> groups_aside_;
  std::optional<std::uint64_t> groups_;  // Of the range once it is merged, if that is known.
  std::uint64_t groups_before_ = 0;      // Those of the lower ranks, as far as they are known.
};

}  // namespace

void write_range(Cluster& cluster, ExternalSort& sort, const OutputFormat& format,
                 std::uint64_t compressor_bytes, SharedOutput& output, RankStats& stats) {
  RangeWriter(cluster, sort, format, compressor_bytes, output, stats).run();
}

}  // namespace vastsort::mpi
