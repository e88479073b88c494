#include "cpu/key_partitioner.hpp"

#include <array>

#include "record/atom_loops.hpp"

namespace vastsort {

KeyPartitioner::KeyPartitioner(const KeyOrder& order, std::span<const ConstBytes> sample,
                               std::size_t per_bucket)
    : order_(order), model_(sample[0].begin(), sample[0].end()) {
  add_node(sample, 0, per_bucket, 0);
}

std::uint32_t KeyPartitioner::add_node(std::span<const ConstBytes> sample, std::size_t first_word,
                                       std::size_t per_bucket, unsigned level) {
  std::vector<Word> shared;
  std::vector<Word> words(sample.size());
  std::size_t word = first_word;
  for (;; ++word) {
    std::ranges::transform(sample, words.begin(),
                           [&](ConstBytes record) { return order_.word(record.data(), word); });
    if (word + 1 == order_.words() || std::ranges::count(words, words[0]) < std::ssize(words)) break;
    shared.push_back(words[0]);
  }
  const Classifier classifier = Classifier::fit(words, std::max<std::size_t>(sample.size() / per_bucket, 1));
  const auto number = static_cast<std::uint32_t>(nodes_.size());
  nodes_.push_back({word, std::move(shared), classifier, static_cast<std::uint32_t>(buckets())});

  std::vector<std::vector<ConstBytes>> members(classifier.buckets());
  if (word + 1 < order_.words() && level < most_levels) {
    for (const ConstBytes record : sample) {
      const std::size_t bucket = classifier.classify(order_.word(record.data(), word));
      if (classifier.holds_one_word(bucket)) members[bucket].push_back(record);
    }
  }
  std::vector<std::uint32_t> targets;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const bool divide = needs_dividing(members[i].size(), per_bucket);
    targets.push_back(divide ? is_node | add_node(members[i], word + 1, per_bucket, level + 1)
                             : add_bucket(word + 1 == order_.words() && classifier.holds_one_word(i)));
  }
  nodes_[number].targets = std::move(targets);
  nodes_[number].last_bucket = add_bucket(false);
  return number;
}

int KeyPartitioner::compare_shared(const Node& node, const std::byte* record) const {
  std::size_t word = node.word - node.shared.size();
  for (const Word expected : node.shared) {
    const Word actual = order_.word(record, word++);
    if (actual != expected) return actual < expected ? -1 : 1;
  }
  return 0;
}

std::uint32_t KeyPartitioner::descend(const std::byte* record, std::uint32_t target) const {
  while ((target & is_node) != 0) {
    const Node& node = nodes_[target & ~is_node];
    if (const int side = compare_shared(node, record)) return side < 0 ? node.first_bucket : node.last_bucket;
    target = node.targets[node.classifier.classify(order_.word(record, node.word))];
  }
  return target;
}

void KeyPartitioner::classify(const Records& batch, std::uint32_t* buckets) const {
  const std::byte* records = batch.data();
  const std::size_t count = batch.count();
  std::array<Word, word_batch> words;
  const Node& root = nodes_[0];
  bool all_share = true;
  std::size_t same_until = root.word;
  for (std::size_t i = 0; i < count && same_until > 0; ++i) {
    same_until = order_.end_of_same_words(batch[i].data(), model_.data(), 0, same_until);
  }
  for (std::size_t word = same_until; word < root.word && all_share; ++word) {
    order_.extract(word, records, count, words.data());
    all_share = std::count(words.data(), words.data() + count, root.shared[word]) == std::ptrdiff_t(count);
  }
  if (all_share) {
    order_.extract(root.word, records, count, words.data());
    root.classifier.classify(words.data(), count, buckets);
    if (nodes_.size() == 1) return;
  }
  // Listing the records that go deeper first spares an unpredictable branch for each.
  std::array<std::uint32_t, word_batch> deeper;
  std::size_t listed = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    buckets[i] = all_share ? root.targets[buckets[i]] : is_node;
    deeper[listed] = i;
    listed += buckets[i] / is_node;
  }
  for (const std::uint32_t i : std::span(deeper).first(listed)) {
    buckets[i] = descend(records + i * order_.record_size(), buckets[i]);
  }
}

}  // namespace vastsort
