#include <atomic>

#include "chunk/device_chunk_sorter.hpp"
#include "format/keyed_rows.hpp"
#include "ops/batch_slots.hpp"
#include "ops/input_resources.hpp"
#include "ops/operation.hpp"
#include "plan/record_forms.hpp"

namespace vastsort {
namespace {

/// Enough to recognise a row by, in a message.
constexpr std::size_t longest_disorder_text = 200;

class OrderCheck {
 public:
  OrderCheck(Job& job, InputSet& inputs)
      : job_(job),
        inputs_(inputs),
        forms_(inputs.format(), job.options()),
        order_(*forms_.record_order),
        strict_(job.options().unique),
        slots_(job, order_.stride(), inputs.total_size()),
        ordered_(slots_.count()) {}

  /// The input's first record that is out of order, after all earlier inputs.
  std::optional<Disorder> run(std::size_t input) {
    Stretch passed;
    std::optional<Disorder> disorder;
    std::atomic<bool> found = false;
    const std::unique_ptr<Source> source = inputs_.open_one(input);
    // A pipe is waited for only when all that has come is in order, since its writer may pause for ever.
    const auto room = [&](std::size_t slot, std::uint64_t weight_before) {
      return found || (weight_before > 0 && !source->is_ready()) ? Bytes() : slots_.room(slot);
    };
    const auto look = [&](const Batch& batch) {
      if (!batch.records.empty()) ordered_[batch.slot] = ordered_start_of(batch.records);
      job_.advance(batch.input_bytes);
    };
    const auto conclude = [&](const Batch& batch) {
      const Records& records = batch.records;
      if (found || records.empty()) return;
      const Stretch ordered = follows_last(records.front()) ? ordered_[batch.slot] : Stretch();
      passed.records += ordered.records;
      passed.lines += ordered.lines;
      if (ordered.records < records.count()) disorder = describe(input, passed, records[ordered.records]);
      found = disorder.has_value();
      last_.clear();
      last_.append(records.after(records.count() - 1));
    };
    while (!found && !source->at_end()) scan(*source, slots_.count(), {room, look, conclude});
    job_.stats().records += passed.records;
    return disorder;
  }

 private:
  struct Stretch {
    std::uint64_t records = 0;
    std::uint64_t lines = 0;
  };

  Stretch ordered_start_of(const Records& records) const {
    const std::size_t count = order_.first_disorder(records, strict_);
    // Only a row of CSV can take several lines.
    if (inputs_.format().text != Format::csv) return {count, count};
    std::uint64_t lines = 0;
    for (std::size_t i = 0; i < count; ++i) lines += forms_.rows->format().lines_in(row_of(records[i]));
    return {count, lines};
  }

  std::string_view row_of(ConstBytes record) const { return text_of(forms_.rows->layout().payload(record)); }

  Disorder describe(std::size_t input, Stretch before, ConstBytes record) const {
    Disorder disorder{inputs_.name(input), before.records + 1};
    if (!forms_.rows) return disorder;
    disorder.line = inputs_.header_lines(input) + before.lines + 1;
    disorder.text = row_of(record).substr(0, row_of(record).size() - 1).substr(0, longest_disorder_text);
    return disorder;
  }

  bool follows_last(ConstBytes record) const {
    const Records last = last_.records();
    return last.empty() || order_.compare(last.front(), record) < (strict_ ? 0 : 1);
  }

  Job& job_;
  InputSet& inputs_;
  const RecordForms forms_;
  const RecordOrder& order_;
  const bool strict_;
  BatchSlots slots_;
  std::vector<Stretch> ordered_;  // The start of each slot's batch that is in order.
  RecordBuffer last_;
};

}  // namespace

std::optional<Disorder> check_files(const std::vector<std::string>& paths, const Options& options,
                                    Stats* stats) {
  check_operation(options, Operation::check);
  Job job(options, "-");
  auto disorder = job.run([&]() -> std::optional<Disorder> {
    InputSet inputs(paths, options, input_resources(job), {.is_impatient = true});
    require_named_device(job);
    job.begin_phase("check", inputs.total_size().input_bytes);
    OrderCheck check(job, inputs);
    std::optional<Disorder> found;
    for (std::size_t input = 0; input < inputs.size() && !found; ++input) found = check.run(input);
    inputs.require_unchanged();
    return found;
  });
  if (stats) *stats = job.finish();
  return disorder;
}

}  // namespace vastsort
