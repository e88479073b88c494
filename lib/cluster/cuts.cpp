// Each rank searches for the start of its own range. It keeps a window in every run, samples them all at
// one stride, and from the samples' order about halves the windows. All ranks search in the same rounds.

#include "cluster/cuts.hpp"

#include <algorithm>
#include <utility>

#include "cluster/run_sampler.hpp"
#include "cluster/seams.hpp"
#include "record/value.hpp"

namespace vastsort::mpi {
namespace {

// About two strides of each window stay undecided, so four samples halve it.
constexpr std::uint64_t samples_per_window = 4;

// The rest of the memory is for the samples, which may be huge records.
constexpr std::uint64_t memory_per_sampled_frame_byte = 4;

struct Sample {
  std::size_t window;
  std::uint64_t position;  // It may be up to `leeway` less once the sample has been fetched.
  std::uint64_t leeway = 0;
  ConstBytes group{};

  // The records of its window that lie between it and the samples, or the ends, on either side.
  std::uint64_t gap_before = 0;
  std::uint64_t gap_after = 0;
};

/// Precedes a sample's bytes in a message.
struct SampleLabel {
  std::uint64_t position;
  std::uint64_t size;
};

class CutSearch {
 public:
  CutSearch(Cluster& cluster, const RecordOrder& order, RunSampler& own, const std::vector<Segment>& whole)
      : cluster_(cluster), order_(order), own_(own), whole_(whole), windows_(whole) {}

  /// Makes each window empty, and start at the cut that has `target` groups before it in all.
  void narrow_to(std::uint64_t target) {
    while (true) {
      std::uint64_t wanted = target;
      for (const Segment& window : windows_) wanted -= window.first;
      for (Segment& window : windows_) window.count = std::min(window.count, wanted);
      std::vector<Sample> samples = spread_samples();
      if (!fetch(samples)) return;
      narrow_by(samples, wanted);
    }
  }

  /// Moves the cut to before the key that it divides, if any. A run holds each key at most once.
  void keep_keys_whole() {
    std::vector<Sample> samples;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      if (windows_[i].first > 0) samples.push_back({i, windows_[i].first - 1});
      if (windows_[i].first < whole_[i].count) samples.push_back({i, windows_[i].first});
    }
    fetch(samples);
    const auto follows_cut = [&](const Sample& one) { return one.position >= windows_[one.window].first; };
    std::optional<ConstBytes> next;
    for (const Sample& sample : samples) {
      if (follows_cut(sample) && (!next || order_.compare(sample.group, *next) < 0)) next = sample.group;
    }
    for (const Sample& sample : samples) {
      if (next && !follows_cut(sample) && order_.compare(sample.group, *next) == 0)
        --windows_[sample.window].first;
    }
  }

  const std::vector<Segment>& windows() const { return windows_; }

 private:
  /// At one stride in all windows, and in their order.
  std::vector<Sample> spread_samples() const {
    std::uint64_t width = 0;
    std::uint64_t open = 0;
    for (const Segment& window : windows_) {
      width += window.count;
      open += window.count > 0 ? 1 : 0;
    }
    if (open == 0) return {};
    const std::uint64_t stride = divide_up(width, samples_per_window * open);
    // No gap grows past one and a half strides, so a quarter of the width goes at the least.
    const std::uint64_t leeway = (stride - 1) / 2;
    std::vector<Sample> samples;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      for (std::uint64_t end = stride; end <= windows_[i].count; end += stride) {
        samples.push_back({i, windows_[i].first + end - 1, leeway});
      }
    }
    return samples;
  }

  /// Returns the records of all windows that precede their first samples.
  std::uint64_t measure_gaps(std::vector<Sample>& samples) const {
    std::uint64_t leading = 0;
    auto sample = samples.rbegin();
    for (std::size_t i = windows_.size(); i-- > 0;) {
      std::uint64_t end = windows_[i].first + windows_[i].count;
      Sample* later = nullptr;
      for (; sample != samples.rend() && sample->window == i; later = &*sample++) {
        sample->gap_after = std::exchange(end, sample->position) - sample->position - 1;
        sample->gap_before = sample->position - windows_[i].first;
        if (later != nullptr) later->gap_before = sample->gap_after;
      }
      leading += end - windows_[i].first;
    }
    return leading;
  }

  /// `wanted` records of the windows are before the cut.
  void narrow_by(std::vector<Sample>& samples, std::uint64_t wanted) {
    // Up to a sample lie the samples so far with the gaps before them, and perhaps one gap of each other
    // window.
    std::uint64_t surely = 0;
    std::uint64_t perhaps = measure_gaps(samples);
    std::ranges::stable_sort(samples, [&](const Sample& left, const Sample& right) {
      return order_.compare(left.group, right.group) < 0;
    });
    for (const Sample& sample : samples) {
      surely += sample.gap_before + 1;
      perhaps -= sample.gap_before;
      Segment& window = windows_[sample.window];
      if (surely + perhaps <= wanted) {
        window.first += sample.gap_before + 1;
        window.count -= sample.gap_before + 1;
      } else if (surely > wanted) {
        window.count = std::min(window.count, sample.position - window.first);
      }
      perhaps += sample.gap_after;
    }
  }

  /// Gets the samples' groups, and gives other ranks theirs. False if no rank wants any.
  bool fetch(std::vector<Sample>& samples) {
    std::vector<Message> probes(cluster_.ranks());
    for (const Sample& sample : samples) {
      const Segment& window = windows_[sample.window];
      pack(probes[window.rank], Probe{window.run, sample.position, sample.leeway});
    }
    // A stray byte at the end tells even a rank that is asked nothing that the search goes on.
    for (Message& message : probes) message.append(samples.empty() ? 0 : 1, '\0');
    probes = cluster_.all_to_all(probes);
    if (std::ranges::all_of(probes, &Message::empty)) return false;

    answers_.clear();
    answers_ = cluster_.all_to_all(answers_to(probes));
    std::vector<std::string_view> unread(answers_.begin(), answers_.end());
    for (Sample& sample : samples) {
      std::string_view& answer = unread[windows_[sample.window].rank];
      SampleLabel label{};
      std::memcpy(&label, answer.data(), sizeof label);
      sample.position = label.position;
      sample.group = bytes_of(answer.substr(sizeof label, label.size));
      answer.remove_prefix(sizeof label + label.size);
    }
    return true;
  }

  std::vector<Message> answers_to(const std::vector<Message>& probes) {
    std::vector<Message> answers(probes.size());
    for (std::size_t rank = 0; rank < probes.size(); ++rank) {
      for (const Probe& probe : unpack<Probe>(probes[rank])) {
        const Landmark found = own_.sample(probe);
        pack(answers[rank], SampleLabel{found.position, found.record.size()});
        answers[rank] += text_of(found.record);
      }
    }
    own_.end_step();
    return answers;
  }

  Cluster& cluster_;
  const RecordOrder& order_;
  RunSampler& own_;
  const std::vector<Segment>& whole_;
  std::vector<Segment> windows_;  // What precedes one is before the cut, and what follows it is after.
  std::vector<Message> answers_;  // They hold the last samples' groups.
};

std::vector<Segment> all_runs(Cluster& cluster, const Runs& own) {
  Message listed;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const Run& run = *own[i];
    pack(listed,
         Segment{cluster.rank(), i, 0, run.records(), run.size().weight.value_or(0), run.heaviest_claim()});
  }
  Message joined;
  for (const Message& one : cluster.to_all(listed)) joined += one;
  return unpack<Segment>(joined);
}

/// That `part` of `total` things, when they are divided into so many `parts`.
std::uint64_t fraction_of(std::uint64_t total, std::uint64_t part, std::uint64_t parts) {
  return static_cast<std::uint64_t>(Uint128{total} * part / parts);
}

}  // namespace

Range find_range(Cluster& cluster, const RecordForms& forms, const Runs& own, std::uint64_t memory) {
  const std::vector<Segment> whole = all_runs(cluster, own);
  std::uint64_t total = 0;
  for (const Segment& run : whole) total += run.count;

  RunSampler sampler(own, memory / memory_per_sampled_frame_byte);
  CutSearch search(cluster, *forms.group_order, sampler, whole);
  search.narrow_to(fraction_of(forms.records_kept(total).value_or(total), cluster.rank(), cluster.ranks()));
  if (forms.grouped) search.keep_keys_whole();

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
    if (segment.count == 0) continue;
    segment.weight = fraction_of(whole[i].weight, segment.count, whole[i].count);
    range.records += segment.count;
    range.weight += segment.weight;
    range.segments.push_back(segment);
  }
  return range;
}

}  // namespace vastsort::mpi
