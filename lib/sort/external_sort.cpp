#include "sort/external_sort.hpp"

#include "filter/count_filter.hpp"
#include "merge/merger.hpp"
#include "plan/tuning.hpp"
#include "runtime/hand_over.hpp"

namespace vastsort {
namespace {

/// Before each claim, tells how much has been read of a heavy record, if there is one.
class HeavyRecordWarning final : public SourceFilter {
 public:
  HeavyRecordWarning(std::unique_ptr<Source> inner, std::function<void(std::size_t)> warn)
      : SourceFilter(std::move(inner)), warn_(std::move(warn)) {}

  Claim claim(RecordBuffer& buffer) override {
    if (const std::size_t weight = unfinished_weight(); weight > 0) warn_(weight);
    return inner_->claim(buffer);
  }

 private:
  std::function<void(std::size_t)> warn_;
};

/// Beyond the allowed overdraft.
std::uint64_t memory_for_heavy_records(std::uint64_t weight) {
  return left_after(tuning::heavy_records_in_a_merge * weight, tuning::least_merge_bytes);
}

}  // namespace

ExternalSort::ExternalSort(SortContext& context)
    : context_(context), job_(context.job), sequences_(context, tally_) {
  job_.stats().fan_in = sequences_.fan_in();
}

std::unique_ptr<Source> ExternalSort::tracked(std::unique_ptr<Source> records) {
  records = std::make_unique<HeavyRecordWarning>(std::move(records), [this](std::size_t weight) {
    if (sorter_) make_room_for_heavy_records(weight, *sorter_);
  });
  return watched(entered_in(tally_, std::move(records), context_.forms), [this](const Records& passing) {
    // A sorter may add to records of one size; see ChunkSorter::adds_positions().
    weight_read_ +=
        passing.stride() != 0 ? passing.count() * context_.workload.record_weight : passing.weight();
    if (passing.weight() > context_.slice_weight(*context_.forms.record_order) && passing.stride() == 0) {
      for (std::uint64_t known = heaviest_batch_;
           known < passing.weight() && !heaviest_batch_.compare_exchange_weak(known, passing.weight());) {
      }
    }
  });
}

void ExternalSort::read(std::unique_ptr<Source> records, std::unique_ptr<ChunkSorter> sorter,
                        const Reopen& reopen) {
  sorter_ = std::move(sorter);
  job_.begin_phase("sort", records->size().input_bytes);
  if (!FrameCodec::may_shrink(context_.forms)) require_room_for_runs(1);
  std::unique_ptr<Source> source = tracked(std::move(records));
  for (bool has_more = true; has_more;) {
    const std::uint64_t records_before = records_read_;
    const std::uint64_t weight_before = weight_read_;
    const RecordTally::Balance balance = tally_.balance();
    try {
      has_more = take_chunk(*source);
    } catch (const DeviceError& error) {
      if (!reopen) throw;
      job_.stats().device_failure = error.what();
      job_.stats().device_records = records_read_ = records_before;
      weight_read_ = weight_before;
      tally_.reset_to(balance);
      sorter_.reset();
      sorter_ = make_cpu_chunk_sorter(context_);
      source.reset();
      source = tracked(reopen(records_read_));
    }
  }
}

/// Returns whether the source has more.
bool ExternalSort::take_chunk(Source& source) {
  load_chunk(source, *sorter_);
  if (!source.at_end()) {
    const bool is_first = sequences_.count() == 0;
    job_.stats().runs += spill_chunk(*sorter_);
    // The first run tells how well the records pack.
    const auto stored = static_cast<double>(sequences_.store().bytes_stored());
    if (is_first) require_room_for_runs(stored / static_cast<double>(weight_read_));
    return true;
  }
  sorter_->shrink_to_fit();
  if (sequences_.count() == 0) return false;
  if (can_keep_last_chunk()) {
    sequences_.add(resident_chunk(context_, release_sorter(), chunk_size_));
    ++job_.stats().runs;
  } else {
    job_.stats().runs += spill_chunk(*sorter_);
    release_sorter();
  }
  return false;
}

void ExternalSort::read_into_runs(std::unique_ptr<Source> records, ChunkSorter& sorter) {
  const std::unique_ptr<Source> source = tracked(std::move(records));
  while (!source->at_end()) {
    load_chunk(*source, sorter);
    spill_chunk(sorter);
  }
}

void ExternalSort::load_chunk(Source& source, ChunkSorter& sorter) {
  const std::uint64_t weight_before = weight_read_;
  const std::uint64_t records = sorter.load(source);
  chunk_size_ = {.records = records, .weight = weight_read_ - weight_before};
  records_read_ += records;
  job_.stats().chunk_records = std::max(job_.stats().chunk_records, records);
}

/// Returns the number of runs that it has made.
std::size_t ExternalSort::spill_chunk(ChunkSorter& sorter) {
  if (context_.bypasses_cache(weight_read_)) job_.temp().bypass_cache(context_.plan.io_bytes);
  make_room_for_heavy_records(heaviest_batch_, sorter);
  sequences_.store().memory().keep_free(beyond_chunk(memory_to_merge(), sorter));
  const std::size_t before = sequences_.count();
  if (chunk_size_.records == 0U) return 0;
  const auto write_run = [&](const SliceStream& slices) { sequences_.add_run(slices, sorter.most_slots()); };
  const RecordTally::Balance balance = tally_.balance();
  try {
    sorter.spill(write_run);
  } catch (const DeviceError& error) {
    if (!sorter.fall_back(error)) throw;
    tally_.reset_to(balance);
    sorter.spill(write_run);
  }
  return sequences_.count() - before;
}

/// Beyond the allowed overdraft.
std::uint64_t ExternalSort::memory_to_merge() const {
  return std::max(left_after(context_.plan.merge_bytes, tuning::least_merge_bytes),
                  memory_for_heavy_records(heaviest_batch_));
}

/// The merge will have the chunk's memory, so only the rest of what it needs must stay free.
std::uint64_t ExternalSort::beyond_chunk(std::uint64_t bytes, const ChunkSorter& sorter) const {
  return left_after(bytes, std::min(sorter.reserved_bytes(), context_.plan.chunk_bytes));
}

/// Earlier runs have taken all the memory that light records leave. A merge of heavy ones needs more than
/// reading them does, so its room serves for both.
void ExternalSort::make_room_for_heavy_records(std::uint64_t weight, const ChunkSorter& sorter) {
  sequences_.free_memory(beyond_chunk(memory_for_heavy_records(weight), sorter));
}

bool ExternalSort::can_keep_last_chunk() const {
  const bool leaves_room =
      memory_for_merge(job_.budget()) >=
      context_.plan.merge_bytes / 2 + 2 * context_.slice_weight(*context_.forms.record_order);
  return leaves_room && job_.budget().available() >= tuning::heavy_records_in_a_merge * heaviest_batch_ &&
         sequences_.count() < sequences_.fan_in() && !sorter_->is_device() && !context_.forms.accumulates() &&
         context_.workload.peers == 0;
}

/// Finds a disk that is too small early. `packed_share` is what is stored for each byte of the records.
void ExternalSort::require_room_for_runs(double packed_share) {
  const Workload& load = context_.workload;
  // Later runs of these may shrink far more than the first has.
  if (!load.weight || load.has_offsets || context_.forms.drops_records() || job_.options().compress_temp)
    return;
  const auto to_come =
      static_cast<std::uint64_t>(packed_share * static_cast<double>(left_after(*load.weight, weight_read_)));
  const std::uint64_t in_memory = sequences_.store().memory().room() + sorter_->reserved_bytes();
  const bool fits = load.fits_in(context_.plan.first_chunk_bytes) || counting_pays(context_.forms, load);
  if (!fits && to_come > in_memory) job_.temp().require(to_come - in_memory);
}

std::unique_ptr<ChunkSorter> ExternalSort::release_sorter() {
  sorter_->report(job_.stats());
  sequences_.store().memory().keep_free(memory_to_merge());
  return std::move(sorter_);
}

void ExternalSort::read_sorted(InputSet& inputs) {
  merged_inputs_.emplace(MergedInputs{inputs, context_, tally_});
  sequences_.cap_fan_in(inputs.most_side_by_side());
  sequences_.store().memory().keep_free(job_.budget().total());  // A wide merge has better use for it.
  bool sizes_are_known = true;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    sequences_.add(sorted_input(*merged_inputs_, input));
    sizes_are_known = sizes_are_known && (input + 1 == inputs.size() || inputs.size_of(input).records);
  }
  // An input's positions start where the one before it ends, which a pipe or text tells only once it is read.
  if (context_.forms.indexed && !sizes_are_known)
    sequences_.merge_pass(std::vector<std::size_t>(inputs.size() - 1, 1));
}

std::uint64_t ExternalSort::records_read() const {
  return merged_inputs_ ? merged_inputs_->first_position_of(merged_inputs_->files.size()) : records_read_;
}

bool ExternalSort::cannot_fail() const {
  return sorter_ && !sorter_->is_device() && context_.forms.sums.empty() && !context_.forms.verified &&
         !context_.forms.filters();
}

std::uint64_t ExternalSort::write_chunk(const Destination& destination, ProgressScale progress) {
  StageList stages(context_, *context_.forms.record_order, tally_, destination, std::move(progress));
  const RecordForms& forms = context_.forms;
  const bool needs_keys = destination.output == nullptr || forms.grouped || forms.filters() || forms.verified;
  const SliceStream positions = needs_keys ? SliceStream() : sorter_->positions();
  stages.push(positions ? positions : sorter_->slices(), sorter_->most_slots());
  return stages.close();
}

void ExternalSort::leave_in_runs(std::size_t most) {
  if (sorter_) {
    job_.stats().runs += spill_chunk(*sorter_);
    release_sorter();
  }
  sequences_.merge_until(most);
}

void ExternalSort::add_filters(Destination& destination) const {
  assert(context_.forms.has_key_sets != sets_.empty());
  if (!sets_.empty())
    destination.filters.emplace_back([this](Flow& flow) { return make_set_stage(flow, sets_); });
  if (context_.forms.count_bounds) destination.filters.emplace_back(make_count_stage);
}

std::uint64_t ExternalSort::write(Destination destination, Reading reading) {
  add_filters(destination);
  const bool is_rehearsal = reading == Reading::keep;
  if (!sorter_) sequences_.merge_until_one_pass_is_left();
  if (is_rehearsal && merged_inputs_ && !merged_inputs_->files.is_rereadable()) {
    sequences_.merge_pass({sequences_.count()});
  }
  // A rehearsal, or a write that fails, is followed by another.
  const AtExit restore{[this, balance = tally_.balance()] { tally_.reset_to(balance); }};
  std::uint64_t written = 0;
  if (sorter_) {
    begin_sorted_phase(context_, is_rehearsal ? "count" : "write", chunk_size_);
    written = write_chunk(destination, progress_scale(context_.forms));
    if (!is_rehearsal) release_sorter();
  } else {
    written = sequences_.write(destination, reading, is_rehearsal ? "count" : "merge");
  }
  tally_.require_balance();
  return written;
}

}  // namespace vastsort
