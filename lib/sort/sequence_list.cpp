#include "sort/sequence_list.hpp"

#include <numeric>

#include "merge/merger.hpp"
#include "runtime/resources.hpp"

namespace vastsort {

// Binary records count as the bytes that they had in the input, and rows of text as their weight.
void begin_sorted_phase(SortContext& context, std::string_view name, const SourceSize& size) {
  const std::size_t input_size = context.forms.input_size;
  std::optional<std::uint64_t> bytes;
  if (size.records) bytes = input_size != 0 ? *size.records * input_size : size.weight;
  context.job.begin_phase(name, bytes);
}

ProgressScale progress_scale(const RecordForms& forms) {
  return [input_size = forms.input_size](const Records& records) {
    return input_size != 0 ? records.count() * input_size : records.weight();
  };
}

SourceSize SequenceList::size_of(Sequences sequences) {
  SourceSize total{.records = 0, .weight = 0};
  const auto add = [](std::optional<std::uint64_t>& sum, std::optional<std::uint64_t> term) {
    sum = sum && term ? std::optional(*sum + *term) : std::nullopt;
  };
  for (const auto& sequence : sequences) {
    const SourceSize size = sequence->size();
    add(total.records, size.records);
    add(total.weight, size.weight);
  }
  return total;
}

void SequenceList::add_run(const SliceStream& slices, std::size_t most_slots) {
  auto run = std::make_unique<Run>(store_);
  StageList stages(context_, *context_.forms.record_order, tally_, *run);
  stages.push(slices, most_slots);
  stages.close();
  add(std::move(run));
}

void SequenceList::free_memory(std::uint64_t bytes) {
  const MemoryBudget& budget = context_.job.budget();
  const auto is_short = [&] { return left_after(budget.total(), budget.reserved()) < bytes; };
  for (std::size_t number = 0; number < count() && is_short(); ++number)
    run(number).move_to_disk_while(is_short);
}

std::size_t SequenceList::fan_in() const {
  std::size_t heaviest = 0;
  bool opens_files = false;
  for (const auto& sequence : sequences_) {
    heaviest = std::max(heaviest, sequence->heaviest_claim());
    opens_files = opens_files || !sequence->input_name().empty();
  }
  std::uint64_t most = fan_in_for(context_.plan, memory_for_merge(context_.job.budget()), heaviest);
  // Half of the descriptors are left for temporary files.
  if (opens_files) most = std::min<std::uint64_t>({most, spare_descriptors() / 2, most_fan_in_});
  if (const std::uint64_t cap = context_.job.options().batch_size; cap != 0) most = std::min(most, cap);
  return std::max<std::uint64_t>(most, 2);
}

void SequenceList::merge_until(std::size_t most_sequences) {
  assert(most_sequences > 0);
  while (count() > most_sequences) {
    const std::size_t widest = fan_in();
    std::vector<std::size_t> widths;
    for (std::size_t left = count(), excess = left - most_sequences; excess > 0 && left > 1;) {
      widths.push_back(std::min({widest, excess + 1, left}));
      left -= widths.back();
      excess -= widths.back() - 1;
    }
    merge_pass(widths);
  }
}

void SequenceList::merge_until_one_pass_is_left() {
  while (count() > fan_in()) merge_until(fan_in());
}

void SequenceList::merge_pass(const std::vector<std::size_t>& widths) {
  std::span left(sequences_);
  begin_sorted_phase(context_, "merge", size_of(left.first(std::reduce(widths.begin(), widths.end()))));
  std::vector<std::unique_ptr<SortedSequence>> merged;
  for (const std::size_t width : widths) {
    auto run = std::make_unique<Run>(store_);
    merge_into(*run, left.first(width), Reading::consume);
    merged.push_back(std::move(run));
    for (auto& sequence : left.first(width)) sequence.reset();
    left = left.subspan(width);
  }
  std::ranges::move(left, std::back_inserter(merged));
  sequences_ = std::move(merged);
  ++context_.job.stats().merge_passes;
}

std::uint64_t SequenceList::merge_into(const Destination& destination, Sequences sequences, Reading reading) {
  std::vector<SortedSequence*> inputs;
  for (const auto& sequence : sequences) inputs.push_back(sequence.get());
  StageList stages(context_, *context_.forms.group_order, tally_, destination,
                   progress_scale(context_.forms));
  merge(context_, inputs, reading, stages);
  return stages.close();
}

std::uint64_t SequenceList::write(const Destination& destination, Reading reading, std::string_view phase) {
  Stats& stats = context_.job.stats();
  stats.fan_in = fan_in();
  ++stats.merge_passes;
  begin_sorted_phase(context_, phase, size());
  return merge_into(destination, sequences_, reading);
}

}  // namespace vastsort
