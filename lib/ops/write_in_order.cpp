#include "ops/write_in_order.hpp"

#include "ops/unsorted_workload.hpp"
#include "runtime/pool.hpp"
#include "stages/stage_list.hpp"

namespace vastsort {
namespace {

/// Hands out the claims of a source as slices.
class ClaimedSlices {
 public:
  ClaimedSlices(Source& source, const SortContext& context)
      : source_(source),
        stride_(context.forms.input_size),
        slice_records_(context.plan.slice_records),
        wanted_(context.forms.limit.value_or(UINT64_MAX)),
        held_(context.plan.slots) {}

  Slice next() {
    if (wanted_ == 0) return {};
    // A slice learns its slot only when it is made, which is too late for a claim.
    std::shared_ptr<Room> room =
        rooms_.borrow([&] { return std::make_unique<Room>(slice_records_ * stride_); });
    // A pipe must not be waited for beyond the limit.
    room->buffer.move_to(room->memory.bytes().first(std::min(wanted_, slice_records_) * stride_));
    Claim claim = source_.claim(room->buffer);
    if (!claim) return {};
    wanted_ -= claim.weight / stride_;
    return {[this, room = std::move(room), claim = std::move(claim)](std::size_t slot) {
      held_[slot] = {room, claim};
      return claim.finish();
    }};
  }

 private:
  struct Room {
    explicit Room(std::size_t bytes) : memory(bytes) {}
    Buffer memory;
    RecordBuffer buffer;
  };

  Source& source_;
  const std::size_t stride_;
  const std::uint64_t slice_records_;
  std::uint64_t wanted_;
  Pool<Room> rooms_;
  std::vector<std::pair<std::shared_ptr<Room>, Claim>> held_;  // What each slot's records lie in.
};

}  // namespace

std::uint64_t write_in_order(Job& job, Source& source, std::size_t stride, Sink& output,
                             const OutputFormat& format) {
  assert(!source.needs_framing());
  const RecordForms forms(Layout{.record_size = stride}, Options{.limit = job.options().limit});
  SortContext context(job, forms, unsorted_workload(job, stride, source.size().weight, format.longest_line));
  RecordTally tally;
  ClaimedSlices slices(source, context);
  StageList stages(context, *forms.record_order, tally, {output, format},
                   [](const Records& records) { return records.bytes().size(); });
  job.run([&] { stages.push([&] { return slices.next(); }); });
  return stages.close();
}

}  // namespace vastsort
