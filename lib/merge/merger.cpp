#include "merge/merger.hpp"

#include <deque>
#include <list>
#include <utility>

#include "merge/merged_slices.hpp"
#include "merge/slice_cutter.hpp"
#include "plan/tuning.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

struct MergeBatch {
  RecordBuffer buffer;
  Claim claim{};
  Records unmerged{};
};

/// One of the sequences, while it is being read.
struct MergeInput {
  std::unique_ptr<Source> source;
  std::string untrusted_name;
  std::size_t batch_capacity = 0;
  std::size_t batches = 0;

  std::list<MergeBatch> held{};  // In the sequence's order. A list keeps them in place while they are filled.
  std::list<MergeBatch> idle{};
  std::size_t held_weight = 0;
  bool gave_no_claim = false;
  bool ended = false;

  // Only of an untrusted input.
  std::uint64_t records_checked = 0;
  std::string last_checked{};

  /// Keeps the batches that still hold records.
  void recycle_batches() {
    held_weight = 0;
    for (auto batch = held.begin(); batch != held.end();) {
      const auto current = batch++;
      if (!current->unmerged.empty()) {
        held_weight += std::max(current->claim.weight, current->unmerged.weight());
        continue;
      }
      current->claim = {};
      current->buffer.release();
      idle.splice(idle.begin(), held, current);
    }
  }

  /// A batch grows to hold a long record, so a few of those use up the input's share of the memory.
  bool has_room() const { return !idle.empty() && held_weight < batches * batch_capacity; }

  bool is_starved() const { return !ended && held.empty(); }
};

class Merger {
 public:
  Merger(SortContext& context, std::span<SortedSequence* const> sequences, Reading reading)
      : context_(context), order_(*context.forms.group_order) {
    const MergeShare share = merge_share(context.plan, order_.least_weight(),
                                         memory_for_merge(context.job.budget()), sequences.size());
    std::size_t buffered = 0;
    for (SortedSequence* sequence : sequences) {
      inputs_.push_back({sequence->open(reading, share.ahead_bytes), sequence->input_name()});
      size_batches(inputs_.back(), share.buffered_bytes);
      buffered += inputs_.back().batches * inputs_.back().batch_capacity;
    }
    const std::uint64_t needed = buffered + sequences.size() * share.ahead_bytes;
    reservation_ = context.job.budget().reserve(left_after(needed, tuning::least_merge_bytes));
    memory_ = Buffer(buffered);
    Bytes free = memory_.bytes();
    for (MergeInput& input : inputs_) {
      for (std::size_t i = 0; i < input.batches; ++i, free = free.subspan(input.batch_capacity)) {
        input.idle.push_back({RecordBuffer(free.first(input.batch_capacity))});
      }
    }
  }

  void run(StageList& stages) {
    const bool must_check =
        std::ranges::any_of(inputs_, [](const MergeInput& input) { return !input.untrusted_name.empty(); });
    while (stages.wants_more() || must_check) {
      do top_up();
      while (std::ranges::any_of(inputs_, &MergeInput::is_starved));
      Pieces safe = take_safe_records();
      if (safe.empty()) return;
      stages.push(merged_slices(context_, order_, std::move(safe)));
      for (MergeInput& input : inputs_) input.recycle_batches();
      context_.job.advance(0);
    }
  }

 private:
  struct Fill {
    MergeInput* input = nullptr;
    MergeBatch* batch = nullptr;
    std::size_t sorted_records = 0;  // At the start of the batch.
  };

  void size_batches(MergeInput& input, std::uint64_t bytes) const {
    const SourceSize size = input.source->size();
    // Without a count the weight is an estimate, which may be well short.
    if (size.weight) bytes = std::min(bytes, size.records ? *size.weight : 2 * *size.weight);
    std::size_t capacity = input.source->least_capacity();
    if (capacity == 0) {
      capacity = std::clamp(bytes / tuning::frames_per_merge_input, tuning::least_merge_batch_bytes,
                            tuning::batch_bytes);
    }
    input.batch_capacity = round_up(capacity, order_.least_weight());
    // With one batch, a round could only end where that batch does.
    input.batches = std::max<std::size_t>(bytes / input.batch_capacity, 2);
  }

  /// Claims a batch for the first input from `next` on that has room for one. False if none has.
  bool start_fill(std::size_t& next, Fill& fill) {
    for (; next < inputs_.size(); ++next) {
      MergeInput& input = inputs_[next];
      // The writer of a pipe may be waiting at another, so only an input that has nothing is waited for.
      if (input.ended || !input.has_room() || (!input.held.empty() && !input.source->is_ready())) continue;
      MergeBatch& batch = input.idle.front();
      batch.claim = input.source->claim(batch.buffer);
      input.gave_no_claim = !batch.claim;
      if (input.gave_no_claim) continue;
      input.held_weight += batch.claim.weight;
      input.held.splice(input.held.end(), input.idle, input.idle.begin());
      fill = {&input, &batch};
      return true;
    }
    return false;
  }

  void finish_fill(Fill& fill) const {
    const Records records = fill.batch->unmerged = fill.batch->claim.finish();
    if (!fill.input->untrusted_name.empty() && !records.empty()) {
      fill.sorted_records = order_.first_disorder(records);
    }
  }

  void require_sorted(const Fill& fill) const {
    MergeInput& input = *fill.input;
    const Records& records = fill.batch->unmerged;
    if (input.untrusted_name.empty() || records.empty()) return;
    const bool falls_at_seam =
        input.records_checked > 0 && order_.compare(bytes_of(input.last_checked), records.front()) > 0;
    if (falls_at_seam || fill.sorted_records < records.count()) {
      fail("{} is not sorted: record {} is out of order; sort it first, or leave out -m",
           input.untrusted_name, input.records_checked + (falls_at_seam ? 0 : fill.sorted_records) + 1);
    }
    input.records_checked += records.count();
    input.last_checked = text_of(records.back());
  }

  void top_up() {
    std::vector<Fill> fills(context_.plan.slots);
    std::vector<Step> steps;
    if (std::ranges::any_of(inputs_, [](const MergeInput& input) { return input.source->needs_framing(); })) {
      steps.push_back(parallel_step([&](std::size_t slot) { fills[slot].batch->claim.read(); }));
      steps.push_back(ordered_step([&](std::size_t slot) { fills[slot].batch->claim.frame(); }));
    }
    steps.push_back(parallel_step([&](std::size_t slot) { finish_fill(fills[slot]); }));
    steps.push_back(ordered_step([&](std::size_t slot) { require_sorted(fills[slot]); }));
    std::size_t next = 0;
    run_pipeline(
        fills.size(), [&](std::size_t slot) { return start_fill(next, fills[slot]); }, steps);
    for (MergeInput& input : inputs_) {
      if (std::exchange(input.gave_no_claim, false)) input.ended = input.source->at_end();
      input.recycle_batches();
    }
  }

  /// All up to the lowest last record among the inputs that have more to come.
  Pieces take_safe_records() {
    Pieces pieces;
    std::optional<std::size_t> lowest;
    for (const MergeInput& input : inputs_) {
      for (const MergeBatch& batch : input.held) pieces.push_back(batch.unmerged);
      if (!input.ended && (!lowest || order_.compare(pieces.back().back(), pieces[*lowest].back()) < 0)) {
        lowest = pieces.size() - 1;
      }
    }
    Pieces safe = lowest ? take_before(order_, pieces, *lowest, pieces[*lowest].count() - 1, true)
                         : std::exchange(pieces, Pieces(pieces.size()));
    auto left = pieces.begin();
    for (MergeInput& input : inputs_) {
      for (MergeBatch& batch : input.held) batch.unmerged = *left++;
    }
    return safe;
  }

  SortContext& context_;
  const RecordOrder& order_;
  Reservation reservation_;
  Buffer memory_;
  std::deque<MergeInput> inputs_;
};

}  // namespace

std::uint64_t memory_for_merge(const MemoryBudget& budget) {
  return std::max(budget.available(), tuning::least_merge_bytes);
}

void merge(SortContext& context, std::span<SortedSequence* const> sequences, Reading reading,
           StageList& stages) {
  if (!sequences.empty()) Merger(context, sequences, reading).run(stages);
}

}  // namespace vastsort
