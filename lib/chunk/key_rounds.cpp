// At first all records are one tie. A round skips the bytes that a tie's keys share, and sorts by those that
// follow. Only ties that outweigh a slice go into the next round, so the work is linear in the keys' bytes.

#include "chunk/key_rounds.hpp"

#include "record/string_order.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

/// The search for a shared prefix looks this far at first, and then further by a factor each time. So it
/// never reads much more than it skips, though all records but the last may share far more.
constexpr std::size_t first_prefix_window = 256;
constexpr std::size_t prefix_window_growth = 4;

/// Records [first, end), whose keys share their first `depth` bytes.
struct OpenTie {
  std::size_t first;
  std::size_t end;
  std::size_t depth;
};

/// Makes the words of one round's entries.
class EntryCode {
 public:
  EntryCode(std::size_t ties, bool descending)
      : tie_bits_(round_up(std::bit_width(ties - 1), 8)),
        key_bytes_(sizeof(Wide) - tie_bits_ / 8 - 1),
        flip_(descending ? ~Wide{0} >> tie_bits_ : 0) {}

  std::size_t key_bytes() const { return key_bytes_; }

  /// The size comes last, to put a key before those that go on with zeros.
  KeyEntry::Words words_of(std::size_t tie, ConstBytes key) const {
    constexpr std::size_t word = sizeof(std::uint64_t);
    const std::size_t taken = std::min(key.size(), key_bytes_);
    const Wide bytes = Wide{load_ordered(key.data(), taken)} << 64 |
                       load_ordered(key.data() + word, left_after(taken, word));
    // Two shifts, since one by 128 would be undefined.
    const Wide number = Wide{tie} << 1 << (127 - tie_bits_);
    const Wide code = number | ((bytes >> tie_bits_ | std::min(key.size(), key_bytes_ + 1)) ^ flip_);
    return {static_cast<std::uint64_t>(code >> 64), static_cast<std::uint64_t>(code)};
  }

  /// Keys that have ended are equal, and the device has left them in their input order.
  bool are_tied(const KeyEntry::Words& left, const KeyEntry::Words& right) const {
    return left == right && static_cast<std::uint8_t>(left.low ^ flip_) > key_bytes_;
  }

 private:
  using Wide = __uint128_t;

  unsigned tie_bits_;
  std::size_t key_bytes_;
  Wide flip_;
};

class KeyRound {
 public:
  KeyRound(SortContext& context, DeviceSorter& device, std::span<RecordPlace> places,
           std::vector<OpenTie> ties)
      : context_(context),
        device_(device),
        layout_(static_cast<const StringOrder&>(*context.forms.record_order).layout()),
        places_(places),
        ties_(std::move(ties)),
        code_(ties_.size(), layout_.descending) {
    const std::size_t most = entries_per_transfer(context);
    for (std::size_t tie = 0; tie < ties_.size(); ++tie) {
      for (std::size_t first = ties_[tie].first; first < ties_[tie].end; first += most) {
        const std::size_t count = std::min(most, ties_[tie].end - first);
        parts_.push_back({.tie = tie, .first = first, .count = count, .first_entry = entries_});
        entries_ += count;
      }
    }
  }

  /// Returns the ties that need another round.
  std::vector<OpenTie> run() {
    skip_shared_prefixes();
    const std::size_t slots = context_.plan.transfer_slots;
    for_each_part(slots, [&](std::size_t slot, const Part& part) { upload(slot, part); });
    device_.sort(entries_);
    for_each_part(slots, [&](std::size_t slot, Part& part) { download(slot, part); });
    mark_ties_between_parts();
    return large_ties();
  }

 private:
  /// As much of a tie as one transfer takes. The ties' numbers keep each in its own stretch of the device.
  struct Part {
    std::size_t tie;
    std::size_t first;
    std::size_t count;
    std::size_t first_entry;

    std::size_t shared_bytes = 0;
    KeyEntry::Words first_words{};
    KeyEntry::Words last_words{};
    std::vector<OpenTie> large_ties{};
  };

  void for_each_part(std::size_t slots, const std::function<void(std::size_t slot, Part&)>& work) {
    for_each_index(parts_.size(), slots, [&](std::size_t slot, std::size_t number) {
      work(slot, parts_[number]);
      context_.job.advance(0);
    });
  }

  std::span<RecordPlace> places_of(const Part& part) const { return places_.subspan(part.first, part.count); }
  KeyEntry* entries_in(std::size_t slot) const {
    return reinterpret_cast<KeyEntry*>(device_.slot(slot).data());
  }

  static ConstBytes key_from(const StringLayout& layout, ConstBytes record, std::size_t depth) {
    return record.first(layout.compared_size(record)).subspan(depth);
  }

  /// How many further bytes, up to `most`, the part's keys share with the first of their tie.
  std::size_t bytes_shared_in(const Part& part, std::size_t most) const {
    const OpenTie tie = ties_[part.tie];
    const StringLayout layout = layout_;
    const ConstBytes model = key_from(layout, places_[tie.first].record(), tie.depth);
    std::size_t shared = std::min(most, model.size());
    // Most keys differ at once, and then a few of them are enough to show it.
    constexpr std::size_t batch = 256;
    for (std::span left = places_of(part); !left.empty() && shared > 0;) {
      const std::span next = left.first(std::min(batch, left.size()));
      for_each_record(next, tie.depth, [&](std::size_t, ConstBytes record) {
        const ConstBytes key = key_from(layout, record, tie.depth);
        shared = shared_prefix(model.data(), key.data(), std::min(shared, key.size()));
      });
      left = left.subspan(next.size());
    }
    return shared;
  }

  void skip_shared_prefixes() {
    std::vector<std::size_t> windows(ties_.size(), first_prefix_window);
    while (std::ranges::max(windows) > 0) {
      for_each_part(context_.plan.slots, [&](std::size_t, Part& part) {
        part.shared_bytes = bytes_shared_in(part, windows[part.tie]);
      });
      std::vector<std::size_t> shared = windows;
      for (const Part& part : parts_) shared[part.tie] = std::min(shared[part.tie], part.shared_bytes);
      for (std::size_t tie = 0; tie < ties_.size(); ++tie) {
        ties_[tie].depth += shared[tie];
        windows[tie] = shared[tie] == windows[tie] ? windows[tie] * prefix_window_growth : 0;
      }
    }
  }

  void upload(std::size_t slot, const Part& part) const {
    const std::span places = places_of(part);
    const std::size_t depth = ties_[part.tie].depth;
    for_each_record(places, depth,
                    [=, entries = entries_in(slot), code = code_, layout = layout_, tie = part.tie](
                        std::size_t i, ConstBytes record) {
                      entries[i] = {code.words_of(tie, key_from(layout, record, depth)), places[i]};
                    });
    device_.upload(slot, part.first_entry, part.count);
  }

  void download(std::size_t slot, Part& part) const {
    device_.download(slot, part.first_entry, part.count);
    const KeyEntry* entries = entries_in(slot);
    const std::span places = places_of(part);
    const EntryCode code = code_;
    places[0] = entries[0].place.with_tie(false);
    for (std::size_t i = 1; i < places.size(); ++i) {
      places[i] = entries[i].place.with_tie(code.are_tied(entries[i - 1].words, entries[i].words));
    }
    part.first_words = entries[0].words;
    part.last_words = entries[part.count - 1].words;
  }

  void mark_ties_between_parts() const {
    for (std::size_t i = 1; i < parts_.size(); ++i) {
      RecordPlace& place = places_[parts_[i].first];
      place = place.with_tie(code_.are_tied(parts_[i - 1].last_words, parts_[i].first_words));
    }
  }

  std::vector<OpenTie> large_ties() {
    const std::size_t slice_weight = context_.slice_weight(*context_.forms.record_order);
    for_each_part(context_.plan.slots, [&](std::size_t, Part& part) {
      const std::size_t depth = ties_[part.tie].depth + code_.key_bytes();
      for_each_tie(places_, part.first, part.first + part.count, [&](const Tie& tie) {
        if (tie.weight > slice_weight && tie.count() > 1)
          part.large_ties.push_back({tie.first, tie.end, depth});
      });
    });
    std::vector<OpenTie> large;
    for (const Part& part : parts_) large.insert(large.end(), part.large_ties.begin(), part.large_ties.end());
    return large;
  }

  SortContext& context_;
  DeviceSorter& device_;
  const StringLayout layout_;
  const std::span<RecordPlace> places_;
  std::vector<OpenTie> ties_;
  const EntryCode code_;
  std::vector<Part> parts_;
  std::size_t entries_ = 0;
};

}  // namespace

KeyOrder KeyEntry::order() {
  const Key words{.type = {Kind::unsigned_integer, sizeof(std::uint64_t)}, .count = 2};
  return {sizeof(KeyEntry), {&words, 1}};
}

std::size_t entries_per_transfer(const SortContext& context) {
  return divide_up(context.plan.transfer_records * context.workload.record_weight, sizeof(KeyEntry));
}

void sort_in_rounds(SortContext& context, DeviceSorter& device, std::span<RecordPlace> places) {
  assert(places.size() <= device.capacity());
  if (places.empty()) return;
  std::vector<OpenTie> ties{{0, places.size(), 0}};
  while (!ties.empty()) ties = KeyRound(context, device, places, std::move(ties)).run();
}

}  // namespace vastsort
