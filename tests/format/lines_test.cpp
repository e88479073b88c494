#include "format/lines/lines.hpp"

#include <algorithm>

#include "support/error_text.hpp"
#include "support/peek_at.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;
using namespace std::string_literals;

namespace {

using Lines = std::vector<std::string>;

std::unique_ptr<TextFormat> opened(const Options& options, const std::string& text = "") {
  return open_lines(options, peek_at(text), "'first'");
}

/// By the keys alone, with ties in the order given.
Lines sorted_by_keys(Options options, Lines lines) {
  options.stable = true;
  const auto format = opened(options);
  const auto keyer = format->make_keyer();
  std::ranges::stable_sort(lines, {}, [&](const std::string& line) {
    const std::string padded = line + '\n' + std::string(slack_bytes, '1');
    ByteBuilder key;
    keyer->append_key({padded.data(), line.size() + 1}, key);
    return std::string(key.text());
  });
  return lines;
}

void check_rising(const Options& options, const Lines& lines) {
  CHECK(sorted_by_keys(options, {lines.rbegin(), lines.rend()}) == lines);
}

void check_tied(const Options& options, const Lines& lines) {
  CHECK(sorted_by_keys(options, lines) == lines);
  CHECK(sorted_by_keys(options, {lines.rbegin(), lines.rend()}) == Lines(lines.rbegin(), lines.rend()));
}

}  // namespace

TEST_CASE("GNU keys are told from other keys") {
  for (const char* key : {"1", "2,2n", "1.3b", "2.1br,3.0V", "0", "99999999999999999999999"})
    CHECK(is_gnu_key(key));
  for (const char* key : {"", "0:u64", "price", "1st", "n", "1,", "1.", "1,2,3", "-1"})
    CHECK_FALSE(is_gnu_key(key));
}

TEST_CASE("options that lines cannot take") {
  const auto refused = [](const std::string& words, const Options& options) {
    check_error(words, [&] { check_line_options(options); });
  };
  refused("field 0", {.keys = {"1,0"}});
  refused("character 0", {.keys = {"1.0"}});
  refused("not a key for lines", {.keys = {"1x"}});
  refused("-n and -d are incompatible", {.keys = {"1n,1d"}});
  refused("incompatible", {.keys = {"2"}, .ordering = "gM"});
  refused("only have the letters", {.ordering = "r"});
  refused("not installed", {.locale = "nowhere"});
  refused("only applies to CSV", {.no_header = true});
  CHECK_NOTHROW(check_line_options({.keys = {"2r"}, .ordering = "gM"}));
}

TEST_CASE("the orderings") {
  check_rising({.ordering = "n"},
               {"-10", " -9.5", "x", ".5", "1e9", "12345678", "1234567890123456", "1234567890123457"});
  check_tied({.ordering = "n"}, {"", "-", "-0", "+5", "0.000"});
  check_rising({.ordering = "h"}, {"-1M", "-9K", "0G", "9999", "1k", "2.K", "1M", "1Y", "1R", "1Q"});
  check_rising({.ordering = "g"}, {"x", "-nan", "nan", "-inf", "-1e400", "-1", "0", "1e-4940", "+1",
                                   "1.000000000000000001", "0x10", "1e28", "inf"});
  check_tied({.ordering = "g"}, {"0.1", "1e-1", "\v.1", "0.1000000000000000000000000001"});
  check_rising({.ordering = "M"}, {"ja", " January", "feb", "DEC"});
  check_tied({.ordering = "df"}, {"a-b", "AB",
                                  "\xE9"
                                  "ab"});
  check_tied({.ordering = "i"}, {"a\tb", "ab\x7F"});
}

TEST_CASE("fields and characters") {
  check_rising({.keys = {"2,2"}}, {"z", "y  b", "x a", std::string(70, 'w') + " b"});
  check_rising({.keys = {"2b,2"}}, {"z", "x a", "y  b"});
  check_rising({.keys = {"1.3,1.4"}, .field_separator = ':'}, {"z", "y:a", "x:b"});
  check_rising({.keys = {"3,3nr", "1"}, .field_separator = ':'}, {"b::10", "a::9", "b::9", "a"});
  check_rising({.keys = {"2", "1b"}, .reverse = true, .ordering = "n"}, {"a 10", "10 9", "9 9"});
  check_tied({.keys = {"3,2", "99999999999999999999"}}, {"a b c", "d e f"});
}

TEST_CASE("the last resort is left to the rows") {
  const RowOrder plain = opened({.keys = {"1r"}, .unique = true})->order();
  CHECK((!plain.has_keys && plain.then_by_row && plain.descending));
  const RowOrder keyed = opened({.reverse = true, .count = true, .ordering = "n"})->order();
  CHECK((keyed.has_keys && keyed.then_by_row && keyed.descending));
  CHECK_FALSE(opened({.unique = true, .ordering = "n"})->order().then_by_row);
}

TEST_CASE("a random order follows its source, and keeps equal keys together") {
  const ScratchFiles scratch;
  Lines lines;
  for (int i = 0; i < 100; ++i) lines.push_back(std::to_string(i % 50));
  const Options seeded{.ordering = "R", .random_source = scratch.file("seed", std::string(16, 'a'))};
  const Lines shuffled = sorted_by_keys(seeded, lines);
  for (std::size_t i = 0; i < shuffled.size(); i += 2) CHECK(shuffled[i] == shuffled[i + 1]);
  CHECK(sorted_by_keys(seeded, lines) == shuffled);
  CHECK(sorted_by_keys({.ordering = "R"}, lines) != sorted_by_keys({.ordering = "R"}, lines));
  check_error("fewer than 16",
              [&] { opened({.ordering = "R", .random_source = scratch.file("short", "a")}); });
  check_error("No such file", [&] { opened({.ordering = "R", .random_source = scratch.path("none")}); });
}

TEST_CASE("headers") {
  const auto format = opened({.header_lines = 1, .comment = "##"}, "name\n##a\n#b\n##c\n");
  CHECK(format->output_header() == "name\n##a\n");
  CHECK(format->header_size(peek_at("name\n##a"), "'open'") == 8);
  CHECK(format->header_size(peek_at(""), "'empty'") == 0);
  check_error("'other' differs from that of 'first'",
              [&] { format->header_size(peek_at("x\n"), "'other'"); });
  CHECK(opened({.first_header = true, .header_lines = 1}, "a\n")->header_size(peek_at("bb\nc\n"), "") == 3);
  CHECK(opened({.zero_terminated = true, .header_lines = 9}, "a\nb")->output_header() == "a\nb\0"s);
  for (std::size_t size = 65'530; size < 65'545; ++size) {
    const std::string header = std::string(size, '#') + "\n##\n";
    CHECK(opened({.comment = "##"}, header + "#\n")->output_header().size() == header.size());
  }
  check_error("more than 8.0 MiB", [] { opened({.header_lines = 1}, std::string(9 << 20, 'a')); });
}

TEST_CASE("counts are those of uniq -c") {
  ByteBuilder text;
  opened({})->append_counted("a\n", 12, text);
  opened({})->append_counted("\n", 123456789, text);
  CHECK(text.text() == "     12 a\n123456789 \n");
}
