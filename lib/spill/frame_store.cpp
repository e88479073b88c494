#include "spill/frame_store.hpp"

#include <xxhash.h>
#ifdef VASTSORT_XXHASH_DISPATCHES
#include <xxh_x86dispatch.h>  // Makes XXH3_64bits use the widest vectors.
#endif

#include "plan/tuning.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

std::uint64_t checksum_of(ConstBytes bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace

FrameStore::FrameStore(SortContext& context)
    : context_(context),
      disk_(context.job.temp()),
      memory_(context.job.budget(), context.workload.is_selection() ? tuning::overdraft_for_the_best : 0) {}

std::shared_ptr<FrameCodec> FrameStore::borrow_codec() {
  return codecs_.borrow([&] { return std::make_unique<FrameCodec>(context_.forms); });
}

void FrameStore::write(const Records& records, Frame& frame) {
  const std::shared_ptr<FrameCodec> codec = borrow_codec();
  StoredFrame stored = codec->pack(records);
  if (context_.workload.run_compression == RunCompression::always) stored = codec->compress(stored);
  if (const std::optional<Extent> kept = memory_.keep(stored.bytes)) {
    frame.extent = *kept;
    frame.form = stored.form;
    frame.place = Frame::Place::memory;
  } else {
    write_to_disk(stored, *codec, frame);
  }
  bytes_stored_ += frame.extent.size;
  codec->release(context_.plan.frame_bytes);
}

void FrameStore::write_to_disk(StoredFrame stored, FrameCodec& codec, Frame& frame) {
  using Clock = std::chrono::steady_clock;
  const bool has_choice = context_.workload.run_compression == RunCompression::if_it_pays &&
                          frame.weight <= context_.plan.frame_bytes;
  if (has_choice && compression_.should_compress()) {
    const Clock::time_point started = Clock::now();
    const std::size_t bytes = stored.bytes.size();
    stored = codec.compress(stored);
    compression_.note_compression(bytes, stored.bytes.size(), Clock::now() - started);
  }
  frame.form = stored.form;
  frame.checksum = checksum_of(stored.bytes);
  const Clock::time_point started = Clock::now();
  frame.extent = disk_.write(stored.bytes);
  frame.place = Frame::Place::disk;
  compression_.note_write(stored.bytes.size(), Clock::now() - started);
}

void FrameStore::move_to_disk(Frame& frame) {
  if (frame.place != Frame::Place::memory) return;
  const Extent kept = frame.extent;
  const std::shared_ptr<FrameCodec> codec = borrow_codec();
  write_to_disk({frame.form, memory_.view(kept)}, *codec, frame);
  memory_.give_back(kept);
  codec->release(context_.plan.frame_bytes);
}

Fetch FrameStore::fetch(const Frame& frame) {
  return frame.place == Frame::Place::disk ? disk_.fetch(frame.extent) : Fetch();
}

Records FrameStore::read(const Frame& frame, std::size_t count, Fetch& fetch, RecordBuffer& to) {
  assert(frame.place != Frame::Place::nowhere);
  const std::shared_ptr<FrameCodec> codec = borrow_codec();
  ConstBytes bytes;
  if (frame.place == Frame::Place::memory) {
    bytes = memory_.view(frame.extent);
  } else {
    bytes = fetch.wait(fetch.has_memory() ? Bytes() : codec->room_for(frame.form, frame.extent.size, to));
    if (checksum_of(bytes) != frame.checksum) {
      fail("{} is corrupt: it does not read back as it was written; name another disk with -T",
           disk_.name_of(frame.extent));
    }
  }
  const Records records = codec->decode({frame.form, bytes}, count, to);
  codec->release(context_.plan.frame_bytes);
  return records;
}

void FrameStore::give_back(Frame& frame) {
  const Frame::Place place = std::exchange(frame.place, Frame::Place::nowhere);
  if (place == Frame::Place::memory) memory_.give_back(frame.extent);
  if (place == Frame::Place::disk) disk_.give_back(frame.extent);
}

}  // namespace vastsort
