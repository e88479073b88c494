#include <atomic>

#include "chunk/device_chunk_sorter.hpp"
#include "ops/batch_slots.hpp"
#include "ops/input_resources.hpp"
#include "ops/operation.hpp"
#include "plan/record_forms.hpp"

namespace vastsort {
namespace {

class OrderCheck {
 public:
  OrderCheck(Job& job, const RecordOrder& order, const SourceSize& size)
      : job_(job),
        order_(order),
        strict_(job.options().unique),
        slots_(job, order.stride(), size),
        ordered_(slots_.count()) {}

  /// The 0-based number of the source's first record that is out of order, after all earlier sources.
  std::optional<std::uint64_t> run(Source& source) {
    std::uint64_t records_in_order = 0;
    std::atomic<bool> found = false;
    const auto room = [&](std::size_t slot, std::uint64_t) { return found ? Bytes() : slots_.room(slot); };
    const auto look = [&](const Batch& batch) {
      if (!batch.records.empty()) ordered_[batch.slot] = order_.first_disorder(batch.records, strict_);
      job_.advance(batch.input_bytes);
    };
    const auto conclude = [&](const Batch& batch) {
      const Records& records = batch.records;
      if (found || records.empty()) return;
      const std::size_t ordered = follows_last(records.front()) ? ordered_[batch.slot] : 0;
      records_in_order += ordered;
      found = ordered < records.count();
      last_.clear();
      last_.append(records.after(records.count() - 1));
    };
    scan(source, slots_.count(), {room, look, conclude});
    job_.stats().records += records_in_order;
    return found ? std::optional(records_in_order) : std::nullopt;
  }

 private:
  bool follows_last(ConstBytes record) const {
    const Records last = last_.records();
    return last.empty() || order_.compare(last.front(), record) < (strict_ ? 0 : 1);
  }

  Job& job_;
  const RecordOrder& order_;
  const bool strict_;
  BatchSlots slots_;
  std::vector<std::size_t> ordered_;  // How many of each slot's first records are in order.
  RecordBuffer last_;
};

}  // namespace

std::optional<Disorder> check_files(const std::vector<std::string>& paths, const Options& options,
                                    Stats* stats) {
  check_operation(options, Operation::check);
  Job job(options, "-");
  auto disorder = job.run([&]() -> std::optional<Disorder> {
    InputSet inputs(paths, options, input_resources(job));
    require_named_device(job);
    job.begin_phase("check", inputs.total_size().input_bytes);
    const RecordForms forms(inputs.format(), options);
    OrderCheck check(job, *forms.record_order, inputs.total_size());
    std::optional<Disorder> found;
    for (std::size_t input = 0; input < inputs.size() && !found; ++input) {
      if (const auto record = check.run(*inputs.open_one(input))) found = {inputs.name(input), *record + 1};
    }
    inputs.require_unchanged();
    return found;
  });
  if (stats) *stats = job.finish();
  return disorder;
}

}  // namespace vastsort
