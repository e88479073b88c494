#include "cpu/vector_merge.hpp"

#include <algorithm>
#include <random>

#include "support/instruction_sets.hpp"

namespace {

template <class Word>
void check_merge_of_words(unsigned seed) {
  CAPTURE(seed, sizeof(Word));
  std::mt19937_64 random(seed);
  const std::size_t longest_run = seed % 2 == 0 ? 40 : 1000;
  const auto draw = [&](std::size_t run) -> Word {
    switch (seed % 7) {
      case 0:
        return random();
      case 1:
        return random() % 4 - 2;  // The highest word must not pass for padding.
      case 2:
        return std::numeric_limits<Word>::max() - random() % 1000;
      case 3:
        // The widest range that doubles can stand for, and one a little wider.
        return random() % 2 == 0 ? random() % 2 : static_cast<Word>(0x7FE0000000000000 - 1 + random() % 2);
      default:
        return run % 3 * 1000 + random() % 1000;  // Runs that do not overlap end at different times.
    }
  };

  std::vector<std::size_t> ends(1 + random() % 20);
  std::vector<Word> second;
  for (std::size_t run = 0; run < ends.size(); ++run) {
    std::vector<Word> words(1 + random() % longest_run);
    for (Word& word : words) word = draw(run);
    std::ranges::sort(words);
    second.insert(second.end(), words.begin(), words.end());
    ends[run] = second.size();
  }
  second.shrink_to_fit();
  std::vector<Word> expected = second;
  std::ranges::sort(expected);

  const std::vector<Word> elsewhere = second;
  const Word* words = seed % 5 < 2 ? elsewhere.data() : second.data();
  std::vector<std::span<const Word>> runs;
  for (std::size_t run = 0; run < ends.size(); ++run) {
    runs.emplace_back(words + (run == 0 ? 0 : ends[run - 1]), words + ends[run]);
  }
  std::vector<Word> first(second.size());
  const Word* merged = vastsort::merge_words(runs, first.data(), second.data());
  REQUIRE(std::equal(expected.begin(), expected.end(), merged));
}

}  // namespace

TEST_CASE("runs of words are merged under every instruction set") {
  for_each_instruction_set([] {
    for (unsigned seed = 0; seed < 150; ++seed) {
      check_merge_of_words<std::uint32_t>(seed);
      check_merge_of_words<std::uint64_t>(seed);
    }
  });
}
