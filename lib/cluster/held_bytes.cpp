#include "cluster/held_bytes.hpp"

#include "record/scan.hpp"

namespace vastsort::mpi {
namespace {

/// A file takes one write at a time, so a few frames are enough to keep it busy.
constexpr std::size_t most_frames_on_their_way = 4;

SortContext context_for_bytes(Job& job, std::uint64_t size) {
  const RecordForms forms(Layout{.record_size = 1}, Options());
  Workload load = workload_of(job, forms, SourceSize::of(size, 1, 1));
  load.needs_io_buffers = false;
  return {job, forms, load};
}

}  // namespace

HeldBytes::HeldBytes(Job& job, std::uint64_t expected_size, std::uint64_t kept_free)
    : context_(context_for_bytes(job, expected_size)), store_(context_), run_(store_) {
  context_.retire();
  store_.memory().keep_free(kept_free);
}

void HeldBytes::move_to(Sink& sink) {
  const std::size_t slots = std::min<std::size_t>(context_.job.threads(), most_frames_on_their_way);
  const std::size_t frame_bytes = context_.plan.frame_bytes;
  const Buffer memory(slots * frame_bytes);
  const auto room = [&](std::size_t slot, std::uint64_t /*weight_before*/) {
    return memory.bytes().subspan(slot * frame_bytes, frame_bytes);
  };
  const auto write = [&](const Batch& batch) {
    sink.append(batch.records.bytes())();
    context_.job.advance(batch.records.count());
  };
  scan(*run_.open(Reading::consume, most_frames_on_their_way * frame_bytes), slots,
       {.room = room, .in_order = write});
}

}  // namespace vastsort::mpi
