#include "format/key_codes.hpp"

#include <random>

#include "format/line_ends.hpp"
#include "support/catch.hpp"

using namespace vastsort;
using namespace std::string_literals;

namespace {

using Ranks = std::vector<std::vector<std::string>>;

/// Texts in one rank must have the same code, which is below the next rank's and not the start of it.
template <class Append>
void check_ranks(const Append& append, const Ranks& ranks) {
  const auto code_of = [&](const std::string& text, char slack) {
    ByteBuilder code;
    append(std::string_view(text + std::string(slack_bytes, slack)).substr(0, text.size()), code);
    return std::string(code.text());
  };
  std::string previous;
  for (const auto& rank : ranks) {
    const std::string code = code_of(rank[0], '\0');
    CAPTURE(rank[0]);
    CHECK(previous < code);
    CHECK((previous.empty() || !code.starts_with(previous)));
    for (const std::string& text : rank) CHECK(code_of(text, '7') == code);
    previous = code;
  }
}

void append_written_decimal(std::string_view text, ByteBuilder& to) {
  Decimal number{.negative = text.starts_with('-')};
  text.remove_prefix(number.negative ? 1 : 0);
  if (const std::size_t e = text.find('e'); e != std::string_view::npos) {
    number.exponent = std::stoll(std::string(text.substr(e + 1)));
    text = text.substr(0, e);
  }
  number.whole = text.substr(0, text.find('.'));
  number.fraction = text.substr(std::min(number.whole.size() + 1, text.size()));
  append_decimal_code(number, to);
  const auto lead = static_cast<unsigned char>(to.text()[0]);
  CHECK((lead >= lowest_decimal_lead && lead <= highest_decimal_lead));
}

}  // namespace

TEST_CASE("text codes rise with the bytes") {
  check_ranks(append_text_code,
              {{""}, {"\0"s}, {"\0\0"s}, {"\1"}, {"\2"}, {"12345678"}, {"12345678\0"s}, {"\xFF"}});
  check_ranks(append_folded_code, {{"@"}, {"a", "A"}, {"z\1z", "Z\1Z"}, {"`"}, {"{"}, {"\xC1"}, {"\xE1"}});
}

TEST_CASE("version codes") {
  check_ranks(append_version_code, {{""},
                                    {"."},
                                    {".."},
                                    {".a"},
                                    {".a1"},
                                    {"~"},
                                    {"0", "00"},
                                    {"1~rc"},
                                    {"1", "01"},
                                    {"1.tar"},
                                    {"1a"},
                                    {"1.9"},
                                    {"1.10"},
                                    {"255"},
                                    {"256"},
                                    {std::string(19, '9')},
                                    {"1" + std::string(19, '0')},
                                    {"a", "a0"},
                                    {"a0.x"},
                                    {"a.x"},
                                    {"a-"}});
}

TEST_CASE("decimal codes rise with the exact value") {
  Ranks positive{{"1e-9223372036854775808"},
                 {"9e-18"},
                 {"1e-17"},
                 {"1e-16"},
                 {".05", "5e-2", "500e-4"},
                 {".1"},
                 {".101"},
                 {".11"},
                 {"1", "01.00", ".1e1"},
                 {"1.0001"},
                 {"1.5", "15e-1"},
                 {"2"},
                 {"255"},
                 {"255.5"},
                 {"256"},
                 {"1e3", "1000"},
                 {"1234.5", "1.2345e3"},
                 {std::string(19, '9')},
                 {std::string(19, '9') + ".5"},
                 {"1e19", "10000000000000000000"},
                 {"18446744073709551616"},
                 {"18446744073709551617"},
                 {"9e47"},
                 {"1e48"},
                 {"1e49"},
                 {"1e9223372036854775807"}};
  Ranks ranks(positive.rbegin(), positive.rend());
  for (auto& rank : ranks) {
    for (std::string& text : rank) text.insert(0, "-");
  }
  ranks.push_back({"0", "", "-0", "0.00e9"});
  ranks.insert(ranks.end(), positive.begin(), positive.end());
  check_ranks(append_written_decimal, ranks);
}

TEST_CASE("line ends are found at any density, and only within the text") {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string memory(random() % 400, 'x');
    const unsigned spacing = 1 + random() % 40;
    std::vector<std::uint32_t> expected;
    for (std::uint32_t at = 0; at < memory.size(); ++at) {
      if (random() % spacing == 0) memory[expected.emplace_back(at + 1) - 1] = '\n';
    }
    memory.append(slack_bytes, '\n');
    const std::string_view text(memory.data(), memory.size() - slack_bytes);
    CHECK(count_line_ends(text, '\n') == expected.size());
    std::vector<std::uint32_t> ends(random() % 200);
    expected.resize(std::min(expected.size(), ends.size()));
    ends.resize(find_line_ends(text, '\n', ends));
    CHECK(ends == expected);
  }
}
