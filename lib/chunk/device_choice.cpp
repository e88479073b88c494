#include "chunk/device_choice.hpp"

#include "opencl/device_sorter.hpp"
#include "runtime/resources.hpp"

namespace vastsort {

void require_named_device(Job& job) {
  if (job.device() == "auto" || job.device() == "cpu") return;
  const Key key{.type = {Kind::unsigned_integer, 4}};
  const KeyOrder order(key.type.size, {&key, 1});
  open_device_sorter({.device = job.device(),
                      .host_memory = job.memory(),
                      .records = 1,
                      .slots = 1,
                      .slot_bytes = key.type.size},
                     order);
}

void with_device(Job& job, const Demand& demand, bool repeatable,
                 const std::function<void(const std::string&)>& attempt) {
  if (job.device() != "auto") return attempt(job.device());
  if (repeatable && gpu_pays(demand) && has_gpu_node()) {
    Stats before = job.stats();
    try {
      return attempt("gpu");
    } catch (const DeviceError& error) {
      before.device_failure = error.what();
      before.phases = job.stats().phases;
      job.stats() = before;
    }
  }
  attempt("cpu");
}

std::unique_ptr<ChunkSorter> open_chunk_sorter(Workspace& workspace, const std::string& device,
                                               OutputFile* output) {
  if (device == "cpu") {
    return counting_pays(workspace.shape, workspace.demand) ? make_counting_chunk_sorter(workspace)
                                                            : make_cpu_chunk_sorter(workspace);
  }
  workspace.job.begin_phase("start device", std::nullopt);
  // Dirty pages that wait through a spill would only set the disk writing early.
  const Demand& demand = workspace.demand;
  const std::uint64_t cap = workspace.job.options().device_memory;
  const bool may_fit = cap == 0 || demand.records <= cap / 2 / demand.chunk_size;
  if (output && may_fit) output->warm_up(workspace.job.threads() * 3 / 4);
  auto sorter = make_device_chunk_sorter(workspace, device, output && !output->is_seekable());
  if (demand.records <= sorter->capacity()) return sorter;
  if (output) output->warm_up(0);
  const bool host_spares_a_spill =
      workspace.job.device() == "auto" && demand.records <= workspace.plan.chunk_records;
  return host_spares_a_spill ? make_cpu_chunk_sorter(workspace) : std::move(sorter);
}

}  // namespace vastsort
