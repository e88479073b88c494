#include "ops/permute/picks.hpp"

#include "record/value.hpp"

namespace vastsort {
namespace {

Layout layout_of_picks() {
  return numbered_layout(sizeof(Pick::place));
}

std::unique_ptr<Source> sort_by_position(Job& job, const Positions& positions, Run& run) {
  const auto make = [&](std::uint64_t first, Bytes to) -> Deferred {
    return [&positions, first, to] {
      std::vector<std::uint64_t> entries(to.size() / sizeof(Pick));
      positions.read(first, entries);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        const Pick pick{entries[i], first + i};
        std::memcpy(&to[i * sizeof pick], &pick, sizeof pick);
      }
    };
  };
  const RecordForms forms(layout_of_picks(), Options{});
  run_sort(job, request_to_sort_made(forms, positions.count, make),
           [&](ExternalSort& sort) { sort.write(run); });
  return run.open(Reading::consume, 0);
}

}  // namespace

Picks::Picks(Job& job, const Positions& positions)
    : stored_(job, layout_of_picks(), job.budget().available() / tuning::budget_per_index_byte),
      reader_(sort_by_position(job, positions, stored_.run())),
      waiting_(reader_.next().value_or(Records())) {}

Layout numbered_layout(std::size_t size) {
  return {.record_size = sizeof(std::uint64_t) + size, .keys = {Key{.type = u64_type}}};
}

SortRequest request_to_sort_made(const RecordForms& forms, std::uint64_t count,
                                 const MadeSource::Make& make) {
  const std::size_t stride = forms.record_order->stride();
  const auto open = [=]([[maybe_unused]] std::uint64_t first) {
    assert(first == 0);
    return std::make_unique<MadeSource>(count, stride, make);
  };
  return {forms, SourceSize::of(count, stride, stride), open};
}

}  // namespace vastsort
