#include <atomic>

#include "chunk/device_choice.hpp"
#include "ops/lanes.hpp"
#include "ops/operation.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

class OrderCheck {
 public:
  OrderCheck(Job& job, const Layout& layout, std::optional<std::uint64_t> records)
      : job_(job),
        order_(layout.record_size, layout.keys),
        strict_(job.options().unique),
        lanes_(job, layout.record_size, records),
        disorder_(lanes_.count()) {}

  /// The 0-based number of the source's first record that is out of order, after all earlier sources.
  std::optional<std::uint64_t> run(Source& source) {
    const std::size_t size = order_.record_size();
    std::optional<std::uint64_t> found;
    std::atomic<bool> stop = false;
    const auto buffer = [&](std::size_t lane, std::uint64_t) { return stop ? Bytes() : lanes_.buffer(lane); };
    const auto look = [&](const Batch& batch) {
      disorder_[batch.lane] = order_.first_disorder(batch.records, batch.count, strict_);
      job_.advance(batch.count * size);
    };
    const auto conclude = [&](const Batch& batch) {
      if (found) return;
      const bool at_seam = !last_.empty() && order_.compare(last_.data(), batch.records) >= (strict_ ? 0 : 1);
      const std::size_t in_order = at_seam ? 0 : disorder_[batch.lane];
      if (in_order < batch.count) found = batch.first + in_order;
      stop = found.has_value();
      job_.stats().records += in_order;
      last_.assign(batch.records + (batch.count - 1) * size, batch.records + batch.count * size);
    };
    scan(source, lanes_.count(), {buffer, look, conclude});
    return found;
  }

 private:
  Job& job_;
  const KeyOrder order_;
  const bool strict_;
  Lanes lanes_;
  std::vector<std::size_t> disorder_;
  std::vector<std::byte> last_;
};

}  // namespace

std::optional<Disorder> check_files(const std::vector<std::string>& paths, const Options& options,
                                    Stats* stats) {
  check_operation(options, Operation::check);
  Job job(options, "-");
  auto disorder = job.run([&]() -> std::optional<Disorder> {
    InputSet inputs(paths, options, job.spool_maker());
    require_named_device(job);
    job.begin_phase("check", bytes_in(*inputs.open_all()));
    OrderCheck check(job, inputs.format().layout, inputs.open_all()->records());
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
