#include "opencl/chunk_check.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cassert>
#include <numeric>

#include "opencl/api.hpp"
#include "record/atom_loops.hpp"
#include "record/record_copy.hpp"
#include "record/record_hash.hpp"
#include "record/word_loops.hpp"
#include "runtime/message.hpp"

namespace vastsort::opencl {
namespace {

constexpr std::uint64_t sequence_base = 0x9E3779B97F4A7C15;  // Five modulo eight, for the longest period.

constexpr auto powers_of_the_base = [] {
  std::array<std::uint64_t, word_batch + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * sequence_base;
  return powers;
}();

// A step is still in the core's cache from its hash when its order is checked.
constexpr std::size_t records_per_step = 4096;

[[noreturn]] void fail_for_order() {
  fail_for_result("records are out of order");
}

}  // namespace

void ChunkCheck::Sequence::append(const Sequence& next) {
  hash = hash * next.power + next.hash;
  power *= next.power;
}

ChunkCheck::ChunkCheck(KeyOrder order, bool indexed)
    : order_(std::move(order)), size_(order_.record_size()), indexed_(indexed) {}

/// Nothing, if the slices overlap or leave a gap.
std::optional<ChunkCheck::Digest> ChunkCheck::joined(const Slices& slices) {
  Digest whole;
  for (const auto& [first, slice] : slices) {
    if (first != whole.count) return std::nullopt;
    whole.count += slice.count;
    whole.sum += slice.sum;
    whole.tied_floats[0].append(slice.tied_floats[0]);
    whole.tied_floats[1].append(slice.tied_floats[1]);
  }
  return whole;
}

void ChunkCheck::add_tied_floats(const std::byte* records, std::size_t count, Digest& digest) const {
  const KeyAtom atom = order_.atoms().front();
  auto& [zeros, nans] = digest.tied_floats;
  // The usual zero and NaN hash to nothing, so where there are no others, only their number matters.
  if (const FloatTies ties = count_float_ties(atom, records, count); ties.unusual == 0) {
    zeros.append({0, powers_of_the_base[ties.zeros]});
    nans.append({0, powers_of_the_base[ties.nans]});
    return;
  }
  std::array<Word, word_batch> words;
  order_.extract(0, records, count, words.data());
  const Word zero = encode_atom(atom, Word{0});
  const Word nan = atom_mask(atom);
  for (std::size_t i = 0; i < count; ++i) {
    if (words[i] != zero && words[i] != nan) continue;
    const KeyBits bits = load_atom(atom, records + i * size_);
    const std::uint64_t hash = bits == decode_atom(atom, words[i]) ? 0 : XXH3_64bits(&bits, sizeof bits);
    (words[i] == nan ? nans : zeros).append({hash, sequence_base});
  }
}

void ChunkCheck::add_bare(const std::byte* records, std::size_t count, Digest& digest) const {
  digest.count += count;
  const bool floats = !order_.is_its_key();
  for (std::size_t first = 0; first < count; first += word_batch) {
    const std::size_t batch = std::min(word_batch, count - first);
    digest.sum += hash_records(records + first * size_, size_, batch);
    if (floats) add_tied_floats(records + first * size_, batch, digest);
  }
}

ChunkCheck::Digest ChunkCheck::digest_of_rising(const std::byte* records, std::size_t count) const {
  Digest digest;
  for (std::size_t first = 0; first < count; first += records_per_step) {
    const std::byte* start = records + first * size_;
    add_bare(start, std::min(records_per_step, count - first), digest);
    const std::size_t with_next = std::min(records_per_step + 1, count - first);
    if (order_.first_disorder(start, with_next) < with_next) fail_for_order();
  }
  return digest;
}

ChunkCheck::Digest ChunkCheck::digest_of_rising(const std::byte* records,
                                                std::span<const std::uint32_t> positions) const {
  Digest digest{.count = positions.size()};
  for (std::size_t first = 0; first < positions.size(); first += word_batch) {
    const std::span batch = positions.subspan(first, std::min(word_batch, positions.size() - first));
    const std::byte* start = records + first * size_;
    digest.sum += hash_placed_records(start, size_, batch);
    if (first > 0) require_pair(start - size_, positions[first - 1], start, batch.front());
    require_rising(start, batch);
  }
  return digest;
}

void ChunkCheck::require_pair(const std::byte* left, std::uint32_t left_position, const std::byte* right,
                              std::uint32_t right_position) const {
  const int sign = order_.compare(left, right);
  if (sign > 0) fail_for_order();
  if (sign == 0 && indexed_ && left_position >= right_position) {
    fail_for_result("equal keys are out of their input order");
  }
}

/// For at most a batch of words.
void ChunkCheck::require_rising(const std::byte* records, std::span<const std::uint32_t> positions) const {
  std::array<Word, word_batch> words;
  order_.extract(0, records, positions.size(), words.data());
  if (words_rise(words.data(), positions.size(), true)) return;
  const bool word_is_key = order_.words() == 1;
  for (std::size_t i = 1; i < positions.size(); ++i) {
    if (words[i - 1] < words[i]) continue;
    if (word_is_key && words[i - 1] == words[i] && positions[i - 1] < positions[i]) continue;
    require_pair(records + (i - 1) * size_, positions[i - 1], records + i * size_, positions[i]);
  }
}

void ChunkCheck::add_sent(std::uint64_t first, ConstBytes records) {
  const std::size_t count = records.size() / size_;
  if (count == 0) return;
  Digest digest;
  if (indexed_) {
    std::array<std::uint32_t, word_batch> positions;
    while (digest.count < count) {
      const std::span batch = std::span(positions).first(std::min(word_batch, count - digest.count));
      std::iota(batch.begin(), batch.end(), first + digest.count);
      digest.sum += hash_placed_records(&records[digest.count * size_], size_, batch);
      digest.count += batch.size();
    }
  } else {
    add_bare(records.data(), count, digest);
  }
  const std::lock_guard lock(mutex_);
  sent_[first] = digest;
}

void ChunkCheck::begin_receiving(std::uint64_t count) {
  require_settled();
  const std::optional<Digest> sent = joined(sent_);
  if (!sent || sent->count != count) fail("internal error: a chunk was not sent to the device exactly once");
  expected_ = *sent;
  sent_.clear();
  received_.clear();
  edges_.clear();
  received_count_ = 0;
  confirmed_ = false;
}

void ChunkCheck::meet_neighbour(std::uint64_t boundary, bool is_left, const std::byte* record,
                                std::uint32_t position) {
  if (boundary == 0 || boundary == expected_.count) return;
  const auto waiting = edges_.extract(boundary);
  if (waiting.empty()) {
    edges_[boundary] = {{record, record + size_}, position};
  } else if (is_left) {
    require_pair(record, position, waiting.mapped().record.data(), waiting.mapped().position);
  } else {
    require_pair(waiting.mapped().record.data(), waiting.mapped().position, record, position);
  }
}

void ChunkCheck::add_received(std::uint64_t first, ConstBytes records,
                              std::span<const std::uint32_t> positions) {
  const std::size_t count = records.size() / size_;
  if (count == 0) return;
  assert(!indexed_ || positions.size() == count);
  const Digest digest =
      indexed_ ? digest_of_rising(records.data(), positions) : digest_of_rising(records.data(), count);

  const std::lock_guard lock(mutex_);
  if (const auto [earlier, is_new] = received_.try_emplace(first, digest); !is_new) {
    if (earlier->second != digest) fail_for_result("records differ from one download to the next");
    return;
  }
  meet_neighbour(first, false, records.data(), indexed_ ? positions.front() : 0);
  meet_neighbour(first + count, true, records.last(size_).data(), indexed_ ? positions.back() : 0);
  received_count_ += count;
  if (received_count_ < expected_.count) return;
  if (joined(received_) != expected_) fail_for_result("records were lost, changed or swapped");
  confirmed_ = true;
}

void ChunkCheck::require_settled() {
  const std::lock_guard lock(mutex_);
  if (!received_.empty() && !confirmed_) fail("internal error: part of a device's result was left unchecked");
}

}  // namespace vastsort::opencl
