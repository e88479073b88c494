#include "plan/sort_context.hpp"

#include "plan/tuning.hpp"
#include "runtime/message.hpp"
#include "runtime/resources.hpp"

namespace vastsort {
namespace {

/// A key of hundreds of KiB takes as much again to describe.
std::uint64_t key_description_bytes(const RecordForms& forms) {
  const RecordOrder& order = *forms.record_order;
  return order.stride() == 0 ? 0 : static_cast<const KeyOrder&>(order).atoms().size_bytes();
}

RunCompression run_compression_for(Job& job) {
  if (job.options().compress_temp) return RunCompression::always;
  const bool has_room = job.budget().available() >= job.threads() * tuning::budget_per_optional_compressor;
  return has_room ? RunCompression::if_it_pays : RunCompression::never;
}

}  // namespace

Workload workload_of(Job& job, const RecordForms& forms, const SourceSize& size, std::size_t line_size) {
  constexpr std::size_t least_records = 8;
  if (size.records != 0U && job.budget().total() < least_records * forms.input_size) {
    fail("the buffer size (-S) must hold at least {} records: {}, not {}", least_records,
         format_size(least_records * forms.input_size), format_size(job.budget().total()));
  }
  const std::uint64_t available = job.budget().available();
  return {.weight = size.weight,
          .memory_needed = size.memory,
          .size_is_estimate = !size.records || forms.record_order->stride() == 0,
          .record_weight = forms.record_order->least_weight(),
          .group_weight = forms.group_order->least_weight(),
          .input_size = forms.input_size,
          .has_offsets = forms.record_order->stride() == 0,
          .line_size = line_size,
          .rewrites = forms.grouped || forms.filters() || forms.output_size() != forms.record_order->stride(),
          .filters = forms.filters(),
          .run_compression = run_compression_for(job),
          .needs_io_buffers = outgrows_page_cache(job.machine_memory(), size.weight.value_or(UINT64_MAX)),
          .budget = available - std::min(key_description_bytes(forms), available / 2),
          .threads = job.threads()};
}

SortContext::SortContext(Job& job, RecordForms forms, const Workload& workload)
    : job(job),
      forms(std::move(forms)),
      workload(workload),
      plan(make_plan(workload)),
      reservation_(job.budget().reserve(left_after(plan.scratch_bytes, tuning::least_scratch_bytes) +
                                        plan.mapped_bytes +
                                        2 * left_after(plan.io_bytes, tuning::least_io_bytes))),
      scratch_(plan.slots) {}

bool SortContext::bypasses_cache(std::uint64_t weight_seen) const {
  const std::uint64_t expected = workload.is_selection() ? 0 : workload.memory_needed.value_or(0);
  return plan.io_bytes > 0 && outgrows_page_cache(job.machine_memory(), std::max(weight_seen, expected));
}

Scratch& SortContext::scratch(std::size_t slot) {
  assert(slot < scratch_.size());
  auto& scratch = scratch_[slot];
  return scratch ? *scratch : scratch.emplace(plan.slice_records, *forms.group_order);
}

void SortContext::retire() {
  scratch_.clear();
  reservation_.shrink_to(left_after(plan.io_bytes, tuning::least_io_bytes));
}

}  // namespace vastsort
