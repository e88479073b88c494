#include "format/lines/lines.hpp"
#include "invariants.hpp"

/// The input is lines: the ordering's letters, a separator or nothing, two keys, and a line to make a key of.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace vastsort;
  std::string_view rest(data, size);
  Options options{.ordering = take_line(rest), .zero_terminated = true};
  if (const std::string separator = take_line(rest); !separator.empty())
    options.field_separator = separator[0];
  options.keys = {take_line(rest), take_line(rest)};
  std::erase(options.keys, "");

  std::unique_ptr<TextFormat> format;
  try {
    format = open_lines(options, {}, "the input");
  } catch (const Error& error) {
    require_one_line(error.what());
    return 0;
  }
  if (!std::all_of(options.keys.begin(), options.keys.end(), is_gnu_key)) std::abort();
  if (!format->order().has_keys) return 0;

  const auto key_before = [&](char slack) {
    const std::string row = std::string(rest) + '\0' + std::string(slack_bytes, slack);
    ByteBuilder key;
    format->make_keyer()->append_key({row.data(), rest.size() + 1}, key);
    return std::string(key.text());
  };
  if (key_before('1') != key_before(options.field_separator.value_or(' '))) std::abort();
  return 0;
}
