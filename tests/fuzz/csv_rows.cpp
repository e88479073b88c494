#include "format/tables/csv_cells.hpp"
#include "format/tables/tables.hpp"
#include "invariants.hpp"
#include "support/csv_by_bytes.hpp"
#include "support/peek_at.hpp"

using namespace vastsort;

namespace {

void require_rows_as_by_bytes(std::string_view text) {
  const CsvByBytes expected(text, ',');
  std::vector<std::uint32_t> ends(text.size());
  ends.resize(find_unquoted(text, '\n', ',', ends));
  require(ends == expected.ends);
  CsvCells cells(',');
  for (std::size_t row = 0, start = 0; row < ends.size(); start = ends[row++]) {
    cells.split(text.substr(start, ends[row] - start));
    require(cells.size() == expected.rows[row].size());
    for (std::size_t cell = 0; cell < cells.size(); ++cell)
      require(cells.text(cell) == without_blanks(expected.rows[row][cell]));
  }
}

void read_table(const Options& options, std::string text) {
  const auto format = open_csv(options, peek_at(text), "the input", {.spelling_matters = true});
  text.erase(0, format->header_size(peek_at(text), "the input"));
  const auto keyer = format->make_keyer();
  for (ByteBuilder bytes; !text.empty(); bytes.clear()) {
    std::uint32_t end = 0;
    if (format->find_rows(PaddedText(text).text(), {&end, 1}) == 0) {
      text += format->missing_end(text);
      require(format->find_rows(PaddedText(text).text(), {&end, 1}) == 1 && end == text.size());
    }
    const PaddedText row(text.substr(0, end));
    keyer->append_key(row.text(), bytes);
    format->append_counted(row.text(), 1, bytes);
    text.erase(0, end);
  }
}

}  // namespace

/// The input is CSV. It is framed as it stands, and read as a table by a column "a" and by all columns.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string text(data, size);
  require_rows_as_by_bytes(PaddedText(text).text());
  for (const Options& options :
       {Options{.keys = {"a"}, .count = true}, Options{}, Options{.no_header = true}}) {
    try {
      read_table(options, text);
    } catch (const Error& error) {
      require_one_line(error.what());
    }
  }
  return 0;
}
