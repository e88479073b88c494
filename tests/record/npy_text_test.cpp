#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>

#include "format/binary/npy_header.hpp"
#include "format/binary/text_lines.hpp"
#include "format/file_format.hpp"
#include "record/value.hpp"
#include "support/error_text.hpp"
#include "support/npy_bytes.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;
using namespace std::string_literals;

namespace {

NpyHeader parse(const std::string& bytes) {
  std::size_t at = npy_magic.size();
  return read_npy_header([&](std::size_t size) {
    std::string part = bytes.substr(at, size);
    at += part.size();
    return part;
  });
}

Layout layout_of(const std::string& descr, const std::string& shape, const Options& options = {}) {
  return npy_format(parse(npy_start(descr, shape)).row, options, "'in'").layout;
}

std::string text_of(Type type, const std::string& bytes) {
  const TextLines lines(type.size, {{"", 0, type}});
  std::string text;
  lines(reinterpret_cast<const std::byte*>(bytes.data()), bytes.size() / type.size, text);
  CHECK(text.size() <= lines.longest_line() * (bytes.size() / type.size));
  return text;
}

}  // namespace

TEST_CASE("npy headers as other writers spell them") {
  const NpyHeader usual = parse(npy_start("[('a', '<i4', (2,))]", "(5, 3)"));
  for (const char* dictionary : {
           "{'descr': [(u'a', '<i4', (2L,))], 'fortran_order': False, 'shape': (5L, 3L), }",
           R"({"shape":(5,3,),"fortran_order":False,"descr":[("a","=i4",2),]})",
           "  {'descr': [('\\x61', ('i4', (2,)))],\n 'fortran_order': False, 'shape': (5, 3)}   \n",
       }) {
    for (const char version : {'\1', '\2', '\3'}) {
      const NpyHeader header = parse(npy_with_header(dictionary, version));
      CHECK(header.rows == 5);
      CHECK((header.row == usual.row));
    }
  }
  CHECK(parse(npy_start("'<f8'", "()")).rows == 1);
  CHECK(layout_of("[('\xE9\\u20ac\\U0001f600', '|u1')]", "(1,)").fields[0].name == "é€😀");
}

TEST_CASE("bad npy headers") {
  const auto refused = [](const std::string& words, const std::string& bytes) {
    check_error(words, [&] { record_of(parse(bytes).row); });
  };
  const std::string good = npy_start("'<u8'", "(1,)");
  for (std::size_t size = npy_magic.size(); size < good.size(); ++size)
    refused("ends within", good.substr(0, size));
  refused("version 4.0", npy_with_header("{}", 4));
  refused("over the limit", "\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s);
  refused("lacks 'shape'", npy_with_header("{'descr': '<u8', 'fortran_order': False}"));
  refused("repeated entry 'shape'", npy_with_header("{'shape': (), 'shape': ()}"));
  refused("pickled", npy_start("[('a', '|O')]", "(1,)"));
  refused("'<u3' is unknown", npy_start("'<u3'", "(1,)"));
  refused("'' is unknown", npy_start("''", "(1,)"));
  refused("is unknown", npy_start("'<i8[ns]'", "(1,)"));
  refused("damaged", npy_start("'<u8'", "(-1,)"));
  refused("damaged", npy_start("'<u8'", "(18446744073709551616,)"));
  refused("damaged", npy_with_header("{'descr\\"));
  refused("two fields named 'a'", npy_start("[('a', '<u8'), ('a', '<u8')]", "(1,)"));
  refused("nested", npy_start(std::string(10'000, '('), "(1,)"));
  refused("no bytes", npy_start("'<u8'", "(3, 0)"));
  refused("1 MiB", npy_start("'<u8'", "(1, 4294967296, 4294967296)"));
  refused("1 MiB", npy_start("'<U1073741825'", "(1,)"));
  refused("too many", npy_start("[('" + std::string(1000, 'a') + "', '|u1')]", "(1, 1000000)"));
}

TEST_CASE("fields and keys of npy rows") {
  const std::string descr = "[('a', '|u1'), ('', '|V3'), ('n', [('x', '>f4'), ('y', '<i2', (2, 2))], (2,))]";
  CHECK(layout_of(descr, "(1,)").fields == std::vector<Field>{{"a", 0, {Kind::unsigned_integer, 1}},
                                                              {"n[0].x", 4, {Kind::floating, 4, true}},
                                                              {"n[0].y", 8, {Kind::signed_integer, 2}, 4},
                                                              {"n[1].x", 16, {Kind::floating, 4, true}},
                                                              {"n[1].y", 20, {Kind::signed_integer, 2}, 4}});
  CHECK(layout_of(descr, "(1,)", {.keys = {"n"}}).keys.size() == 4);
  CHECK(layout_of(descr, "(1,)", {.keys = {"n[1].y[3]"}}).keys[0].offset == 26);
  CHECK(layout_of("'<u4'", "(1, 2, 3)", {.keys = {"c5"}}).keys[0].offset == 20);
  CHECK(layout_of(descr, "(1, 2)", {.keys = {"c1.n[1].x"}}).keys[0].offset == 44);
  check_error("c0 to c5", [] { layout_of("'<u4'", "(1, 2, 3)", {.keys = {"c6"}}); });
  const std::vector<Key> around = layout_of("'<u4'", "(1, 4)", {.sums = {"c1"}}).keys;
  REQUIRE(around.size() == 2);
  CHECK((around[0].end() == 4 && around[1].offset == 8 && around[1].count == 2));
}

TEST_CASE("layout options must agree with an npy header") {
  CHECK(layout_of("'>u4'", "(1,)", {.type = "u32be"}).record_size == 4);
  CHECK(layout_of("'|V2'", "(1,)", {.type = "bf16"}).keys[0].type.kind == Kind::bfloat);
  CHECK(layout_of("'<u4'", "(1, 2)", {.fields = "from:u32,to:u32", .keys = {"to"}}).keys[0].offset == 4);
  CHECK(layout_of("'<f8'", "(1,)", {.record_size = 8}).keys[0].type.kind == Kind::floating);
  for (const Options& options :
       {Options{.type = "u64"}, Options{.record_size = 4}, Options{.fields = "a:u32,b:i32"}}) {
    check_error("leave the option out", [&] { layout_of("'<u4'", "(1, 2)", options); });
  }
  check_error("leave it out", [] { layout_of("'<u4'", "(1, 2)", {.header = 128}); });
  check_error("contradicts",
              [] { layout_of("[('a', '<u4'), ('b', '<u4')]", "(1,)", {.fields = "b:u32,a:u32"}); });
}

TEST_CASE("the length of a written npy header does not depend on the count") {
  for (const std::size_t name_length : {1, 20, 40, 65'300, 65'420, 65'470, 70'000}) {
    const Dtype row{
        .members = {
            {.name = std::string(name_length, 'a'), .code = "|u1", .type = {Kind::unsigned_integer, 1}}}};
    const std::string header = write_npy_header(row, UINT64_MAX);
    CHECK(header.size() % 64 == 0);
    CHECK(header.size() == write_npy_header(row, 0).size());
    CHECK((parse(header).row == row));
  }
}

TEST_CASE("values as text") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(text_of({Kind::signed_integer, 3, true}, "\x80\0\0\x7F\xFF\xFF"s) == "-8388608\n8388607\n");
  CHECK(text_of({Kind::signed_integer, 1}, "\x80") == "-128\n");
  CHECK(text_of({Kind::unsigned_integer, 16}, std::string(16, '\xFF')) ==
        "340282366920938463463374607431768211455\n");
  CHECK(text_of({Kind::signed_integer, 16}, std::string(15, '\0') + "\x80") ==
        "-170141183460469231731687303715884105728\n");
  CHECK(text_of({Kind::floating, 4}, bytes_of<float>({0.1F, -0.0F, 3e38F})) == "0.1\n-0\n3e+38\n");
  CHECK(text_of({Kind::floating, 8}, bytes_of<double>({-std::nan(""), -infinity, 5e-324})) ==
        "nan\n-inf\n5e-324\n");
  CHECK(text_of({Kind::floating, 8}, bytes_of<double>({-2.2250738585072014e-308})) ==
        "-2.2250738585072014e-308\n");
  CHECK(text_of({Kind::floating, 2}, bytes_of<std::uint16_t>({0x2E66, 0x7BFF, 1, 0xFC00})) ==
        "0.1\n65500\n6e-08\n-inf\n");
  CHECK(text_of({Kind::bfloat, 2}, bytes_of<std::uint16_t>({0x3DCD, 0x4049})) == "0.1\n3.14\n");
  CHECK(text_of({Kind::complex, 8}, bytes_of<float>({1, -2, 0.5, 3})) == "1-2j\n0.5+3j\n");
  CHECK(text_of({Kind::time, 8}, bytes_of<std::int64_t>({-5, INT64_MIN})) == "-5\nNaT\n");
  CHECK(text_of({Kind::bytes, 3}, "\0\x9A\xFF"s) == "009aff\n");
  CHECK(text_of({Kind::characters, 8}, "a\t\\\"\0\n\0\0"s) == "a\\t\\\\\"\\x00\\n\n");
  CHECK(text_of({Kind::unicode, 16}, bytes_of<std::uint32_t>({0xE9, 0xD800, 0x1B, 0})) ==
        "é\\U0000d800\\x1b\n");
}

TEST_CASE("any bytes in a string stay within one line of the stated length") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes(4 * (1 + trial % 3), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 4 == 0 ? '\n' : random());
    const Kind kind = trial % 2 == 0 ? Kind::characters : Kind::unicode;
    const std::string text = text_of({kind, static_cast<std::uint32_t>(bytes.size())}, bytes);
    REQUIRE(text.find_first_of("\n\t\r\x1B") == text.size() - 1);
  }
}

TEST_CASE("every bf16 reads back from its text") {
  std::vector<std::uint16_t> all;
  for (std::uint16_t bits = 1; bits < 0x7F80; ++bits) all.push_back(bits);
  std::string text = text_of({Kind::bfloat, 2}, bytes_of(all));
  char* next = text.data();
  for (const std::uint16_t bits : all) {
    const double value = std::strtod(next, &next);
    const int unit = std::max(std::ilogb(value), -126) - 7;
    const auto rounded = static_cast<float>(std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit));
    if (bytes_of<float>({rounded}) != bytes_of<std::uint16_t>({0, bits}))
      FAIL(bits << " printed as " << value);
  }
  CHECK(std::string(next) == "\n");
}

TEST_CASE("text shows keys and the bytes around them, positions and counts") {
  const auto line = [](const Options& options, const std::string& record) {
    std::string text;
    output_format(raw_format(options), options, "-")
        .text(reinterpret_cast<const std::byte*>(record.data()), 1, text);
    return text;
  };
  CHECK(line({.record_size = 6, .keys = {"3:u16", "0:int8", "4:u16"}, .to = Format::text},
             "\xFF\1\2\3\0\4"s) == "-1\t0102\t3\t04\n");
  CHECK(line({.type = "uint8", .to = Format::text, .count = true}, "\7" + bytes_of<std::uint64_t>({9})) ==
        "7\t9\n");
  CHECK(line({.type = "f32", .to = Format::text, .count = true, .index = true},
             bytes_of<std::uint64_t>({4, 9})) == "4\t9\n");
}
