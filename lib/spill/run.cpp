#include "spill/run.hpp"

#include <xxhash.h>
#ifdef VASTSORT_XXHASH_DISPATCHES
#include <xxh_x86dispatch.h>  // Makes XXH3_64bits use the widest vectors.
#endif

#include <algorithm>
#include <cstring>
#include <exception>

#include "runtime/message.hpp"
#include "spill/frame_codec.hpp"

namespace vastsort {

RunStore::RunStore(TempSpace& space, std::size_t record_size, std::size_t frame_records, bool compress)
    : space_(space), record_size_(record_size), frame_records_(frame_records), compress_(compress) {}

RunStore::~RunStore() = default;

template <class Use>
void RunStore::with_codec(Use use) {
  std::unique_ptr<FrameCodec> codec;
  std::unique_lock lock(codecs_mutex_);
  if (!idle_codecs_.empty()) {
    codec = std::move(idle_codecs_.back());
    idle_codecs_.pop_back();
  }
  lock.unlock();
  if (!codec) codec = std::make_unique<FrameCodec>();
  use(*codec);
  lock.lock();
  idle_codecs_.push_back(std::move(codec));
}

void RunStore::write(ConstBytes records, Frame& frame) {
  frame.checksum = XXH3_64bits(records.data(), records.size());
  if (compress_) {
    with_codec(
        [&](FrameCodec& codec) { frame.extent = space_.write(codec.compress(records, record_size_)); });
  } else {
    frame.extent = space_.write(records);
  }
}

void RunStore::read(const Frame& frame, Bytes records) {
  bool intact = true;
  if (frame.extent.size == records.size()) {
    space_.read(frame.extent, records.data());
  } else {
    with_codec([&](FrameCodec& codec) {
      space_.read(frame.extent, codec.room(frame.extent.size).data());
      intact = codec.decompress(records, record_size_);
    });
  }
  if (!intact || XXH3_64bits(records.data(), records.size()) != frame.checksum) {
    fail("{} is corrupt: it does not read back as it was written; name another disk with -T",
         space_.name_of(frame.extent));
  }
}

Run::~Run() {
  // A job that has lost its device starts again, and needs the space again. Any other run has been consumed.
  if (std::uncaught_exceptions() == 0) return;
  for (const Frame& frame : frames_) {
    if (frame.extent.size > 0) store_.space().give_back(frame.extent);
  }
}

Deferred Run::append(ConstBytes bytes) {
  const std::size_t frame_bytes = store_.frame_records() * store_.record_size();
  std::vector<std::pair<ConstBytes, Frame*>> writes;
  while (!bytes.empty()) {
    const ConstBytes part = bytes.first(std::min(frame_bytes, bytes.size()));
    frames_.push_back({records() + part.size() / store_.record_size()});
    writes.emplace_back(part, &frames_.back());
    bytes = bytes.subspan(part.size());
  }
  return [&store = store_, writes = std::move(writes)] {
    for (const auto& [part, frame] : writes) store.write(part, *frame);
  };
}

class Run::Reader : public Source {
 public:
  Reader(const Run& run, std::uint64_t first, std::uint64_t count, Reading reading)
      : store_(run.store_),
        frames_(run.frames_),
        reading_(reading),
        count_(count),
        position_(first),
        end_(first + count),
        next_frame_(std::ranges::upper_bound(frames_, first, {}, &Frame::end) - frames_.begin()),
        prefetched_(next_frame_ + 1) {}

  std::size_t record_size() const override { return store_.record_size(); }
  std::optional<std::uint64_t> records() const override { return count_; }
  std::size_t granule() const override { return store_.frame_records() * record_size(); }
  bool at_end() override { return position_ == end_; }

  Claim claim(Bytes buffer) override {
    const std::uint64_t first = position_;
    const std::size_t first_frame = next_frame_;
    const std::uint64_t room_end = first + buffer.size() / record_size();
    while (position_ < end_ && std::min(frames_[next_frame_].end, end_) <= room_end) {
      position_ = std::min(frames_[next_frame_++].end, end_);
    }
    const std::size_t first_prefetch = prefetched_;
    while (prefetched_ < frames_.size() &&
           start_of(prefetched_) < std::min(end_, position_ + records_ahead())) {
      ++prefetched_;
    }
    return {position_ - first, [=, this, end_frame = next_frame_, end_prefetch = prefetched_] {
              for (auto i = first_prefetch; i < end_prefetch; ++i) store_.space().prefetch(frames_[i].extent);
              for (auto i = first_frame; i < end_frame; ++i) read_frame(i, first, buffer.data());
            }};
  }

 private:
  std::uint64_t start_of(std::size_t frame) const { return frame == 0 ? 0 : frames_[frame - 1].end; }

  /// Enough to keep a disk busy while the records before them are merged.
  std::uint64_t records_ahead() const { return 8 * store_.frame_records(); }

  /// `buffer` starts with record `first`.
  void read_frame(std::size_t number, std::uint64_t first, std::byte* buffer) const {
    const Frame& frame = frames_[number];
    const std::size_t size = record_size();
    const std::uint64_t start = start_of(number);
    if (start >= first && frame.end <= end_) {
      store_.read(frame, {buffer + (start - first) * size, (frame.end - start) * size});
      if (reading_ == Reading::consume) store_.space().give_back(frame.extent);
      return;
    }
    std::vector<std::byte> whole((frame.end - start) * size);
    store_.read(frame, whole);
    const std::uint64_t from = std::max(start, first);
    std::memcpy(buffer + (from - first) * size, &whole[(from - start) * size],
                (std::min(frame.end, end_) - from) * size);
  }

  RunStore& store_;
  const std::deque<Frame>& frames_;
  Reading reading_;
  std::uint64_t count_;
  std::uint64_t position_;
  std::uint64_t end_;
  std::size_t next_frame_;
  std::size_t prefetched_;
};

void Run::peek(std::uint64_t position, std::byte* record) const {
  const auto frame = std::ranges::upper_bound(frames_, position, {}, &Frame::end);
  const std::uint64_t start = frame == frames_.begin() ? 0 : (frame - 1)->end;
  const auto size = static_cast<std::uint32_t>(store_.record_size());
  const Extent& whole = frame->extent;
  if (whole.size < (frame->end - start) * size) {
    return Reader(*this, position, 1, Reading::keep).claim({record, size}).fill();
  }
  store_.space().read({whole.offset + (position - start) * size, size, whole.file}, record);
}

std::unique_ptr<Source> Run::open(std::uint64_t first, std::uint64_t count, Reading reading) const {
  return std::make_unique<Reader>(*this, first, count, reading);
}

}  // namespace vastsort
