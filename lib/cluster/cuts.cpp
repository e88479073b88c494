// Each rank searches for the start of its own range. It keeps a window in every sequence, samples them all at
// one stride, and from the samples' order about halves the windows. All ranks search in the same rounds.

#include "cluster/cuts.hpp"

#include <algorithm>
#include <utility>

#include "cluster/seams.hpp"
#include "record/value.hpp"

namespace vastsort::mpi {
namespace {

// Up to two strides of each window stay undecided, so four samples halve it.
constexpr std::uint64_t samples_per_window = 4;

struct Probe {
  std::uint64_t sequence;
  std::uint64_t position;
};

struct Sample {
  std::size_t window;
  std::uint64_t position;
  const std::byte* group = nullptr;
};

class CutSearch {
 public:
  CutSearch(Cluster& cluster, const KeyOrder& order, std::span<const Sequence> own,
            const std::vector<Segment>& whole)
      : cluster_(cluster), order_(order), own_(own), whole_(whole), windows_(whole) {}

  /// Makes each window empty, and start at the cut that has `target` groups before it in all.
  void narrow_to(std::uint64_t target) {
    while (true) {
      std::uint64_t wanted = target;
      std::uint64_t width = 0;
      std::uint64_t open = 0;
      for (const Segment& window : windows_) wanted -= window.first;
      for (Segment& window : windows_) {
        window.count = std::min(window.count, wanted);
        width += window.count;
        open += window.count > 0 ? 1 : 0;
      }
      const std::uint64_t stride = open == 0 ? 1 : (width - 1) / (samples_per_window * open) + 1;
      std::vector<Sample> samples;
      for (std::size_t i = 0; i < windows_.size(); ++i) {
        for (std::uint64_t end = stride; end <= windows_[i].count; end += stride) {
          samples.push_back({i, windows_[i].first + end - 1});
        }
      }
      if (!fetch(samples)) return;
      std::ranges::stable_sort(samples, [&](const Sample& left, const Sample& right) {
        return order_.compare(left.group, right.group) < 0;
      });

      // Up to a sample lie a stride for each sample so far, and less than one more in each other window.
      std::uint64_t at_least = 0;
      for (const Sample& sample : samples) {
        at_least += stride;
        Segment& window = windows_[sample.window];
        if (at_least + (open - 1) * (stride - 1) <= wanted) {
          window.first += stride;
          window.count -= stride;
        } else if (at_least > wanted) {
          window.count = std::min(window.count, sample.position - window.first);
        }
      }
    }
  }

  /// Moves the cut to before the key that it divides, if any. A sequence holds each key at most once.
  void keep_keys_whole() {
    std::vector<Sample> samples;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      if (windows_[i].first > 0) samples.push_back({i, windows_[i].first - 1});
      if (windows_[i].first < whole_[i].count) samples.push_back({i, windows_[i].first});
    }
    fetch(samples);
    const auto follows_cut = [&](const Sample& one) { return one.position >= windows_[one.window].first; };
    const std::byte* next = nullptr;
    for (const Sample& sample : samples) {
      if (follows_cut(sample) && (!next || order_.compare(sample.group, next) < 0)) next = sample.group;
    }
    for (const Sample& sample : samples) {
      if (next && !follows_cut(sample) && order_.compare(sample.group, next) == 0)
        --windows_[sample.window].first;
    }
  }

  const std::vector<Segment>& windows() const { return windows_; }

 private:
  /// Gets the samples' groups, and gives other ranks theirs. False if no rank wants any.
  bool fetch(std::vector<Sample>& samples) {
    const std::size_t size = order_.record_size();
    std::vector<Message> probes(cluster_.ranks());
    for (const Sample& sample : samples) {
      const Segment& window = windows_[sample.window];
      pack(probes[window.rank], Probe{window.sequence, sample.position});
    }
    // A stray byte at the end tells even a rank that is asked nothing that the search goes on.
    for (Message& message : probes) message.append(samples.empty() ? 0 : 1, '\0');
    probes = cluster_.all_to_all(probes);
    if (std::ranges::all_of(probes, &Message::empty)) return false;

    groups_.assign(cluster_.ranks(), {});
    for (std::size_t rank = 0; rank < cluster_.ranks(); ++rank) {
      const std::vector<Probe> asked = unpack<Probe>(probes[rank]);
      groups_[rank].resize(asked.size() * size);
      auto* to = reinterpret_cast<std::byte*>(groups_[rank].data());
      for (const Probe& probe : asked)
        own_[probe.sequence].peek(probe.position, std::exchange(to, to + size));
    }
    groups_ = cluster_.all_to_all(groups_);
    std::vector<std::size_t> taken(cluster_.ranks());
    for (Sample& sample : samples) {
      const std::size_t rank = windows_[sample.window].rank;
      sample.group = reinterpret_cast<const std::byte*>(groups_[rank].data()) + taken[rank]++ * size;
    }
    return true;
  }

  Cluster& cluster_;
  const KeyOrder& order_;
  std::span<const Sequence> own_;
  const std::vector<Segment>& whole_;
  std::vector<Segment> windows_;  // What precedes one is before the cut, and what follows it is after.
  std::vector<Message> groups_;   // Of the last samples, by rank.
};

std::vector<Segment> all_sequences(Cluster& cluster, std::span<const Sequence> own) {
  Message listed;
  for (std::size_t i = 0; i < own.size(); ++i) pack(listed, Segment{cluster.rank(), i, 0, own[i].records()});
  const std::vector<Message> all = cluster.all_to_all(std::vector(cluster.ranks(), listed));
  Message joined;
  for (const Message& one : all) joined += one;
  return unpack<Segment>(joined);
}

}  // namespace

std::uint64_t even_cut(std::uint64_t total, std::size_t part, std::size_t parts) {
  return static_cast<std::uint64_t>(Uint128{total} * part / parts);
}

Range find_range(Cluster& cluster, const Shape& shape, std::span<const Sequence> own) {
  const std::vector<Segment> whole = all_sequences(cluster, own);
  std::uint64_t total = 0;
  for (const Segment& sequence : whole) total += sequence.count;
  if (shape.limit && !shape.grouped) total = std::min(total, *shape.limit);

  CutSearch search(cluster, *shape.group_order, own, whole);
  search.narrow_to(even_cut(total, cluster.rank(), cluster.ranks()));
  if (shape.grouped) search.keep_keys_whole();

  // A range ends where the next rank's starts.
  std::vector<Message> starts(cluster.ranks());
  for (const Segment& window : search.windows()) {
    if (!cluster.leads()) pack(starts[cluster.rank() - 1], window.first);
  }
  starts = cluster.all_to_all(starts);
  const bool is_last = cluster.rank() + 1 == cluster.ranks();
  const auto ends = unpack<std::uint64_t>(is_last ? Message() : starts[cluster.rank() + 1]);

  Range range;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    Segment segment = search.windows()[i];
    const std::uint64_t end = is_last ? whole[i].count : ends[i];
    if (end < segment.first) fail_for_overlap();
    segment.count = end - segment.first;
    range.start += segment.first;
    range.records += segment.count;
    if (segment.count > 0) range.segments.push_back(segment);
  }
  return range;
}

}  // namespace vastsort::mpi
