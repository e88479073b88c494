#include "sort/sort_job.hpp"

#include "chunk/device_chunk_sorter.hpp"
#include "chunk/helped_chunk_sorter.hpp"
#include "opencl/program_cache.hpp"
#include "plan/device_model.hpp"
#include "plan/tuning.hpp"
#include "runtime/resources.hpp"
#include "sort/collapsing.hpp"
#include "sort/conversions.hpp"
#include "sort/top_records.hpp"

namespace vastsort {
namespace {

enum class Processor { cpu, device };

Workload workload_for(Job& job, const RecordForms& forms, const SourceSize& input, std::size_t line_size,
                      const OutputFile* output) {
  Workload load = workload_of(job, forms, size_as_chunk_records(input, forms), line_size);
  load.needs_io_buffers = load.needs_io_buffers || (output != nullptr && !output->is_seekable());
  return load;
}

/// Batch nodes and containers lose their cache after each job, so a first job does not pay to fill it.
bool must_repay_compiling() {
  return !opencl::cache_has_lasted(opencl::default_cache_folder());
}

DeviceUse device_use_for(const SortRequest& request) {
  return {.streams = request.output != nullptr && !request.output->can_take_back(),
          .first_position = request.first_position};
}

bool auto_picks_gpu(const SortRequest& request, const Workload& load) {
  if (!request.repeatable || load.is_selection() || counting_pays(request.forms, load)) return false;
  return gpu_pays(load) && has_gpu_node() && gpu_pays(load, must_repay_compiling());
}

/// The size of a pipe's input shows only as it arrives, so the choice is left to the sorter.
std::optional<DeviceHelp> automatic_help(SortContext& context, const SortRequest& request) {
  const Workload& load = context.workload;
  const std::optional<HelpThreshold> threshold = help_threshold(load);
  const bool may_help = context.job.device().is_automatic() && !request.repeatable && request.can_rewrite &&
                        threshold && !load.is_selection() && has_room_for_help(context) && has_gpu_node();
  if (!may_help) return std::nullopt;
  const auto is_due = [&load, due = threshold->weight,
                       knows_cache = false](std::uint64_t weight_read) mutable {
    const std::uint64_t weight = std::max(weight_read, load.size_is_estimate ? 0 : load.weight.value_or(0));
    // Only a job that is large enough to want a GPU may mark the cache.
    if (weight >= due && !std::exchange(knows_cache, true) && must_repay_compiling())
      due = help_threshold(load, true).value().weight;
    return weight >= due;
  };
  return DeviceHelp{is_due, [&context, use = device_use_for(request), speed = threshold->least_speed] {
                      return open_helping_device(context, use, speed);
                    }};
}

/// The output is warmed up while a device starts.
std::unique_ptr<ChunkSorter> open_device(SortContext& context, const SortRequest& request) {
  Job& job = context.job;
  OutputFile* const output = request.output;
  job.begin_phase("start device", std::nullopt);
  const bool warms = output != nullptr && !context.bypasses_cache(0);
  // Dirty pages that wait through a spill would set the disk writing early, which takes far longer.
  const std::uint64_t cap = job.options().device_memory;
  const Warmth warmth = cap == 0 || context.workload.fits_in(cap / 2) ? Warmth::dirty : Warmth::clean;
  if (warms) output->warm_up(std::min(job.threads() * 3 / 4, tuning::most_warming_threads), warmth);
  std::unique_ptr<DeviceChunkSorter> sorter = make_device_chunk_sorter(context, device_use_for(request));
  if (sorter->holds_all()) return sorter;
  if (warms) output->stop_warming();
  const bool host_spares_a_spill =
      job.device().is_automatic() && context.workload.fits_in(context.plan.first_chunk_bytes);
  if (!host_spares_a_spill) return sorter;
  sorter.reset();
  return make_cpu_chunk_sorter(context);
}

std::unique_ptr<ChunkSorter> open_chunk_sorter(SortContext& context, Processor processor,
                                               const SortRequest& request) {
  if (processor == Processor::device) return open_device(context, request);
  if (counting_pays(context.forms, context.workload)) return make_counting_chunk_sorter(context);
  const std::optional<DeviceHelp> help = automatic_help(context, request);
  return help ? make_helped_chunk_sorter(context, *help) : make_cpu_chunk_sorter(context);
}

std::uint64_t sort_on(Processor processor, Job& job, const SortRequest& request, const Workload& load,
                      const WriteSorted& write) {
  const auto open = [&](std::uint64_t first) {
    return as_chunk_records(request.open_input(first), request.forms, request.first_position + first);
  };
  SortContext context(job, request.forms, load);
  if (request.output != nullptr && context.plan.mapped_bytes > 0)
    request.output->allow_mapping(context.plan.mapped_bytes);
  ExternalSort sort(context);
  std::unique_ptr<ChunkSorter> sorter = open_chunk_sorter(context, processor, request);
  std::uint64_t records = 0;
  if (load.is_selection()) {
    records = select_top(sort, *open(0), *sorter);
    sorter.reset();
  } else {
    std::unique_ptr<Source> source = sorter->adds_positions() ? request.open_input(0) : open(0);
    sort.read(
        std::move(source), std::move(sorter),
        processor == Processor::device && job.device().is_automatic() ? ExternalSort::Reopen(open) : nullptr);
    records = sort.records_read();
  }
  try {
    write(sort);
  } catch (const DeviceError& error) {
    if (!sort.fall_back(error)) throw;
    if (request.output != nullptr) request.output->restart();
    write(sort);
  }
  return records;
}

std::uint64_t collapse_and_sort(Job& job, const SortRequest& request, const WriteSorted& write) {
  const std::uint64_t share =
      std::min(job.budget().available(), request.input_size.input_bytes.value_or(UINT64_MAX)) /
      tuning::bytes_per_repeat_table_byte / job.threads();
  const std::size_t table_bytes =
      std::clamp(share, tuning::least_repeat_table_bytes, tuning::most_repeat_table_bytes);
  const Reservation tables = job.budget().reserve(std::min(share, table_bytes) * job.threads());

  RecordForms groups = request.forms;
  groups.record_order = groups.group_order;
  std::atomic<std::uint64_t> records = 0;
  const auto open = [&](std::uint64_t first) {
    return collapsed(request.open_input(first), request.forms, table_bytes, records);
  };
  run_sort(job, {groups, request.input_size, open, false, request.line_size, request.output}, write);
  return records;
}

}  // namespace

SortRequest request_to_sort(InputSet& inputs, const RecordForms& forms) {
  const SourceSize size = inputs.total_size();
  const auto open = [&inputs, size](std::uint64_t first) {
    return first == 0 ? inputs.open_all() : inputs.open_range(first, size.records.value() - first);
  };
  return {.forms = forms,
          .input_size = size,
          .open_input = open,
          .repeatable = inputs.is_rereadable() && size.records,
          .first_rows = inputs.first_rows(),
          .can_rewrite = true};
}

std::uint64_t run_sort(Job& job, const SortRequest& request, const WriteSorted& write) {
  if (!job.device().is_named() && collapsing_pays(request.forms, request.first_rows))
    return collapse_and_sort(job, request, write);
  Workload load = workload_for(job, request.forms, request.input_size, request.line_size, request.output);
  load.peers = request.peers;
  load.budget = std::min(load.budget, request.most_memory);
  if (const std::uint64_t pool = pool_weight_for(request.forms, load)) load.most_chunk_bytes = pool;

  if (job.device().is_named()) return sort_on(Processor::device, job, request, load, write);
  if (job.device().is_automatic() && auto_picks_gpu(request, load)) {
    Stats before = job.stats();
    try {
      return sort_on(Processor::device, job, request, load, write);
    } catch (const DeviceError& error) {
      before.device_failure = error.what();
      before.phases = job.stats().phases;
      job.stats() = before;
      if (request.output != nullptr) request.output->restart();
    }
  }
  return sort_on(Processor::cpu, job, request, load, write);
}

std::uint64_t run_merge(Job& job, InputSet& inputs, const RecordForms& forms, std::size_t line_size,
                        OutputFile* output, const WriteSorted& write) {
  require_named_device(job);
  SortContext context(job, forms, workload_for(job, forms, inputs.total_size(), line_size, output));
  if (output != nullptr && context.plan.mapped_bytes > 0) output->allow_mapping(context.plan.mapped_bytes);
  ExternalSort sort(context);
  sort.read_sorted(inputs);
  write(sort);
  return sort.records_read();
}

}  // namespace vastsort
