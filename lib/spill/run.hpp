// Sorted groups that wait for a merge, as a list of frames.
#pragma once

#include <deque>

#include "merge/sorted_sequence.hpp"
#include "spill/frame_store.hpp"
#include "spill/landmarks.hpp"
#include "stages/stage.hpp"

namespace vastsort {

/// It is written first, and read afterwards.
class Run final : public RecordSink, public SortedSequence {
 public:
  explicit Run(FrameStore& store) : store_(store) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() override;

  Deferred append(const Records& records) override;

  /// Moves frames from memory to the disk for as long as `is_needed` says. It must be whole, and not open.
  void move_to_disk_while(const std::function<bool()>& is_needed);

  std::uint64_t records() const { return frames_.empty() ? 0 : frames_.back().end; }

  SourceSize size() const override { return {records(), std::nullopt, weight_, weight_}; }
  std::size_t heaviest_claim() const override { return heaviest_frame_; }

  std::unique_ptr<Source> open(Reading reading, std::uint64_t ahead_bytes) override {
    return open_range(0, records(), reading, ahead_bytes);
  }

  /// Records [first, first + count). Consuming gives back the frames that are wholly among them.
  std::unique_ptr<Source> open_range(std::uint64_t first, std::uint64_t count, Reading reading,
                                     std::uint64_t ahead_bytes);

  /// Reads the frame that holds a record, and appends that record to `to`.
  void copy_record(std::uint64_t position, RecordBuffer& to);

  std::size_t frame_holding(std::uint64_t position) const;
  std::uint64_t start_of(std::size_t frame) const { return frame == 0 ? 0 : frames_[frame - 1].end; }

  /// Only a sort that has peers keeps any.
  const Landmarks& landmarks() const { return landmarks_; }

 private:
  class Reader;

  FrameStore& store_;
  std::deque<Frame> frames_;      // Grows without moving the frames that are being written.
  std::size_t frames_moved_ = 0;  // None of so many at the start is in memory.
  std::uint64_t weight_ = 0;
  std::size_t heaviest_frame_ = 0;
  Landmarks landmarks_;
};

}  // namespace vastsort
