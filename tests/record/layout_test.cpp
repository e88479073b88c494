#include "format/file_format.hpp"
#include "record/value.hpp"
#include "support/error_text.hpp"

using namespace vastsort;

namespace {

std::string keys_of(const Options& options) {
  std::string text;
  for (const Key& key : raw_format(options).layout.keys) {
    text += std::to_string(key.offset) + ":" + type_name(key.type) + (key.descending ? ":desc " : " ");
  }
  return text;
}

void refused(const std::string& words, const Options& options) {
  check_error(words, [&] { raw_format(options); });
}

}  // namespace

TEST_CASE("type names") {
  CHECK(parse_type("UInt8", "-t") == Type{Kind::unsigned_integer, 1});
  CHECK(parse_type("int8be", "-t") == Type{Kind::signed_integer, 1});
  CHECK(parse_type("i24BE", "-t") == Type{Kind::signed_integer, 3, true});
  CHECK(parse_type("u128le", "-t") == Type{Kind::unsigned_integer, 16});
  CHECK(parse_type("float16", "-t") == Type{Kind::floating, 2});
  CHECK(parse_type("bf16be", "-t") == Type{Kind::bfloat, 2, true});
  CHECK(parse_type("bytes1048576", "-t") == Type{Kind::bytes, 1 << 20});
  for (const char* name :
       {"", "u", "u0", "u33", "u72", "f8", "f128", "bf32", "bytes", "bytes4be", "u-32", "u32 "}) {
    refused("unknown type", {.fields = std::string("a:") + name + "x"});
    CHECK_THROWS_AS(parse_type(name, "-t"), Error);
  }
  refused("uint8 or u64", {.type = "u8"});
  refused("int8 or i64", {.type = "I8be"});
  refused("1 to 1048576", {.type = "bytes0"});
  refused("1 to 1048576", {.type = "bytes4294967300"});
}

TEST_CASE("keys from options") {
  CHECK(keys_of({.type = "f32", .reverse = true}) == "0:f32:desc ");
  CHECK(keys_of({.record_size = 7}) == "0:bytes7 ");
  CHECK(keys_of({.fields = "a:i64, _:bytes2, _:u16,\n b : f32"}) == "0:i64 12:f32 ");
  CHECK(keys_of({.fields = "a:i64,b:f32", .keys = {"b:DESC", "a:asc"}, .reverse = true}) ==
        "8:f32 0:i64:desc ");
  CHECK(keys_of({.fields = "desc:u16,größe:u16", .keys = {"größe", "desc:desc"}}) == "2:u16 0:u16:desc ");
  CHECK(keys_of({.record_size = 24, .keys = {"0x10:u64be:desc", "010:u16"}}) == "16:u64be:desc 10:u16 ");
  CHECK(raw_format({.record_size = 16, .fields = "a:u32"}).layout.record_size == 16);
}

TEST_CASE("summed fields leave the default key") {
  CHECK(keys_of({.fields = "a:u32,b:u32,c:u16", .sums = {"b"}}) == "0:u32 8:u16 ");
  CHECK(keys_of({.record_size = 12, .sums = {"8:u16", "2:u32"}}) == "0:bytes2 6:bytes2 10:bytes2 ");
  CHECK(keys_of({.fields = "a:u16,b:u16,c:u16", .sums = {"0:u32"}}) == "4:u16 ");
  CHECK(keys_of({.type = "u64", .sums = {"0:u64"}}).empty());
}

TEST_CASE("layout errors name their cause") {
  refused("--type", {});
  refused("--type", {.keys = {"0:u64"}});
  refused("--record-size", {.type = "u32", .record_size = 4});
  refused("--fields", {.type = "u32", .fields = "a:u32"});
  refused("--key", {.type = "u64", .keys = {"0:u32"}});
  refused("1 MiB", {.record_size = max_record_size + 1});
  refused("1 MiB", {.fields = "a:bytes1048576,b:uint8"});
  refused("less than the 8 bytes", {.record_size = 4, .fields = "a:u64"});
  refused("'a' is named twice", {.fields = "a:u64,a:u32"});
  refused("'' is not NAME:TYPE", {.fields = "a:u64,"});
  refused("'u64' is not NAME:TYPE", {.fields = "u64"});
  refused("-k NAME:desc", {.fields = "a:u64:desc"});
  refused("not an offset", {.fields = "0:u64"});
  refused("only padding", {.fields = "_:u64"});
  refused("'a\\x1b' is not printable", {.fields = "a\x1b:u64"});
  refused("'cost'; the fields are a, b", {.fields = "a:u64,b:u32", .keys = {"cost:desc"}});
  refused("no field is named '_'", {.fields = "a:u64,_:u32", .keys = {"_"}});
  refused("unexpected ':down'", {.fields = "a:u64", .keys = {"a:down"}});
  refused("unexpected ':down'", {.record_size = 8, .keys = {"0:u64:down"}});
  refused("OFFSET:TYPE", {.record_size = 8, .keys = {"1,1"}});
  refused("offset 12 runs past the end of the 16-byte", {.record_size = 16, .keys = {"12:u64"}});
  refused("past the end", {.record_size = 16, .keys = {"18446744073709551615:u16"}});
  refused("at most 64", {.record_size = 1, .keys = std::vector<std::string>(65, "0:uint8")});
  refused("only integers and floats", {.fields = "a:u32,b:bytes4", .sums = {"b"}});
  refused("overlap a key", {.record_size = 8, .keys = {"0:u32"}, .sums = {"3:u32"}});
  refused("another summed field", {.fields = "a:u32,b:u32", .sums = {"b", "4:u32"}});
  refused("only part of the u64", {.fields = "a:u64", .sums = {"0:u32"}});
  refused("needs --header", {.type = "u32", .header_count = "0:u64"});
  refused("8-byte header", {.type = "u32", .header = 8, .header_count = "4:u64"});
  refused("must be an integer", {.type = "u32", .header = 8, .header_count = "0:f64"});
  refused("over the limit", {.type = "u32", .header = max_header_size + 1});
}

TEST_CASE("a raw header is copied, with its count rewritten") {
  Options options{.type = "u32", .header = 4, .header_count = "1:i16be"};
  InputFormat input = raw_format(options);
  input.header = "abcd";
  const OutputFormat output = output_format(input, options, "out");
  CHECK(output.header_holds_count);
  CHECK(output.header(0x7FFF) == std::string{'a', '\x7F', '\xFF', 'd'});
  check_error("32768 records do not fit in i16be", [&] { output.header(0x8000); });
  CHECK_FALSE(output_format(input, {.to = Format::text}, "out").header);
  CHECK_FALSE(output_format(input, {.index = true}, "out").header);
  CHECK(output_format(input, options, "OUT.NPY").header(1).starts_with("\x93NUMPY"));
  CHECK(output_format(input, {.to = Format::raw}, "out.npy").header(1).size() == 4);
}
