// Writes lines that resemble real dumps, on all cores. The bytes depend only on the kind, the size and the
// seed.
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <vector>

#include "support.hpp"

namespace {

using Vocabulary = std::vector<std::string>;

class Writer {
 public:
  Writer(const Vocabulary& words, std::seed_seq&& seeds) : words_(words), random_(seeds) {}

  std::uint64_t below(std::uint64_t end) { return random_() % end; }
  std::uint64_t between(std::uint64_t first, std::uint64_t last) { return first + below(last - first + 1); }

  /// The k-th is drawn about 1/k as often as the first, as words of a language are.
  std::size_t rank_among(std::size_t count) {
    const double share = std::uniform_real_distribution()(random_);
    return std::min(static_cast<std::size_t>(std::pow(count + 1.0, share)) - 1, count - 1);
  }

  const std::string& word() { return words_[rank_among(words_.size())]; }
  const char* one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::string date() {
    return fmt::format("{}-{:02}-{:02}", between(1992, 1998), between(1, 12), between(1, 28));
  }

  std::string phrase(std::uint64_t words) {
    std::string text = word();
    while (--words > 0) text.append(" ").append(word());
    return text;
  }

  /// Braces fix the order in which the values are drawn, which a call's parentheses would not.
  template <class... Values>
  void line(const char* format, const std::tuple<Values...>& values) {
    std::apply(
        [&](const auto&... each) { fmt::format_to(std::back_inserter(text), fmt::runtime(format), each...); },
        values);
    text += '\n';
  }

  std::string text;

 private:
  const Vocabulary& words_;
  std::mt19937_64 random_;
};

Vocabulary make_vocabulary() {
  constexpr std::string_view by_frequency = "etaoinshrdlcumwfgypbvkjxqz";
  Vocabulary words(1 << 20);
  Writer writer(words, {});
  for (std::string& word : words) {
    word.resize(writer.between(3, 10));
    for (char& letter : word) letter = by_frequency[writer.rank_among(by_frequency.size())];
  }
  return words;
}

constexpr const char* orders_header =
    "order,part,supplier,line,quantity,price,discount,tax,returned,status,shipped,committed,received,"
    "instruction,mode,comment\n";

void write_order(Writer& w) {
  w.line("{},{},{},{},{},{}.{:02},0.0{},0.0{},{},{},{},{},{},{},{},\"{}, {}\"",
         std::tuple{w.below(6'000'000), w.below(200'000), w.below(10'000), w.between(1, 7), w.between(1, 50),
                    w.below(100'000), w.below(100), w.below(10), w.below(9), w.one_of({"A", "N", "R"}),
                    w.one_of({"F", "O"}), w.date(), w.date(), w.date(),
                    w.one_of({"NONE", "COLLECT COD", "DELIVER IN PERSON"}),
                    w.one_of({"AIR", "RAIL", "TRUCK"}), w.word(), w.phrase(w.between(1, 4))});
}

void write_interval(Writer& w) {
  const std::uint64_t start = w.below(250'000'000);
  w.line("chr{}\t{}\t{}\tread{}\t{}\t{}",
         std::tuple{w.between(1, 22), start, start + w.between(50, 450), w.below(100'000'000), w.below(61),
                    w.one_of({"+", "-"})});
}

void write_url(Writer& w) {
  w.line("https://www.{}.{}/{}/{}-{}?id={}", std::tuple{w.word(), w.one_of({"com", "com", "org", "net"}),
                                                        w.word(), w.word(), w.word(), w.below(1'000'000)});
}

void write_event(Writer& w) {
  w.line(R"({{"ts":{},"id":{},"user":{{"name":"{}"}},"text":"{}"}})",
         std::tuple{1'700'000'000'000 + w.below(86'400'000), w.below(1ULL << 44), w.word(),
                    w.phrase(w.between(6, 35))});
}

void write_measurement(Writer& w) {
  w.line("{}{}.{}e{} {}.{}{} {} {}-{}.{}.{}",
         std::tuple{w.one_of({"", "-"}), w.below(10), w.below(1'000'000), static_cast<int>(w.below(40)) - 20,
                    w.below(1000), w.below(10), w.one_of({"", "K", "M", "G"}),
                    w.one_of({"Jan", "Mar", "May", "Jul", "Sep", "Nov"}), w.word(), w.below(20), w.below(200),
                    w.below(30)});
}

const std::map<std::string, std::function<void(Writer&)>> kinds{
    {"urls", write_url},
    {"bed", write_interval},
    {"csv", write_order},
    {"jsonl", write_event},
    {"measurements", write_measurement},
    {"ints", [](Writer& w) { w.line("{}", std::tuple{w.below(1ULL << 40)}); }},
    {"words", [](Writer& w) { w.line("{}", std::tuple{w.word()}); }},
    {"long", [](Writer& w) { w.line("{}", std::tuple{w.phrase(w.between(700, 2000))}); }},
    {"prefix", [](Writer& w) {
       w.line("{:/>200}{}{}", std::tuple{"", w.word(), w.below(1'000'000)});
     }}};

}  // namespace

int main(int argc, char** argv) {
  using namespace bench;
  if (argc != 5 || !kinds.contains(argv[1])) fail("usage: make_text KIND BYTES SEED OUTPUT");
  const std::function<void(Writer&)>& write_line = kinds.at(argv[1]);
  const std::size_t size = std::stoull(argv[2]);
  const std::size_t seed = std::stoull(argv[3]);
  const Vocabulary words = make_vocabulary();
  const int file = create_file(argv[4], 0);
  if (argv[1] == std::string("csv")) append(file, orders_header, std::string_view(orders_header).size());
  constexpr std::size_t piece = 4 << 20;
#pragma omp parallel for ordered schedule(dynamic)
  for (std::size_t start = 0; start < size; start += piece) {
    Writer writer(words, {seed, start / piece});
    while (writer.text.size() < std::min(piece, size - start)) write_line(writer);
#pragma omp ordered
    append(file, writer.text.data(), writer.text.size());
  }
}
