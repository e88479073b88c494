#include "merge/merger.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/message.hpp"
#include "runtime/pipeline.hpp"
#include "runtime/resources.hpp"

namespace vastsort {
namespace {

// Large buffers are filled in portions, so that a few inputs still keep all threads reading.
constexpr std::size_t read_bytes = 1 << 20;

class Merger {
 public:
  Merger(Workspace& workspace, std::vector<MergeInput> inputs)
      : workspace_(workspace), order_(*workspace.shape.group_order), size_(order_.record_size()) {
    // A round needs enough slices to keep all lanes busy. Beyond that, larger buffers only miss the cache.
    constexpr std::uint64_t slices_per_lane = 8;
    constexpr std::uint64_t granules = 4;
    const Plan& plan = workspace.plan;
    const std::uint64_t round = plan.lanes * slices_per_lane * plan.slice_records * size_;
    std::vector<std::size_t> sizes;
    std::size_t total = 0;
    for (const MergeInput& input : inputs) {
      const std::uint64_t granule = input.groups->granule();
      const std::uint64_t wanted = std::max(round / inputs.size(), granules * plan.frame_records * size_);
      const std::uint64_t share =
          left_after(plan.merge_bytes / inputs.size(), size_);  // One record goes in front.
      std::uint64_t bytes = std::max(std::min(wanted, share), 2 * granule);
      if (const auto records = input.groups->records()) bytes = std::min(bytes, *records * size_ + granule);
      sizes.push_back((bytes / size_ + 1) * size_);
      total += sizes.back();
    }
    memory_ = Buffer(total);
    Bytes free = memory_.bytes();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Bytes buffer = free.subspan(size_, sizes[i] - size_);
      free = free.subspan(sizes[i]);
      streams_.push_back({std::move(inputs[i]), buffer});
      unmerged_.emplace_back(buffer.first(0));
    }
  }

  std::uint64_t run(Drain& drain) {
    const bool must_check =
        std::ranges::any_of(streams_, [](const Stream& one) { return !one.input.name.empty(); });
    while (drain.wants_more() || must_check) {
      top_up();
      Pieces safe = take_safe_records();
      if (std::ranges::all_of(safe, &ConstBytes::empty)) break;
      SliceCutter cutter(order_, std::move(safe), workspace_.plan.slice_records);
      drain.pour([&] { return workspace_.merging(order_, cutter.next()); });
      workspace_.job.advance(0);
    }
    std::uint64_t records = 0;
    for (const Stream& stream : streams_) records += stream.records_read;
    return records;
  }

 private:
  struct Stream {
    MergeInput input;
    Bytes buffer;  // The record just before the unmerged ones is kept too, in front of it if need be.
    std::uint64_t records_read = 0;
    bool ended = false;
  };

  struct Read {
    const Stream* stream = nullptr;
    const std::byte* records = nullptr;
    std::uint64_t first = 0;
    Claim claim{};
    std::size_t disorder = 0;
  };

  /// Claims more for the first stream from `next` on that has room. False if there is none.
  bool start_read(std::size_t& next, Read& read) {
    for (; next < streams_.size(); ++next) {
      Stream& stream = streams_[next];
      ConstBytes& unmerged = unmerged_[next];
      Source& source = *stream.input.groups;
      const Bytes room = stream.buffer.subspan(unmerged.data() + unmerged.size() - stream.buffer.data());
      if (stream.ended || room.size() < source.granule()) continue;
      if (!unmerged.empty() && !source.is_ready()) continue;
      const std::size_t portion = std::max(source.granule(), read_bytes / size_ * size_);
      read = {&stream, room.data(), stream.records_read,
              source.claim(room.first(std::min(room.size(), portion)))};
      unmerged = {unmerged.data(), unmerged.size() + read.claim.records * size_};
      stream.records_read += read.claim.records;
      stream.ended = read.claim.records == 0 || (source.is_ready() && source.at_end());
      if (read.claim.records > 0) return true;
    }
    return false;
  }

  void top_up() {
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      const Bytes buffer = streams_[i].buffer;
      if (streams_[i].ended || unmerged_[i].size() > buffer.size() / 2) continue;
      // A slow pipe leaves room round after round, and moving its records each time would gain nothing.
      const std::size_t room = buffer.data() + buffer.size() - (unmerged_[i].data() + unmerged_[i].size());
      if (room >= std::max(buffer.size() / 2, streams_[i].input.groups->granule())) continue;
      std::memmove(buffer.data() - size_, unmerged_[i].data() - size_, unmerged_[i].size() + size_);
      unmerged_[i] = buffer.first(unmerged_[i].size());
    }
    std::vector<Read> reads(workspace_.plan.lanes);
    const auto fill = [&](std::size_t lane) {
      Read& read = reads[lane];
      std::exchange(read.claim.fill, {})();
      if (!read.stream->input.name.empty())
        read.disorder = order_.first_disorder(read.records, read.claim.records);
    };
    const auto check = [&](std::size_t lane) {
      const Read& read = reads[lane];
      if (read.stream->input.name.empty()) return;
      const bool seam = read.first > 0 && order_.compare(read.records - size_, read.records) > 0;
      if (!seam && read.disorder == read.claim.records) return;
      fail("{} is not sorted: record {} is out of order; sort it first, or leave out -m",
           read.stream->input.name, read.first + (seam ? 0 : read.disorder) + 1);
    };
    std::size_t next = 0;
    run_pipeline(reads.size(), [&](std::size_t lane) { return start_read(next, reads[lane]); },
                 {{false, fill}, {true, check}});
  }

  /// All up to the lowest last record among the inputs that have more to come.
  Pieces take_safe_records() {
    std::optional<std::size_t> lowest;
    const auto last = [&](std::size_t i) { return unmerged_[i].last(size_).data(); };
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      if (!streams_[i].ended && (!lowest || order_.compare(last(i), last(*lowest)) < 0)) lowest = i;
    }
    if (lowest) return take_before(order_, unmerged_, *lowest, unmerged_[*lowest].size() / size_ - 1, true);
    Pieces all = unmerged_;
    for (ConstBytes& piece : unmerged_) piece = piece.last(0);
    return all;
  }

  Workspace& workspace_;
  const KeyOrder& order_;
  const std::size_t size_;
  Buffer memory_;
  std::vector<Stream> streams_;
  Pieces unmerged_;  // Of each stream's buffer.
};

}  // namespace

std::uint64_t merge(Workspace& workspace, std::vector<MergeInput> inputs, Drain& drain) {
  return Merger(workspace, std::move(inputs)).run(drain);
}

}  // namespace vastsort
