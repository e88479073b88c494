// Candidates gather in a pool, which becomes a run whenever it is full. The runs are merged into one, whose
// last record, once it has as many as the limit, is the bound that later candidates must beat.

#include "sort/top_records.hpp"

#include "plan/tuning.hpp"
#include "record/scan.hpp"

namespace vastsort {
namespace {

class Selection {
 public:
  Selection(ExternalSort& sort, ChunkSorter& sorter)
      : sort_(sort),
        sorter_(sorter),
        context_(sort.context()),
        forms_(context_.forms),
        limit_(forms_.limit.value()),
        capacity_(context_.workload.most_chunk_bytes),
        reservation_(context_.job.budget().reserve(capacity_)),
        memory_(capacity_),
        pool_(memory_.bytes()) {}

  /// Returns the number of records read.
  std::uint64_t fill_pool(Source& source) {
    const std::size_t batch_weight = batch_weight_for(context_.plan, *forms_.record_order);
    std::vector<Records> candidates(context_.plan.slots);
    std::atomic<std::uint64_t> pooled = 0;
    const auto room = [&](std::size_t slot, std::uint64_t /*weight_before*/) {
      const bool is_full = pooled > 0 && pooled + candidates.size() * batch_weight > capacity_;
      return context_.scratch(slot).reading_room().first(is_full ? 0 : batch_weight);
    };
    const auto filter = [&](const Batch& batch) {
      candidates[batch.slot] = candidates_among(batch.records, context_.scratch(batch.slot));
      context_.job.advance(batch.input_bytes);
    };
    const auto add_to_pool = [&](const Batch& batch) {
      pool_.append(candidates[batch.slot]);
      pooled += candidates[batch.slot].weight();
      if (batch.records.weight() > batch_weight) context_.scratch(batch.slot).release();
    };
    return scan(source, candidates.size(), {room, filter, add_to_pool});
  }

  void empty_pool() {
    const Job::Quiet quiet(context_.job);
    sort_.read_into_runs(std::make_unique<MemorySource>(pool_.records()), sorter_);
    pool_.release();
    SequenceList& runs = sort_.sequences();
    if (!is_worth_merging(runs)) return;
    runs.merge_until(1);
    if (runs.run(0).records() < limit_) return;
    bound_.clear();
    runs.run(0).copy_record(limit_ - 1, bound_);
  }

 private:
  static std::size_t batch_weight_for(const Plan& plan, const RecordOrder& order) {
    const std::size_t cached = std::max<std::size_t>(tuning::batch_bytes / order.least_weight(), 1);
    return std::min(plan.slice_records, cached) * order.least_weight();
  }

  /// Each merge copies the best so far, so it waits for as many new records, or for a quarter as many if
  /// the runs would otherwise go to the disk.
  bool is_worth_merging(SequenceList& runs) const {
    const bool memory_is_short = runs.store().memory().room() < 3 * capacity_;
    const std::uint64_t awaited = !has_bound() ? 0 : memory_is_short ? limit_ / 4 : limit_;
    return runs.count() > 0 && runs.size().records >= limit_ + awaited;
  }

  bool has_bound() const { return !bound_.records().empty(); }

  Records candidates_among(const Records& records, Scratch& scratch) const {
    if (limit_ == 0 || records.empty()) return {};
    if (!has_bound()) return records;
    const ConstBytes group = bound_.records().front();
    const std::size_t extra = forms_.record_order == forms_.group_order ? 0 : forms_.totals_size;
    // A tie with the bound adds to its totals, and otherwise loses by coming later.
    const std::size_t count = forms_.record_order->find_below(records, group.first(group.size() - extra),
                                                              forms_.accumulates(), scratch.numbers());
    if (count == records.count()) return records;
    RecordBuffer& picked = scratch.first();
    picked.append_picked(records, {scratch.numbers(), count});
    return picked.records();
  }

  ExternalSort& sort_;
  ChunkSorter& sorter_;
  SortContext& context_;
  const RecordForms& forms_;
  const std::uint64_t limit_;
  const std::uint64_t capacity_;
  Reservation reservation_;
  Buffer memory_;
  RecordBuffer pool_;
  RecordBuffer bound_;
};

}  // namespace

std::uint64_t pool_weight_for(const RecordForms& forms, const Workload& load) {
  if (!forms.limits_early() || *forms.limit > load.budget / load.group_weight) return 0;
  const std::uint64_t best =
      *forms.limit * (load.has_offsets ? tuning::assumed_row_weight : load.group_weight);
  const std::uint64_t most = std::min(load.budget / tuning::budget_per_pool_byte, tuning::most_pool_bytes);
  const std::uint64_t pool = std::min(std::max(best, tuning::pool_bytes_per_thread * load.threads), most);
  const bool is_little =
      load.weight && *load.weight <= tuning::least_pools_worth_selecting * std::max(pool, best);
  if (is_little && load.fits_in(load.budget)) return 0;
  return std::max<std::uint64_t>(pool / load.record_weight, 2) * load.record_weight;
}

std::uint64_t select_top(ExternalSort& sort, Source& records, ChunkSorter& sorter) {
  Job& job = sort.context().job;
  job.begin_phase("select", records.size().input_bytes);
  Selection selection(sort, sorter);
  std::uint64_t read = 0;
  do {
    read += selection.fill_pool(records);
    selection.empty_pool();
  } while (!records.at_end());
  sorter.report(job.stats());
  return read;
}

}  // namespace vastsort
