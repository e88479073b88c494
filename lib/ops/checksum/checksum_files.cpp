#include "chunk/device_chunk_sorter.hpp"
#include "ops/batch_slots.hpp"
#include "ops/checksum/crc_sum.hpp"
#include "ops/input_resources.hpp"
#include "ops/modes.hpp"
#include "record/value.hpp"

namespace vastsort {

Stats checksum_files(const std::vector<std::string>& inputs, const Options& options,
                     const std::function<void(const std::string&, const Checksum&)>& report) {
  Job job(options, "-");
  require_named_device(job);
  if (inputs.size() != 1) job.begin_phase("checksumming", std::nullopt);
  for (const std::string& input : inputs) {
    InputSet input_set({input}, options, input_resources(job), {.ignores_keys = true});
    const auto source = input_set.open_all();
    if (inputs.size() == 1) job.begin_phase("checksumming", source->size().input_bytes);
    BatchSlots slots(job, input_set.format().layout.record_size, source->size());
    std::vector<Uint128> sums(slots.count());
    Checksum checksum;
    checksum.records =
        slots.scan(*source, [&](const Batch& batch) { sums[batch.slot] += crc_sum_of(batch.records); });
    input_set.require_unchanged();
    for (const Uint128 sum : sums) checksum.crc_sum += sum;
    job.stats().records += checksum.records;
    report(input, checksum);
  }
  return job.finish();
}

}  // namespace vastsort
