#include "cpu/repeat_table.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "record/record_copy.hpp"
#include "record/string_order.hpp"
#include "record/value.hpp"

namespace vastsort {
namespace {

/// So many lookups wait for memory side by side. Each has a bit of a word.
constexpr std::size_t probes_at_once = 64;

/// Lookups give up here, so that no input can make them slow.
constexpr std::size_t most_steps = 16;

/// Entries take a third of the memory, and the records with their offsets the rest.
constexpr std::size_t memory_per_entry_byte = 3;

void add_one(std::byte* count) {
  store_u64(count, load_u64(count) + 1);
}

}  // namespace

/// Records of up to two words are hashed and compared without a branch on their size.
struct RepeatTable::Head {
  explicit Head(ConstBytes record)
      : first(load_ordered(record.data(), record.size())),
        second(load_ordered(record.data() + sizeof first, left_after(record.size(), sizeof first))) {}
  Head() = default;
  bool operator==(const Head&) const = default;

  std::uint64_t hash(ConstBytes record) const;

  std::uint64_t first;
  std::uint64_t second;
};

inline std::uint64_t RepeatTable::Head::hash(ConstBytes record) const {
  if (record.size() > sizeof(Head)) return XXH3_64bits(record.data(), record.size());
  const Uint128 product = Uint128{first ^ 0x9E3779B97F4A7C15} * (second ^ 0xBF58476D1CE4E5B9);
  return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) *
         0x94D049BB133111EB;
}

struct RepeatTable::Probe {
  Head head;
  std::uint32_t place;
  std::uint16_t tag;
};

RepeatTable::RepeatTable(std::size_t memory_bytes, bool counts)
    : count_size_(counts ? sizeof(std::uint64_t) : 0),
      entry_mask_(std::bit_floor(memory_bytes / memory_per_entry_byte / sizeof(Entry)) - 1),
      memory_(memory_bytes),
      entries_(memory_.as<Entry>()),
      // In a fuller table, records that are not there would take too many steps.
      free_entries_(entry_mask_ / 2) {
  assert(memory_bytes >= 64 * kib && memory_bytes <= UINT32_MAX);
  const Bytes rest = memory_.bytes().subspan((entry_mask_ + 1) * sizeof(Entry));
  const std::size_t offset_bytes =
      round_up((free_entries_ + 1) * sizeof(std::uint32_t) + slack_bytes, cache_line);
  kept_ = RecordBuffer(rest.subspan(offset_bytes), rest.first(offset_bytes));
}

void RepeatTable::absorb(const Records& records, RecordBuffer& rest) {
  for (std::size_t first = 0; first < records.count(); first += probes_at_once) {
    absorb_batch(records.between(first, std::min(first + probes_at_once, records.count())), rest);
  }
}

void RepeatTable::absorb_batch(const Records& given, RecordBuffer& rest) {
  const Records records = given;
  std::array<Probe, probes_at_once> probes;
  for (std::size_t i = 0; i < records.count(); ++i) {
    const Head head(records[i]);
    const std::uint64_t hash = head.hash(records[i]);
    // One by one: GCC builds a whole probe on the stack, and then stalls on reading it back.
    probes[i].head.first = head.first;
    probes[i].head.second = head.second;
    probes[i].place = static_cast<std::uint32_t>(hash >> 32 & entry_mask_);
    probes[i].tag = static_cast<std::uint16_t>(hash >> 16);
    __builtin_prefetch(&entries_[probes[i].place]);
  }
  auto* const kept = reinterpret_cast<std::byte*>(kept_.bytes().data());
  std::array<Entry, probes_at_once> met;
  for (std::size_t i = 0; i < records.count(); ++i) {
    met[i] = entries_[probes[i].place];
    __builtin_prefetch(kept + met[i].offset, 1);
  }
  // Most records are short, and in the first entry that they meet. Those take no branch.
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < records.count(); ++i) {
    const std::size_t size = records[i].size();
    const Head head({kept + met[i].offset, size});
    const std::uint64_t difference = (head.first ^ probes[i].head.first) |
                                     (head.second ^ probes[i].head.second) | (met[i].size ^ size) |
                                     left_after(size, sizeof(Head));
    found |= std::uint64_t{difference == 0} << i;
  }
  for (std::uint64_t left = count_size_ != 0 ? found : 0; left != 0; left &= left - 1) {
    const Entry& entry = met[std::countr_zero(left)];
    add_one(kept + entry.offset + entry.size);
  }
  for (std::uint64_t left =
           ~found << (probes_at_once - records.count()) >> (probes_at_once - records.count());
       left != 0; left &= left - 1) {
    const std::size_t i = std::countr_zero(left);
    if (!count_or_keep(records, i, probes[i])) append_once(records, i, rest);
  }
}

[[gnu::always_inline]] inline bool RepeatTable::count_or_keep(const Records& records, std::size_t number,
                                                              const Probe& probe) {
  const ConstBytes record = records[number];
  ByteBuilder& bytes = kept_.bytes();
  for (std::size_t step = 0; step < most_steps; ++step) {
    Entry& entry = entries_[(probe.place + step) & entry_mask_];
    if (entry.size == record.size() && entry.tag == probe.tag) [[likely]] {
      const Bytes found(reinterpret_cast<std::byte*>(bytes.data()) + entry.offset, record.size());
      const bool is_same =
          Head(found) == probe.head && (record.size() <= sizeof(Head) || text_of(found) == text_of(record));
      if (!is_same) continue;
      if (count_size_ != 0) add_one(found.data() + found.size());
      return true;
    }
    if (entry.size != 0) continue;
    const bool fits = bytes.size() + record.size() + count_size_ + slack_bytes <= kept_.capacity();
    if (free_entries_ == 0 || record.size() > UINT16_MAX || !fits) return false;
    --free_entries_;
    entry = {static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint16_t>(record.size()), probe.tag};
    append_once(records, number, kept_);
    return true;
  }
  return false;
}

void RepeatTable::append_once(const Records& records, std::size_t number, RecordBuffer& to) const {
  const ConstBytes record = records[number];
  ByteBuilder& bytes = to.bytes();
  char* const start = bytes.room(record.size() + count_size_);
  copy_with_slack(start, record.data(), record.size());
  store_u64(reinterpret_cast<std::byte*>(start + record.size()), 1);  // Without counts, this is in the slack.
  bytes.keep_until(start + record.size() + count_size_);
  to.append_ends(1)[0] = static_cast<std::uint32_t>(bytes.size());
}

}  // namespace vastsort
