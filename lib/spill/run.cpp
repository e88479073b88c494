#include "spill/run.hpp"

#include "plan/tuning.hpp"

namespace vastsort {

class Run::Reader final : public Source {
 public:
  Reader(Run& run, std::uint64_t first, std::uint64_t count, Reading reading, std::uint64_t ahead_bytes)
      : run_(run),
        reading_(reading),
        ahead_bytes_(ahead_bytes),
        first_(first),
        end_(first + count),
        next_frame_(run.frame_holding(first)),
        end_frame_(count == 0 ? next_frame_ : run.frame_holding(end_ - 1) + 1) {
    for (std::size_t i = next_frame_; i < end_frame_; ++i) weight_ += weight_wanted(i);
    fetch_ahead();
  }

  SourceSize size() const override { return {end_ - first_, std::nullopt, weight_, weight_}; }
  bool at_end() override { return next_frame_ == end_frame_; }

  std::size_t least_capacity() const override {
    const SortContext& context = run_.store_.context();
    return std::min(run_.heaviest_frame_, context.plan.frame_bytes) +
           (context.workload.has_offsets ? 2 * slack_bytes : 0);
  }

  Claim claim(RecordBuffer& buffer) override {
    if (at_end()) return {};
    const std::size_t number = next_frame_++;
    Frame& frame = run_.frames_[number];
    const std::uint64_t start = run_.start_of(number);
    const bool consumes = reading_ == Reading::consume && start >= first_ && frame.end <= end_;
    const auto lease = std::make_shared<Lease>(run_.store_, frame, take_fetch(frame), consumes);
    fetch_ahead();
    const auto finish = [lease, &buffer, count = frame.end - start, from = std::max(start, first_) - start,
                         to = std::min(frame.end, end_) - start] {
      return lease->read(count, buffer).between(from, to);
    };
    return {finish, weight_wanted(number)};
  }

 private:
  /// A claim's records may lie in the frame itself, so that is given back no sooner than they are done with.
  class Lease {
   public:
    Lease(FrameStore& store, Frame& frame, Fetch fetch, bool consumes)
        : store_(store), frame_(frame), fetch_(std::move(fetch)), consumes_(consumes) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (consumes_) store_.give_back(frame_);
    }

    Records read(std::size_t count, RecordBuffer& to) {
      const Records records = store_.read(frame_, count, fetch_, to);
      if (to.holds(records)) fetch_ = {};
      // Giving back disk space is slow, and here it runs in parallel.
      if (consumes_ && (to.holds(records) || frame_.place == Frame::Place::disk)) store_.give_back(frame_);
      return records;
    }

   private:
    FrameStore& store_;
    Frame& frame_;
    Fetch fetch_;
    bool consumes_;
  };

  /// The share of a frame's weight that belongs to the records in the range.
  std::size_t weight_wanted(std::size_t number) const {
    const Frame& frame = run_.frames_[number];
    const std::uint64_t start = run_.start_of(number);
    return frame.weight * (std::min(frame.end, end_) - std::max(start, first_)) / (frame.end - start);
  }

  Fetch take_fetch(const Frame& frame) {
    if (fetches_.empty()) return run_.store_.fetch(frame);
    Fetch fetch = std::move(fetches_.front());
    fetches_.pop_front();
    fetched_bytes_ -= frame.extent.size;
    return fetch;
  }

  void fetch_ahead() {
    for (std::size_t i = next_frame_ + fetches_.size(); i < end_frame_; ++i) {
      const Frame& frame = run_.frames_[i];
      if (fetched_bytes_ + frame.extent.size > ahead_bytes_ || fetches_.size() == tuning::most_frames_ahead)
        return;
      fetches_.push_back(run_.store_.fetch(frame));
      fetched_bytes_ += frame.extent.size;
    }
  }

  Run& run_;
  const Reading reading_;
  const std::uint64_t ahead_bytes_;
  const std::uint64_t first_;
  const std::uint64_t end_;
  std::size_t next_frame_;
  const std::size_t end_frame_;
  std::uint64_t weight_ = 0;
  std::deque<Fetch> fetches_;  // Of the frames from the next one on.
  std::uint64_t fetched_bytes_ = 0;
};

Run::~Run() {
  for (Frame& frame : frames_) store_.give_back(frame);
}

Deferred Run::append(const Records& records) {
  const std::size_t frame_bytes = store_.context().plan.frame_bytes;
  std::vector<std::pair<Records, Frame*>> writes;
  for (Records left = records; !left.empty();) {
    const Records part = left.first_by_weight(frame_bytes);
    left = left.after(part.count());
    if (store_.context().workload.peers > 0) landmarks_.offer({this->records(), part.front()});
    frames_.push_back(
        {.end = this->records() + part.count(), .weight = static_cast<std::uint32_t>(part.weight())});
    weight_ += part.weight();
    heaviest_frame_ = std::max(heaviest_frame_, part.weight());
    writes.emplace_back(part, &frames_.back());
  }
  return [&store = store_, writes = std::move(writes)] {
    for (const auto& [part, frame] : writes) store.write(part, *frame);
  };
}

void Run::move_to_disk_while(const std::function<bool()>& is_needed) {
  for (; frames_moved_ < frames_.size() && is_needed(); ++frames_moved_)
    store_.move_to_disk(frames_[frames_moved_]);
}

std::size_t Run::frame_holding(std::uint64_t position) const {
  return std::ranges::upper_bound(frames_, position, {}, &Frame::end) - frames_.begin();
}

std::unique_ptr<Source> Run::open_range(std::uint64_t first, std::uint64_t count, Reading reading,
                                        std::uint64_t ahead_bytes) {
  assert(first + count <= records());
  return std::make_unique<Reader>(*this, first, count, reading, ahead_bytes);
}

void Run::copy_record(std::uint64_t position, RecordBuffer& to) {
  RecordBuffer frame;
  Reader reader(*this, position, 1, Reading::keep, 0);
  const Claim claim = reader.claim(frame);
  to.append(claim.complete());
}

}  // namespace vastsort
