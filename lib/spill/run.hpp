// A sequence of records in temporary space, stored as checksummed frames.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "io/temp_space.hpp"

namespace vastsort {

class FrameCodec;

struct Frame {
  std::uint64_t end = 0;  // The number of the record after its last, within the run.
  std::uint64_t checksum = 0;
  Extent extent{};  // Smaller than its records if they are compressed.
};

/// How the runs of one sort are stored. Thread-safe.
class RunStore {
 public:
  RunStore(TempSpace& space, std::size_t record_size, std::size_t frame_records, bool compress);
  ~RunStore();

  TempSpace& space() const { return space_; }
  std::size_t record_size() const { return record_size_; }
  std::size_t frame_records() const { return frame_records_; }

  void write(ConstBytes records, Frame& frame);
  void read(const Frame& frame, Bytes records);

 private:
  template <class Use>
  void with_codec(Use use);

  TempSpace& space_;
  std::size_t record_size_;
  std::size_t frame_records_;
  bool compress_;
  std::mutex codecs_mutex_;
  std::vector<std::unique_ptr<FrameCodec>> idle_codecs_;
};

class Run : public Sink {
 public:
  explicit Run(RunStore& store) : store_(store) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() override;

  std::uint64_t records() const { return frames_.empty() ? 0 : frames_.back().end; }
  Deferred append(ConstBytes bytes) override;

  enum class Reading { keep, consume };

  /// Records [first, first + count). Consuming gives back the space of the frames wholly among them.
  std::unique_ptr<Source> open(std::uint64_t first, std::uint64_t count, Reading reading) const;
  std::unique_ptr<Source> open(Reading reading) const { return open(0, records(), reading); }

  /// One record, for searching. To spare reading its whole frame, the checksum may go unchecked.
  void peek(std::uint64_t position, std::byte* record) const;

 private:
  class Reader;

  RunStore& store_;
  std::deque<Frame> frames_;  // Grows without moving the frames that are being written.
};

}  // namespace vastsort
