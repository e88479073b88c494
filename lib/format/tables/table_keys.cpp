#include "format/tables/table_keys.hpp"

#include <array>

#include "format/tables/cell_text.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

// These keep a message to a few lines of a terminal.
constexpr std::size_t most_listed_names = 40;
constexpr std::size_t most_quoted_bytes = 60;

bool take_key_ending(std::string_view& text, std::string_view ending) {
  const bool found = text.ends_with(ending);
  if (found) text.remove_suffix(ending.size());
  return found;
}

// Read from the end, since a name may hold colons.
CellReading take_key_type(std::string_view& text) {
  constexpr std::string_view format_mark = ":date=";
  if (const std::size_t at = text.find(format_mark); at != std::string_view::npos) {
    const std::string format(text.substr(at + format_mark.size()));
    if (format.find('%') == std::string::npos)
      fail("--key: {} needs a strptime format, as in date=%d/%m/%Y", quote(text));
    text = text.substr(0, at);
    return {.type = CellType::date, .is_typed = true, .date_format = format};
  }
  constexpr std::array<std::pair<std::string_view, CellType>, 6> types{
      {{":text", CellType::text},
       {":nocase", CellType::nocase},
       {":version", CellType::version},
       {":num", CellType::point_number},
       {":num-comma", CellType::comma_number},
       {":date", CellType::date}}};
  for (const auto& [ending, type] : types) {
    if (take_key_ending(text, ending)) return {.type = type, .is_typed = true};
  }
  return {};
}

}  // namespace

std::vector<TableKey> parse_table_keys(const Options& options) {
  std::vector<TableKey> keys;
  for (const std::string& written : options.keys) {
    std::string_view text = written;
    const bool descending = take_key_ending(text, ":desc");
    if (!descending) take_key_ending(text, ":asc");
    const CellReading reading = take_key_type(text);
    if (text.empty()) fail("--key: {} has no name; write NAME[:TYPE][:desc]", quote(written));
    keys.push_back({std::string(text), reading, descending != options.reverse});
  }
  return keys;
}

std::vector<std::size_t> find_names(std::span<const std::string> names, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (names[place] == name) exact.push_back(place);
    if (equal_but_for_case(without_blanks(names[place]), without_blanks(name))) loose.push_back(place);
  }
  return exact.empty() ? loose : exact;
}

std::string list_names(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), most_listed_names)))
    list += (list.empty() ? "" : ", ") + quote_cell(name);
  if (names.size() > most_listed_names) list += fmt::format(" and {} more", names.size() - most_listed_names);
  return list;
}

std::string quote_cell(std::string_view cell) {
  return quote(cell.substr(0, most_quoted_bytes)) + (cell.size() > most_quoted_bytes ? "..." : "");
}

std::string type_hint(std::string_view name) {
  if (name.find(':') == std::string_view::npos) return "";
  return fmt::format(" (a key is NAME[:TYPE][:desc], and the types are {})", table_type_names);
}

}  // namespace vastsort
