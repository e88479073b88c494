#include "format/tables/csv_cells.hpp"

namespace vastsort {

std::string_view CsvCells::unquoted(std::string_view written) {
  std::string_view rest = written.substr(std::min(written.find_first_not_of(' '), written.size()));
  if (!take_start(rest, "\"")) return written;
  std::size_t quote = rest.find('"');
  if (quote != std::string_view::npos && quote + 1 == rest.size()) return rest.substr(0, quote);

  unquoted_.clear();
  for (; quote != std::string_view::npos; quote = rest.find('"')) {
    unquoted_.append(rest.substr(0, quote));
    rest.remove_prefix(quote + 1);
    if (!take_start(rest, "\"")) break;
    unquoted_.push_back('"');
  }
  was_unclosed_ = quote == std::string_view::npos;
  unquoted_.append(rest);  // Anything after the closing quote is text.
  return unquoted_.text();
}

bool CsvCells::ends_inside_quotes() {
  was_unclosed_ = false;
  unquoted(written(size_ - 1));
  return was_unclosed_;
}

}  // namespace vastsort
