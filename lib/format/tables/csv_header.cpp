#include "format/tables/csv_header.hpp"

#include <map>

#include "format/tables/csv_cells.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::size_t header_search_size = 64 << 10;

// Of two that fit equally the first wins. The comma is last, as it is the likeliest to be part of a cell.
constexpr std::string_view usual_separators = "\t;|,";

// Enough rows to see which separator gives them all the same number of cells.
constexpr std::size_t rows_for_separator = 50;

// The start of an input, read with one separator.
class CsvStart {
 public:
  CsvStart(std::string_view text, char separator)
      : text_(text), at_(byte_order_mark_size(text)), separator_(separator), cells_(separator) {
    // Rows end in a lone CR if one comes before the first LF, and not just before it.
    const std::string_view line = text.substr(at_, row_size('\n'));
    const std::size_t before_end = line.find_last_not_of("\r\n") + 1;
    if (row_size('\r') <= before_end && line[row_size('\r') - 1] == '\r') terminator_ = '\r';
    if (line.ends_with('\r')) terminator_ = '\r';
  }

  // Moves to the next row that has cells. Excel's "sep=;" is not one.
  bool next_row() {
    while (at_ < text_.size()) {
      row_ = text_.substr(at_, row_size(terminator_));
      at_ += row_.size();

      const std::string_view content = without_blanks(row_);
      if (content.empty() || (content.starts_with("sep=") && content.size() <= 5)) continue;
      cells_.split(row_);
      return true;
    }
    return false;
  }

  std::size_t cell_count() const { return cells_.size(); }
  std::size_t row_start() const { return at_ - row_.size(); }

  CsvHeader as_header() {
    CsvHeader header{.separator = separator_, .terminator = terminator_, .size = at_};
    header.line_end = row_.ends_with("\r\n") ? "\r\n" : std::string{terminator_};
    for (std::size_t cell = 0; cell < cells_.size(); ++cell)
      header.columns.emplace_back(cells_.unquoted(cells_.written(cell)));
    if (cells_.ends_inside_quotes()) {
      const auto* const cell = cells_.written(cells_.size() - 1).data();
      header.unclosed_quote_line = 1 + std::count(text_.data(), cell, terminator_);
    }
    return header;
  }

 private:
  std::size_t row_size(char terminator) const {
    std::uint32_t end = 0;
    const std::string_view rest = text_.substr(at_);
    return find_unquoted(rest, terminator, separator_, {&end, 1}) == 1 ? end : rest.size();
  }

  std::string_view text_;
  std::size_t at_;
  char separator_;
  char terminator_ = '\n';
  std::string_view row_;
  CsvCells cells_;
};

// The separator that splits most rows into the same number of cells, if it does so for half of them.
std::optional<char> steadiest_separator(std::string_view text) {
  std::optional<char> best;
  std::size_t best_rows = 0;
  for (const char separator : usual_separators) {
    std::map<std::size_t, std::size_t> rows_by_width;
    std::size_t rows = 0;
    std::size_t split_rows = 0;
    for (CsvStart start(text, separator); rows < rows_for_separator && start.next_row(); ++rows) {
      if (start.cell_count() > 1) ++rows_by_width[start.cell_count()];
      split_rows += start.cell_count() > 1 ? 1 : 0;
    }
    for (const auto& [width, count] : rows_by_width) {
      if (count <= best_rows || 2 * split_rows < rows) continue;
      best = separator;
      best_rows = count;
    }
  }
  return best;
}

std::optional<CsvHeader> first_row_as_header(std::string_view text, char separator) {
  CsvStart start(text, separator);
  return start.next_row() ? std::optional(start.as_header()) : std::nullopt;
}

CsvHeader numbered_columns(std::string_view text, std::optional<char> given) {
  const char separator = given ? *given : steadiest_separator(text).value_or(',');
  CsvHeader header = first_row_as_header(text, separator).value_or(CsvHeader{.separator = separator});
  std::size_t width = 1;
  for (CsvStart start(text, separator); start.next_row();) width = std::max(width, start.cell_count());
  header.size = byte_order_mark_size(text);
  header.columns.clear();
  for (std::size_t column = 0; column < width; ++column) header.columns.push_back(fmt::format("c{}", column));
  return header;
}

std::optional<CsvHeader> header_without_keys(std::string_view text, std::optional<char> given,
                                             std::string_view name) {
  if (given) return first_row_as_header(text, *given);
  const std::optional<char> steadiest = steadiest_separator(text);
  std::optional<CsvHeader> header = first_row_as_header(text, steadiest.value_or(','));
  if (!header || header->columns.size() > 1) return header;
  for (const char separator : usual_separators) {
    std::optional<CsvHeader> other = first_row_as_header(text, separator);
    if (!steadiest && other && other->columns.size() > 1) return other;
  }
  if (steadiest) {
    fail(
        "{} starts with {}, which may be a title or the only column; name a column with -k, or the separator "
        "with -t",
        name, quote_cell(header->columns[0]));
  }
  return header;
}

std::size_t count_held_keys(const CsvHeader& row, std::span<const TableKey> keys) {
  return std::ranges::count_if(
      keys, [&](const TableKey& key) { return !find_names(row.columns, key.name).empty(); });
}

// If several separators find the keys in the same row, the one that makes most columns wins.
std::optional<CsvHeader> header_with_keys(std::string_view text, std::span<const TableKey> keys,
                                          std::string_view separators) {
  std::vector<CsvStart> starts;
  for (const char separator : separators) {
    if (CsvStart start(text, separator); start.next_row()) starts.push_back(std::move(start));
  }
  const auto comes_first = [](const CsvStart& left, const CsvStart& right) {
    return std::pair(left.row_start(), right.cell_count()) < std::pair(right.row_start(), left.cell_count());
  };
  while (!starts.empty()) {
    const auto start = std::ranges::min_element(starts, comes_first);
    if (CsvHeader row = start->as_header(); count_held_keys(row, keys) == keys.size()) return row;
    if (!start->next_row()) starts.erase(start);
  }
  return std::nullopt;
}

bool has_several_names(const CsvHeader& row) {
  return std::ssize(row.columns) - std::ranges::count(row.columns, "") > 1;
}

// A title such as "Sales" holds the key "sales" too. It is one if the next row with several names holds it.
std::optional<CsvHeader> header_below_title(std::string_view text, const CsvHeader& title,
                                            const CsvHeaderSearch& search) {
  if (search.keys.empty() || has_several_names(title) || title.columns[0].empty()) return std::nullopt;
  CsvStart start(text, search.separator ? *search.separator : steadiest_separator(text).value_or(','));
  for (std::size_t rows = 0; rows < rows_for_separator && start.next_row(); ++rows) {
    CsvHeader row = start.as_header();
    if (row.size <= title.size || !has_several_names(row)) continue;
    if (row.size > header_search_size || count_held_keys(row, search.keys) < search.keys.size()) break;
    return row;
  }
  return std::nullopt;
}

// The row that the user most likely takes for the header: of those with most keys, the first that is no
// title.
std::optional<CsvHeader> likeliest_header(std::string_view text, std::span<const TableKey> keys,
                                          std::optional<char> given) {
  std::optional<CsvHeader> best;
  std::pair<std::size_t, bool> best_score;
  CsvStart start(text, given ? *given : steadiest_separator(text).value_or(','));
  for (std::size_t rows = 0; rows < rows_for_separator && start.next_row(); ++rows) {
    CsvHeader row = start.as_header();
    const std::pair score(count_held_keys(row, keys), has_several_names(row));
    if (best && score <= best_score) continue;
    best = std::move(row);
    best_score = score;
  }
  return best;
}

void refuse_json_as_csv(const CsvHeader& header, std::string_view name) {
  const std::string_view first = without_blanks(header.columns[0]);
  if (first == "[" || first.starts_with("[{"))
    fail("{} seems to be one JSON array, not JSON Lines; convert it with jq -c '.[]'", name);
  if (first.starts_with("{\""))
    fail("{} seems to be JSON Lines, but starts with something else or is read as CSV", name);
}

void refuse_unclosed_quote(const CsvHeader& header, std::string_view name) {
  if (header.unclosed_quote_line)
    fail("{}, line {}: a quote opens here and never closes", name, *header.unclosed_quote_line);
}

}  // namespace

CsvHeader find_csv_header(const CsvHeaderSearch& search, const Peek& peek, std::string_view name) {
  const std::string_view text = peek(header_search_size + 1);
  const bool is_blank = without_blanks(text.substr(byte_order_mark_size(text))).empty();
  if (is_blank && text.size() <= header_search_size) {
    return {.separator = search.separator.value_or(','),
            .size = search.no_header ? byte_order_mark_size(text) : text.size()};
  }
  if (search.no_header) return numbered_columns(text, search.separator);

  const std::string_view separators =
      search.separator ? std::string_view(&*search.separator, 1) : usual_separators;
  std::optional<CsvHeader> header = search.keys.empty() ? header_without_keys(text, search.separator, name)
                                                        : header_with_keys(text, search.keys, separators);
  if (!header) {
    if (const std::optional<CsvHeader> likeliest = likeliest_header(text, search.keys, search.separator)) {
      refuse_json_as_csv(*likeliest, name);
      refuse_unclosed_quote(*likeliest, name);
      for (const TableKey& key : search.keys) find_csv_column(*likeliest, key, name);
    }
  }
  if (!header || header->size > header_search_size)
    fail("{} has no header row within its first {}", name, format_size(header_search_size));
  if (std::optional<CsvHeader> lower = header_below_title(text, *header, search)) header = std::move(lower);
  refuse_unclosed_quote(*header, name);
  if (header->columns.size() == 1 && !search.separator) header->separator = no_separator;
  return *header;
}

std::size_t find_csv_column(const CsvHeader& header, const TableKey& key, std::string_view name) {
  const std::vector<std::size_t> places = find_names(header.columns, key.name);
  if (places.size() == 1) return places[0];
  fail("{} has {} named {}{}; its columns are {}", name, places.empty() ? "no column" : "several columns",
       quote(key.name), places.empty() ? type_hint(key.name) : "", list_names(header.columns));
}

}  // namespace vastsort
