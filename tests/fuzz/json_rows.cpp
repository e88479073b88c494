#include <simdjson.h>

#include "format/tables/cell_text.hpp"
#include "format/tables/json_scanner.hpp"
#include "format/text_format.hpp"
#include "invariants.hpp"

/// The input is a line of JSON. The scanner must agree with simdjson's own, stricter, parser.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace vastsort;
  const PaddedText row({data, size});
  if (without_blanks(row.text()).empty() || byte_order_mark_size(row.text()) != 0) return 0;
  simdjson::dom::parser parser;
  const auto parsed = parser.parse(data, size);
  const std::vector<std::string> paths{"a", "a.b[1]", "[0]"};
  JsonScanner scanner(paths);
  try {
    std::set<std::string> listed;
    scanner.list_paths(row.text(), listed);
    const std::string_view value = scanner.scan(row.text())[0];
    require(value.empty() != listed.contains("a"));
    ByteBuilder scratch;
    if (value.starts_with('"')) require(unescape_json(value, scratch).size() <= value.size());
  } catch (const RowError& error) {
    require_one_line(error.what());
    require(parsed.error() != simdjson::SUCCESS ||
            std::string_view(error.what()).starts_with("JSON that nests"));
    return 0;
  }
  const std::array allowed{simdjson::SUCCESS, simdjson::NUMBER_ERROR, simdjson::STRING_ERROR,
                           simdjson::UTF8_ERROR};
  require(std::ranges::count(allowed, parsed.error()) == 1);
  return 0;
}
