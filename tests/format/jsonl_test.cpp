#include "format/table_sort.hpp"

using namespace vastsort;

namespace {

std::string records_of(const Texts& values) {
  std::string text;
  for (const std::string& value : values) text += "{\"k\":" + value + "}\n";
  return text;
}

void check_values_rise(const std::string& key, const Texts& values) {
  const std::string falling = records_of({values.rbegin(), values.rend()});
  CHECK(sorted_table({.keys = {key}}, falling) == records_of(values));
  CHECK(sorted_table({.keys = {key}, .reverse = true}, records_of(values)) == falling);
}

}  // namespace

TEST_CASE("JSON values are booleans, then numbers, then strings") {
  check_values_rise(
      "k", {"false", "true", "-1e999", "-0.5", "0.1", "0.10000000000000000001", "18446744073709551616",
            "18446744073709551617", R"("\u0000")", R"("\n")", R"(" a")", R"("1")", R"("NA")", R"("\u00e9")",
            "\"\xC3\xAA\"", "\"\xE9\"", R"("\ud800")", R"("\ud83d\ude00")", "\"\xF0\x9F\x98\x81\""});
  check_values_rise("k", {"99", R"("10")", R"("9")"});
  check_values_rise("k", {R"("9")", R"("10")"});
  check_values_rise("k", {R"("31/12/2023")", R"("01/02/2024")"});
  check_values_rise("k:num-comma", {"1.25", R"("1,5")", "2"});
  check_values_rise("k:text", {"10", R"("8")", "9", "true"});
  check_values_rise("k:date=%s", {"999", "1700000000"});
  CHECK(sorted_table({.keys = {"k:desc"}}, "{}\r\n\r\n{\"k\":null}\r\n7\r\n{\"k\":\"\"}\r\n{\"k\":1}") ==
        "{\"k\":1}\r\n{}\r\n\r\n{\"k\":null}\r\n7\r\n{\"k\":\"\"}\r\n");
}

TEST_CASE("JSON values that are equal") {
  const auto format = open_table({.keys = {"k"}}, records_of({"1"}), {.spelling_matters = true});
  const auto key = [&](const std::string& value) { return table_key(*format, records_of({value})); };
  CHECK(key("1") == key("10e-1 "));
  CHECK(key(R"("\u00e9\/")") == key("\"\xC3\xA9/\""));
  CHECK(key("null") != key(R"("")"));
}

TEST_CASE("JSON paths") {
  const auto finds = [](const std::string& path, const std::string& row) {
    const auto format = open_table({.keys = {path}}, row);
    return table_key(*format, row) == table_key(*open_table({.keys = {"k"}}, "{}"), "{\"k\":7}");
  };
  CHECK(finds("user.id", R"({"id":1,"username":{"id":2},"user":{"x":{"id":3},"id":7}})"));
  CHECK(finds("user.id", R"({"user.id":7})"));
  CHECK(finds("tags[1]", R"({"tags":[[1,2],7,3]})"));
  CHECK(finds("a[0][1].b", R"({ "a" : [ [ {"b":1} , {"b" : 7 } ] ] })"));
  CHECK(finds("k", R"({"\"":1,"\u006b":7})"));
  CHECK(finds("k", R"({"k":1,"k":7,"":{"k":2}})"));
  CHECK(finds("user.id", R"({"User":{"ID":7}})"));
  CHECK(finds("id", R"({"ID":1,"id":7})"));
  CHECK_FALSE(finds("user.id", R"({"user":7})"));
  CHECK(sorted_table({.keys = {"k"}}, "\xEF\xBB\xBF" + records_of({"2", "1"})) ==
        "\xEF\xBB\xBF" + records_of({"1", "2"}));
}

TEST_CASE("JSON Lines that are refused") {
  for (const char* row : {R"({"k":1)",
                          R"({"k":1,})",
                          R"({"k":1}})",
                          R"({"k":1}{})",
                          R"({"k":1 "x":2})",
                          R"({"k":})",
                          R"({"x":[1,]})",
                          R"({"x":[1}})",
                          R"({"x":01})",
                          R"({"x":1.})",
                          R"({"x":NaN})",
                          R"({"x":tru})",
                          R"({"x":"\x"})",
                          R"({"x":"\u12"})",
                          R"({"x":"a})",
                          "{\"x\":\"\t\"}",
                          R"({"x":"a":1})",
                          R"({k:1})",
                          "1,2",
                          "1],[2",
                          "text",
                          "]",
                          "{",
                          "["}) {
    CAPTURE(row);
    check_table_refused("not valid JSON", {.keys = {"k"}}, records_of({"1"}) + row);
  }
  check_table_refused("is an array", {.keys = {"k"}}, records_of({"[1]"}));
  check_table_refused("is an object", {.keys = {"k"}}, records_of({"{}"}));
  check_table_refused("nests more", {.keys = {"x"}},
                      records_of({std::string(5000, '[') + std::string(5000, ']')}));
  check_table_refused("no record has 'x'; the first records have 'k', 'k.a'", {.keys = {"x"}},
                      records_of({R"({"a":1})"}));
  check_table_refused("both 'ID' and 'Id'", {.keys = {"id"}}, R"({"ID":1,"Id":2})");
  check_table_refused("-t does not apply", {.keys = {"k"}, .field_separator = ','}, "{}");
  check_table_refused("not a JSON object", {.keys = {"k"}, .count = true}, records_of({"1"}) + "[]");
}

TEST_CASE("a JSON key may first appear late") {
  const auto format = open_table({.keys = {"late"}}, "{}\n");
  table_key(*format, "{}\n");
  check_error("no record has 'late'", [&] { format->check_whole_input(); });
  table_key(*format, "{\"late\":null}\n");
  CHECK_NOTHROW(format->check_whole_input());
}

TEST_CASE("JSON records get a member with their count") {
  const auto format = open_table({.count = true}, "{}");
  CHECK(counted_row(*format, "{\"k\":{}} \r\n") == "{\"k\":{},\"count\":12} \r\n");
  CHECK(counted_row(*format, " { }\n") == " { \"count\":12}\n");
  CHECK(counted_row(*format, "\n") == "{\"count\":12}\n");
}
