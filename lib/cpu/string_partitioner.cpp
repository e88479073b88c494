// A key's code at a level is its branch, its next few bytes, and one more than how many bytes it has left,
// counted only until they are more than the code holds. So equal codes with few bytes left mean equal keys.

#include "cpu/string_partitioner.hpp"

#include <array>

#include "record/atom_loops.hpp"

namespace vastsort {
namespace {

constexpr unsigned length_bits = 4;
constexpr Word length_mask = (1 << length_bits) - 1;

// The first level has one branch, which leaves room for one more byte of the key.
constexpr unsigned first_key_bytes = 7;
constexpr unsigned later_key_bytes = 6;
constexpr std::size_t most_branches = 1 << (64 - 8 * later_key_bytes - length_bits);

constexpr Word lowest_code(unsigned key_bytes, std::size_t branch) {
  return Word{branch} << (8 * key_bytes + length_bits);
}

}  // namespace

StringPartitioner::StringPartitioner(const StringOrder& order, std::span<const ConstBytes> sample,
                                     std::size_t per_bucket)
    : layout_(order.layout()) {
  std::vector<Keys> samples(1);
  for (const ConstBytes record : sample) samples[0].push_back(record.first(layout_.compared_size(record)));
  levels_.push_back({first_key_bytes, {branch_for(samples[0], 0)}});
  while (!samples.empty()) samples = divide_last_level(samples, per_bucket);
  number_buckets(0, 0);
}

StringPartitioner::Branch StringPartitioner::branch_for(const Keys& keys, std::size_t start) {
  // Each branch keeps a copy of its shared bytes, which must stay small beside the budget.
  constexpr std::size_t longest_shared = 16 * kib;
  const ConstBytes model = keys[0].subspan(start);
  std::size_t size = std::min(model.size(), longest_shared);
  for (const ConstBytes key : keys) {
    size = shared_prefix(model.data(), key.data() + start, std::min(size, key.size() - start));
  }
  std::vector<std::byte> shared(size + slack_bytes);
  copy_bytes(model.first(size), shared.data());
  return {start, size, std::move(shared)};
}

/// What a branch's codes need, by value, so that a loop keeps it in registers.
class StringPartitioner::BranchView {
 public:
  BranchView(const Level& level, std::size_t number)
      : start_(level.branches[number].start),
        shared_(level.branches[number].shared.data(), level.branches[number].shared_size),
        key_bytes_(level.key_bytes),
        lowest_(lowest_code(key_bytes_, number)) {}

  [[gnu::always_inline]] Word code_of(ConstBytes key) const {
    key = key.subspan(start_);
    const std::size_t agreed =
        shared_prefix(key.data(), shared_.data(), std::min(key.size(), shared_.size()));
    if (agreed < shared_.size()) [[unlikely]] {
      const bool is_below = agreed == key.size() || key[agreed] < shared_[agreed];
      return is_below ? lowest_ : lowest_ + (lowest_code(key_bytes_, 1) - 1);
    }
    key = key.subspan(shared_.size());
    const Word bytes = load_ordered(key.data(), key.size()) >> (64 - 8 * key_bytes_);
    return lowest_ | bytes << length_bits | (std::min<std::size_t>(key.size(), key_bytes_ + 1) + 1);
  }

 private:
  std::size_t start_;
  ConstBytes shared_;
  unsigned key_bytes_;
  Word lowest_;
};

std::vector<StringPartitioner::Keys> StringPartitioner::divide_last_level(const std::vector<Keys>& samples,
                                                                          std::size_t per_bucket) {
  Level& level = levels_.back();
  std::vector<Word> codes;
  std::vector<Word> branch_starts;
  for (std::size_t branch = 0; branch < samples.size(); ++branch) {
    if (branch > 0) branch_starts.push_back(lowest_code(level.key_bytes, branch));
    for (const ConstBytes key : samples[branch]) codes.push_back(BranchView(level, branch).code_of(key));
  }
  const Classifier& classifier = level.classifier.emplace(
      Classifier::fit(codes, std::max<std::size_t>(codes.size() / per_bucket, 1), branch_starts));
  level.targets.resize(classifier.buckets());

  Level next{later_key_bytes};
  std::vector<Keys> next_samples;
  std::vector<Keys> members(classifier.buckets());
  for (std::size_t number = 0; number < samples.size(); ++number) {
    Branch& branch = level.branches[number];
    branch.first_class = number == 0 ? 0 : classifier.classify(branch_starts[number - 1]);
    std::size_t last_class = branch.first_class;
    for (const ConstBytes key : samples[number]) {
      const Word code = BranchView(level, number).code_of(key);
      const std::size_t found = classifier.classify(code);
      const bool goes_on = (code & length_mask) == level.key_bytes + 2;
      if (goes_on && classifier.holds_one_word(found)) members[found].push_back(key);
      last_class = std::max(last_class, found);
    }
    for (std::size_t i = branch.first_class; i <= last_class && levels_.size() < most_levels; ++i) {
      if (!needs_dividing(members[i].size(), per_bucket) || next.branches.size() == most_branches) continue;
      level.targets[i] = is_branch | static_cast<std::uint32_t>(next.branches.size());
      next.branches.push_back(branch_for(members[i], branch.start + branch.shared_size + level.key_bytes));
      next_samples.push_back(std::move(members[i]));
    }
  }
  if (!next_samples.empty()) levels_.push_back(std::move(next));
  return next_samples;
}

void StringPartitioner::number_buckets(std::size_t depth, std::size_t branch) {
  Level& level = levels_[depth];
  const Classifier& classifier = level.classifier.value();
  const std::size_t first = level.branches[branch].first_class;
  const std::size_t end =
      branch + 1 < level.branches.size() ? level.branches[branch + 1].first_class : level.targets.size();
  for (std::size_t step = 0; step < end - first; ++step) {
    const std::size_t i = layout_.descending ? end - 1 - step : first + step;
    if ((level.targets[i] & is_branch) != 0) {
      number_buckets(depth + 1, level.targets[i] & ~is_branch);
      continue;
    }
    const Word length = classifier.lowest_word(i) & length_mask;
    level.targets[i] =
        add_bucket(classifier.holds_one_word(i) && length > 0 && length <= level.key_bytes + 1);
  }
}

void StringPartitioner::classify(const Records& batch, std::uint32_t* buckets) const {
  const StringLayout layout = layout_;
  const Records records = batch;
  std::array<Word, word_batch> codes;
  std::array<std::uint32_t, word_batch> classes;
  std::array<std::uint32_t, word_batch> undecided;
  std::size_t count = records.count();
  for (auto level = levels_.begin(); count > 0; ++level) {
    const bool is_first = level == levels_.begin();
    if (is_first) {
      const BranchView root(*level, 0);
      for (std::size_t i = 0; i < count; ++i)
        codes[i] = root.code_of(records[i].first(layout.compared_size(records[i])));
    }
    for (std::size_t i = 0; !is_first && i < count; ++i) {
      const ConstBytes record = records[undecided[i]];
      codes[i] = BranchView(*level, buckets[undecided[i]] & ~is_branch)
                     .code_of(record.first(layout.compared_size(record)));
    }
    level->classifier.value().classify(codes.data(), count, classes.data());
    const std::uint32_t* const targets = level->targets.data();
    if (levels_.size() == 1) {
      for (std::size_t i = 0; i < count; ++i) buckets[i] = targets[classes[i]];
      return;
    }
    std::size_t left = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t number = is_first ? i : undecided[i];
      const std::uint32_t target = targets[classes[i]];
      buckets[number] = target;
      undecided[left] = number;
      left += target / is_branch;
    }
    count = left;
  }
}

}  // namespace vastsort
