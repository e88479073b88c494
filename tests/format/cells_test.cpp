#include <random>
#include <set>

#include "format/table_sort.hpp"

using namespace vastsort;

namespace {

std::string column_of(const Texts& cells) {
  std::string text = "k|x\n";
  for (const std::string& cell : cells) text += cell + "|x\n";
  return text;
}

void check_cells_rise(const std::string& key, const Texts& cells) {
  const std::string rising = column_of(cells);
  const std::string falling = column_of({cells.rbegin(), cells.rend()});
  CHECK(sorted_table({.keys = {key}}, falling) == rising);
  CHECK(sorted_table({.keys = {key + ":desc"}}, rising) == falling);
}

std::size_t count_distinct_cells(const std::string& key, const Texts& cells, const TableUse& use = {}) {
  const auto format = open_table({.keys = {key}}, column_of(cells), use);
  std::set<std::string> keys;
  for (const std::string& cell : cells) keys.insert(table_key(*format, cell + "\n"));
  return keys.size();
}

}  // namespace

TEST_CASE("untyped cells are numbers by value, then text") {
  check_cells_rise(
      "k", {"-1e400", "-10", "-.5", "0", "1e-30", "+2", "007", "1e3", "9007199254740992", "9007199254740993",
            "123456789012345678901234567890", "!", "12A", "1e", "A", "a", "\xE9"});
  CHECK(count_distinct_cells("k", {"7", "007", "7.0", "+70e-1", "\"7\"", " 7 "}) == 1);
  CHECK(count_distinct_cells("k", {"7", "007", "7.0", "\"7\"", " 7 ", "NA", ""},
                             {.spelling_matters = true}) == 5);
  CHECK(count_distinct_cells("k:num", {"7", "007", "7.0"}, {.spelling_matters = true}) == 1);
}

TEST_CASE("cells without a value are last in both directions") {
  for (const char* key : {"k", "k:num", "k:num-comma", "k:date", "k:nocase", "k:version"}) {
    const std::string given = column_of({"", "2024", "n/a", "NaN", "2023", "Null", "\\N", "NA"});
    CHECK(sorted_table({.keys = {key}}, given) ==
          column_of({"2023", "2024", "", "n/a", "NaN", "Null", "\\N", "NA"}));
    CHECK(sorted_table({.keys = {key}, .reverse = true}, given) ==
          column_of({"2024", "2023", "", "n/a", "NaN", "Null", "\\N", "NA"}));
  }
  CHECK(sorted_table({.keys = {"k:text"}}, column_of({"", "Z", "NA"})) == column_of({"NA", "Z", ""}));
}

TEST_CASE("typed cells") {
  check_cells_rise("k:text", {"10", "9", "B", "a"});
  check_cells_rise("k:nocase", {"a", "B", "c"});
  check_cells_rise("k:version", {"v1.9~rc", "v1.9", "v1.10"});
  check_cells_rise("k:num", {"(1,000)", "-$12.5", "$-3", "2-", ".5", "Rs.7", "12 kg", "45%", "1 234",
                             "1'235.5", "12,34,567", "USD 2,000,000", "1e9"});
  check_cells_rise("k:num-comma", {"\u22123,5", "9,5", "10,25 \xE2\x82\xAC", "12,-", "1.234", "1.234,5"});
  check_cells_rise(
      "k:date", {"0001-01-01", "1969-12-31T23:59:59", "2024", "2024-W01-2", "2024-003", "20240104", "2024-02",
                 "2024-03-01T01:00:00+02:00", "2024-02-29 23:30Z", "2024-02-29T23:30:00.01",
                 "20240229T233000,1", "2024-02-29T18:45-05", "2024-03-01", "9999-12-31T24:00"});
  check_cells_rise("k:date=%d.%m.%Y %H:%M %z",
                   {"31.12.2023 23:00 +0100", "31.12.2023 22:30 +0000", "2024-01-01"});
  for (const char* cell : {"12,5", "1,23", "1.2.3", "none", "3 to 5", "."})
    check_table_refused("is not a number with a decimal point", {.keys = {"k:num"}}, column_of({cell}));
  check_table_refused("decimal comma", {.keys = {"k:num-comma"}}, column_of({"1.5"}));
  for (const char* cell :
       {"2023-02-29", "2024-13-01", "2024-01-01T25:00", "2024-01-01 10:00 CET", "2023-366", "1/2/2024"})
    check_table_refused("is not an ISO 8601 date", {.keys = {"k:date"}}, column_of({cell}));
  check_table_refused("in the format", {.keys = {"k:date=%d/%m/%Y"}}, column_of({"31/02/2024"}));
}

TEST_CASE("the first rows settle how an untyped column is read") {
  check_cells_rise("k", {"9,5", "10", "10,25", "1.000,5", "unknown"});
  check_cells_rise("k", {"999.5", "1,234.50"});
  check_cells_rise("k", {"-$3", "$9", "$12"});
  check_cells_rise("k", {"9ms", "10ms"});
  check_cells_rise("k", {"31/12/2023", "02/01/2024 9:00 AM", "02/01/2024 1:00 PM"});
  check_cells_rise("k", {"12/31/23", "1/2/24"});
  check_cells_rise("k", {"31 Jan 2024", "1 February 2024"});
  check_cells_rise("k", {"2024-9-30", "2024-10-01"});
  check_cells_rise("k", {"2024-03-01T01:00:00+02:00", "2024-02-29T23:30:00Z"});
  check_cells_rise("k", {"2024-03-01T01:00", "2024-03-01 02:00"});

  check_cells_rise("k", {"1.10.12", "1.2.10", "1.2.3"});
  check_cells_rise("k", {"10 Main Street", "9 High Street"});
  check_cells_rise("k", {"10.txt", "9.txt"});
  check_cells_rise("k", {"$5", "Anna", "Bob"});

  check_table_refused("-k 'k:num' or -k 'k:num-comma'", {.keys = {"k"}}, column_of({"999", "1,234"}));
  check_table_refused("'3 GB' among numbers", {.keys = {"k"}}, column_of({"20 MB", "3 GB"}));
  check_table_refused("fullwidth", {.keys = {"k"}}, column_of({"\uFF11\uFF10", "9", "20"}));
  check_table_refused("among numbers", {.keys = {"k"}}, column_of({"1,5", "2.5"}));
  check_table_refused("k:date=%m/%d/%Y", {.keys = {"k"}}, column_of({"01/02/2024", "02/01/2024"}));
  check_table_refused("'01/31/2024' among dates", {.keys = {"k"}}, column_of({"31/01/2024", "01/31/2024"}));
}

TEST_CASE("a later cell that the settled reading would misplace is an error") {
  for (const auto& [first, later] :
       {std::pair{"1", "1,234"}, {"1,5", "1.5"}, {"$1", "2 EUR"}, {"31/01/2024", "01/31/2024"}}) {
    const auto format = open_table({.keys = {"k"}}, column_of({first}));
    check_error("is not spelled as in the first rows", [&, later = later] { table_key(*format, later); });
    CHECK(table_key(*format, first) < table_key(*format, "unknown"));
  }
}

TEST_CASE("ISO dates take four bytes, and keep their place among all other text") {
  const auto format = open_table({.keys = {"k"}}, column_of({"2024-01-31"}));
  CHECK(table_key(*format, "1996-03-13\n").size() == 4);
  std::mt19937 random(1);
  std::set<std::string> texts;
  while (texts.size() < 5000) {
    std::string text = Texts{"2999-19-39T1", "1000-00-00T1", "2024-01-31T1"}[random() % 3];
    for (unsigned changes = random() % 3; changes > 0; --changes)
      text[random() % text.size()] = "\1*-/01239:z\xFF"[random() % 12];
    text.resize(random() % 2 == 0 ? 10 : 5 + random() % 8);
    if (text[4] == '-' || text[4] == '*' || text[4] == ':') texts.insert(text);
  }
  std::string previous = table_key(*format, "99999");
  for (const std::string& text : texts) {
    const std::string key = table_key(*format, text);
    if (key <= previous || key.starts_with(previous)) FAIL(text);
    previous = key;
  }
}

TEST_CASE("a second table is read like the first") {
  const auto first = open_table({.keys = {"k"}}, column_of({"1,5"}));
  const auto second = open_table({.keys = {"k"}}, "x;k\na;1,234\n", {.like = first.get()});
  CHECK(table_key(*second, "a;1,234\n") == table_key(*first, "1,234|x\n"));
  CHECK(table_key(*second, "a;1,234\n") < table_key(*first, "1,5|x\n"));
}

TEST_CASE("options that tables cannot take") {
  const auto refused = [](const std::string& words, const Options& options) {
    check_error(words, [&] { check_table_options(options); });
  };
  refused("-n only applies to lines", {.ordering = "n"});
  refused("-z", {.zero_terminated = true});
  refused("--locale", {.locale = "C"});
  refused("--header-lines", {.header_lines = 1});
  refused("--comment", {.comment = "#"});
  refused("cannot separate", {.field_separator = '"'});
  refused("has no name", {.keys = {":num"}});
  refused("strptime", {.keys = {"k:date="}});
}
