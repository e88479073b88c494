// Where the frames of one sort's runs are kept: in memory while there is room, and then on the disk.
#pragma once

#include "plan/sort_context.hpp"
#include "runtime/pool.hpp"
#include "spill/compression_choice.hpp"
#include "spill/frame_codec.hpp"
#include "spill/run_memory.hpp"

namespace vastsort {

/// A stretch of a run that is stored and read as a whole.
struct Frame {
  enum class Place : std::uint8_t { nowhere, memory, disk };

  std::uint64_t end = 0;       // The number of the record after its last, within the run.
  std::uint64_t checksum = 0;  // Of the bytes on the disk.
  Extent extent{};
  std::uint32_t weight = 0;
  FrameForm form{};
  Place place = Place::nowhere;
};

/// Thread-safe, for different frames.
class FrameStore {
 public:
  explicit FrameStore(SortContext& context);

  const SortContext& context() const { return context_; }
  RunMemory& memory() { return memory_; }

  /// Of all frames so far, wherever they went.
  std::uint64_t bytes_stored() const { return bytes_stored_; }

  void write(const Records& records, Frame& frame);

  /// Does nothing unless the frame is in memory. Nobody may be reading it.
  void move_to_disk(Frame& frame);

  /// Starts to bring a frame from the disk.
  Fetch fetch(const Frame& frame);

  /// The records lie in `to`, in the fetch, or in the frame until it is given back.
  Records read(const Frame& frame, std::size_t count, Fetch& fetch, RecordBuffer& to);

  void give_back(Frame& frame);

 private:
  std::shared_ptr<FrameCodec> borrow_codec();
  void write_to_disk(StoredFrame stored, FrameCodec& codec, Frame& frame);

  SortContext& context_;
  TempSpace& disk_;
  RunMemory memory_;
  CompressionChoice compression_;
  Pool<FrameCodec> codecs_;
  std::atomic<std::uint64_t> bytes_stored_ = 0;
};

}  // namespace vastsort
