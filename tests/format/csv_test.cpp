#include <random>

#include "format/table_sort.hpp"
#include "format/tables/csv_cells.hpp"
#include "support/csv_by_bytes.hpp"

using namespace vastsort;

TEST_CASE("CSV rows and cells are those of reading byte by byte") {
  const auto format = open_table({.keys = {"a"}}, "a,b\n");
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const std::string bytes =
        Texts{"\",\n x", "\"\"\",,\nxxxxxxxxxxxx", "\",,,,,,,,,,,,,,,,", "\",         "}[round % 4];
    std::string text(random() % 600, ' ');
    for (char& byte : text) byte = bytes[random() % bytes.size()];
    text += '\n';
    const CsvByBytes expected(text, ',');
    const std::string padded = text + std::string(slack_bytes, "\"\n,"[round % 3]);

    std::vector<std::uint32_t> ends(1 + random() % 200);
    const std::size_t room = ends.size();
    ends.resize(format->find_rows({padded.data(), text.size()}, ends));
    if (ends.size() != std::min(room, expected.ends.size()) ||
        !std::equal(ends.begin(), ends.end(), expected.ends.begin()))
      FAIL(text);

    CsvCells cells(',');
    for (std::size_t row = 0, start = 0; row < ends.size(); start = ends[row++]) {
      cells.split({&padded[start], ends[row] - start});
      Texts found;
      for (std::size_t cell = 0; cell < cells.size(); ++cell)
        found.emplace_back(cells.unquoted(cells.written(cell)));
      if (found != expected.rows[row]) FAIL(text);
    }
  }
}

TEST_CASE("the CSV header is found as people save it") {
  const Options by_price{.keys = {"price"}};
  for (const std::string top :
       {"", "\xEF\xBB\xBF", "sep=;\n", "Sales, 2024\n\n# of \"May\n", "Price\n", "Price;\n\n"}) {
    CHECK(sorted_table(by_price, top + "\"Id\"; Price \n1;10\n2;9") == top + "\"Id\"; Price \n2;9\n1;10\n");
  }
  CHECK(sorted_table(by_price, "price\tx\r\n2\t\"\n\"\r\n\r\n1") == "price\tx\r\n1\r\n2\t\"\n\"\r\n\r\n");
  CHECK(sorted_table(by_price, "\"a\nb\"|price\ra|2\rb|1") == "\"a\nb\"|price\rb|1\ra|2\r");
  CHECK(sorted_table(by_price, "price\n9,7\n9,5\n") == "price\n9,5\n9,7\n");
  CHECK(sorted_table(by_price, "Price,price\n1,2\n2,1\n") == "Price,price\n2,1\n1,2\n");
  CHECK(sorted_table(by_price, "x,price\na\r,2\nb\r,1\n") == "x,price\nb\r,1\na\r,2\n");
  CHECK(sorted_table(by_price, "price") == "price\n");
  CHECK(sorted_table(by_price, "").empty());
  CHECK(sorted_table({.keys = {"a:b:desc"}, .field_separator = ' '}, "x a:b\n1 1\n1 2\n") ==
        "x a:b\n1 2\n1 1\n");
}

TEST_CASE("CSV without keys or without a header") {
  CHECK(sorted_table({}, "a;b\n2;1\n1;10\n1;9;y\n1;9;x\n") == "a;b\n1;9;x\n1;9;y\n1;10\n2;1\n");
  CHECK(sorted_table({.reverse = true}, "a\n1\n\n2\n") == "a\n2\n1\n\n");
  CHECK(sorted_table({.keys = {"c1"}, .no_header = true}, "a;10,5\nb;9,5\n") == "b;9,5\na;10,5\n");
  const std::string long_row = "2," + std::string(70000, 'x') + "\n";
  CHECK(sorted_table({.keys = {"c1"}, .no_header = true}, long_row + "1,a\n") == "1,a\n" + long_row);
  const auto ambiguous = open_table({}, "a;b\n1,234;x\n");
  CHECK(ambiguous->output_header() == "a;b\n");
  check_error("a:num-comma", [&] { ambiguous->make_keyer(); });
  check_table_refused("may be a title", {}, "Sales\na,b\n1,2\n");
  check_table_refused("its columns are 'c0', 'c1'", {.keys = {"c2"}, .no_header = true}, "a,b\n");
}

TEST_CASE("CSV that is refused") {
  check_table_refused("no column named 'cost'; its columns are 'id', 'price'", {.keys = {"cost"}},
                      "Title\nid;price\n1;2\n");
  check_table_refused("the types are", {.keys = {"id:int"}}, "id,price\n");
  check_table_refused("several columns named 'id'", {.keys = {"id"}}, "ID,Id\n");
  check_table_refused("line 2: a quote opens", {.keys = {"id"}}, "\nid,\"x\n1,2\n");
  check_table_refused("lone CR", {.keys = {"a"}}, "a,b\n2,x\r1,y\n");
  check_table_refused("lone CR", {.keys = {"a"}}, "a,b\r2,x\n1,y\r");
  check_table_refused("2 names, but its rows have 3 cells", {.keys = {"a"}}, "a\tb\nr1\t2\tx\nr2\t1\ty\n");
  check_table_refused("no header row within", {.keys = {"a"}}, "a," + std::string(70000, 'b') + "\n");
  check_table_refused("JSON array", {.keys = {"a"}}, "[\n{\"a\":1}]");
  try {
    open_table({.keys = {"a"}}, "a,b\n")->missing_end("\"1\n\n\",\"open\"\"\n");
    FAIL("an open quote passed");
  } catch (const RowError& error) {
    CHECK(error.lines_into_row == 2);
  }
}

TEST_CASE("further CSV inputs must have the same columns") {
  const auto size_of = [](const std::string& text, bool first_header = false) {
    const auto format = open_table({.keys = {"a"}, .first_header = first_header}, "a,b\n");
    return format->header_size(peek_at(text), "'second'");
  };
  CHECK(size_of("Title\n\"A\",b\r\n1,2\n") == 13);
  CHECK(size_of("") == 0);
  CHECK(size_of("a,c\n", true) == 4);
  check_error("the columns of 'second' are 'a', 'c'", [&] { size_of("a,c\n"); });
  check_error("the columns of 'second'", [&] { size_of("b,a\n", true); });
  check_error("has ';' between", [&] { size_of("a;b\n"); });
  check_error("lone CR", [&] { size_of("a,b\r1,2\r"); });
}

TEST_CASE("CSV gets a column of counts") {
  const auto format = open_table({.keys = {"a"}, .count = true}, "Title\r\na;b;c\r\n");
  CHECK(format->output_header() == "Title\r\na;b;c;count\r\n");
  CHECK(counted_row(*format, "1;2;3\r\n") == "1;2;3;12\r\n");
  CHECK(counted_row(*format, "\"1;\"\n") == "\"1;\";;;12\n");
  CHECK(counted_row(*open_table({.keys = {"a"}}, "a\nx\n"), "x\n") == "x,12\n");
  CHECK(counted_row(*open_table({.keys = {"a"}}, "a\n1,5\n"), "1,5\n") == "1,5;12\n");
}
