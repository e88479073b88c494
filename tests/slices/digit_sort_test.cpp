#include "cpu/digit_sort.hpp"

#include <random>

#include "support/instruction_sets.hpp"

namespace {

/// Each shape leaves other work after the passes: none, short insertions, crowds, or too many ties to try.
template <class Word>
void check_digit_sort(unsigned seed) {
  CAPTURE(seed, sizeof(Word));
  std::mt19937_64 random(seed);
  const auto lowest = static_cast<Word>(random());
  const unsigned dropped_bits = random() % 64;
  std::uint64_t fields = 0;  // With gaps between them, as several ids in one word have.
  for (int field = 0; field < 3; ++field)
    fields |= random() >> (52 + random() % 12) << random() % (8 * sizeof(Word));
  const auto draw = [&]() -> Word {
    switch (seed % 9) {
      case 0:
        return random();
      case 1:
        return lowest + (random() >> dropped_bits);
      case 2:
        return random() % 40 == 0 ? lowest + (random() >> (random() % 30 + 34)) : random();
      case 3:
        return random() % 40 == 0 ? random() % 500 - 250 : random();  // Crowds at both ends.
      case 4:
        return random() >> random() % 64;
      case 5:
        return lowest + (random() % 300 << dropped_bits);  // Few enough to be counted.
      case 6:
        return lowest + random() % 50 * (random() % 3000 == 0 ? 1 : 64);  // The first few mislead.
      case 7:
        return lowest ^ (random() & fields);
      default:
        return random() % 3 * lowest;
    }
  };
  std::vector<Word> words(random() % (seed % 7 == 0 ? 300 : 6000));
  std::ranges::generate(words, draw);
  std::vector<Word> expected = words;
  std::ranges::sort(expected);
  std::vector<Word> spare(words.size());
  vastsort::DigitSort()(std::span(words), std::as_writable_bytes(std::span(spare)));
  REQUIRE((words == expected));
}

}  // namespace

TEST_CASE("words are sorted by digits, or else by vectors, under every instruction set") {
  for_each_instruction_set([] {
    for (unsigned seed = 0; seed < 270; ++seed) {
      check_digit_sort<std::uint32_t>(seed);
      check_digit_sort<std::uint64_t>(seed);
    }
  });
}
