#include "format/keyed_records.hpp"
#include "format/line_ends.hpp"
#include "format/tables/cell_codes.hpp"
#include "format/tables/csv_cells.hpp"
#include "format/tables/csv_header.hpp"
#include "format/tables/table_format.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

struct CsvKeying {
  std::vector<std::size_t> columns;  // Of each key.
  bool takes_all_cells = false;      // Those beyond the last column too.
};

class CsvKeyer final : public LoopingKeyer<CsvKeyer> {
 public:
  CsvKeyer(std::span<const TableKey> keys, const CsvKeying& keying, char separator, bool spelling_matters)
      : cells_(separator), takes_all_cells_(keying.takes_all_cells) {
    for (std::size_t key = 0; key < keys.size(); ++key) {
      steps_.push_back(
          {CellCoder(keys[key]), keying.columns[key], spelling_matters && !keys[key].reading.is_typed});
      cells_needed_ = std::max(cells_needed_, keying.columns[key] + 1);
    }
    if (takes_all_cells_) cells_needed_ = SIZE_MAX;
  }

  void append_key(std::string_view row, ByteBuilder& to) override {
    cells_.split(row, cells_needed_);
    spellings_.clear();
    for (Step& step : steps_) {
      const std::string_view cell = cells_.text(step.column);
      if (step.coder.append_cell(cell, to) && step.spelling_matters) append_text_code(cell, spellings_);
    }
    if (takes_all_cells_) append_further_cells(to);
    if (spellings_.size() != 0) to.append(spellings_.text());
  }

 private:
  struct Step {
    CellCoder coder;
    std::size_t column;
    bool spelling_matters;
  };

  // A row with more cells than the header must not pass for a copy of another.
  void append_further_cells(ByteBuilder& to) {
    std::size_t end = cells_.size();
    while (end > steps_.size() && cells_.text(end - 1).empty()) --end;
    for (std::size_t cell = steps_.size(); cell < end; ++cell) {
      to.push_back(1);
      append_text_code(cells_.text(cell), to);
    }
    to.push_back(0);
  }

  CsvCells cells_;
  std::vector<Step> steps_;
  std::size_t cells_needed_ = 1;
  bool takes_all_cells_;
  ByteBuilder spellings_;
};

std::size_t size_before_line_end(std::string_view row) {
  return row.find_last_not_of("\r\n") + 1;
}

class Csv final : public TableFormat {
 public:
  Csv(const Options& options, const Peek& peek, std::string_view name, const TableUse& use)
      : TableFormat(options, name, use),
        named_keys_(keys_),
        given_separator_(options.field_separator),
        no_header_(options.no_header),
        names_may_differ_(options.first_header),
        header_(find_header(peek, name)),
        top_(peek(header_.size).substr(0, header_.size)),
        count_separator_(header_.separator) {
    place_keys(options.reverse);
    const std::vector<std::string_view> rows = first_rows(peek, header_.size);
    refuse_mixed_line_ends(rows);
    refuse_unnamed_column(rows);
    if (count_separator_ == no_separator) count_separator_ = unused_separator(rows);
    finish_top(options.count);
    try {
      settle_readings(cells_of_keys(rows), use.like);
    } catch (const Error& error) {
      if (!named_keys_.empty()) throw;
      unreadable_column_ = error.what();  // A shuffle never reads the columns.
    }
  }

  std::string output_header() const override { return top_; }

  std::size_t header_size(const Peek& peek, std::string_view name) const override {
    const CsvHeader other = find_header(peek, name);
    if (other.columns.empty()) return other.size;
    if (header_.columns.empty()) fail("{} is empty, so it has no columns for {} to share", first_name_, name);
    if (other.terminator != header_.terminator)
      fail("the rows of only one of {} and {} end in a lone CR; convert it with tr '\\r' '\\n'", first_name_,
           name);
    if (!no_header_ && !has_same_columns(other, name)) {
      fail("the columns of {} are {}, but those of {} are {}", name, list_names(other.columns), first_name_,
           list_names(header_.columns));
    }
    if (other.separator != header_.separator && other.columns.size() > 1) {
      fail("{} has {} between its cells, but {} has {}", name, quote({&other.separator, 1}), first_name_,
           quote({&count_separator_, 1}));
    }
    return other.size;
  }

  std::size_t find_rows(std::string_view text, std::span<std::uint32_t> ends) const override {
    const char separator = header_.separator == no_separator ? header_.terminator : header_.separator;
    return find_unquoted(text, header_.terminator, separator, ends);
  }

  std::string missing_end(std::string_view last_row) const override {
    if (last_row.empty()) return "";
    const PaddedText row(last_row);
    CsvCells cells(header_.separator);
    cells.split(row.text());
    if (cells.ends_inside_quotes()) {
      const std::size_t start = cells.written(cells.size() - 1).data() - row.text().data();
      throw RowError("a quote opens here and never closes", lines_in(row.text().substr(0, start)));
    }
    return last_row.ends_with('\r') ? std::string{header_.terminator} : header_.line_end;
  }

  std::uint64_t lines_in(std::string_view text) const override {
    return count_line_ends(text, header_.terminator);
  }

  std::unique_ptr<RowKeyer> make_keyer() const override {
    if (!unreadable_column_.empty()) throw Error(unreadable_column_);
    return std::make_unique<CsvKeyer>(keys_, keying_, header_.separator, spelling_matters_);
  }

  // A short row is filled up, so that the count stands in its column.
  void append_counted(std::string_view row, std::uint64_t count, ByteBuilder& to) const override {
    const std::size_t size = size_before_line_end(row);
    const std::size_t start = to.size();
    to.append(row.substr(0, size));
    thread_local std::vector<std::uint32_t> ends;
    ends.resize(std::max<std::size_t>(header_.columns.size(), 1) - 1);
    const std::size_t separators =
        find_unquoted(to.text().substr(start), header_.separator, header_.separator, ends);
    for (std::size_t cell = separators; cell <= ends.size(); ++cell) to.push_back(count_separator_);
    const fmt::format_int digits(count);
    to.append({digits.data(), digits.size()});
    to.append(row.substr(size));
  }

 private:
  void place_keys(bool reverse) {
    keying_.takes_all_cells = keys_.empty();
    if (keying_.takes_all_cells) {
      for (const std::string& column : header_.columns) {
        keying_.columns.push_back(keys_.size());
        keys_.push_back({.name = column, .descending = reverse});
      }
    }
    for (const TableKey& key : named_keys_)
      keying_.columns.push_back(header_.columns.empty() ? 0 : find_csv_column(header_, key, first_name_));
  }

  // Rows that end in LF or CRLF can stand together. Those that end in a lone CR cannot stand among them: one
  // would join a blank row that is sorted after it.
  void refuse_mixed_line_ends(std::span<const std::string_view> rows) const {
    const char other_end = header_.terminator == '\n' ? '\r' : '\n';
    CsvCells cells(header_.separator);
    for (const std::string_view row : rows) {
      std::uint32_t end = 0;
      if (find_unquoted(row.substr(0, size_before_line_end(row)), other_end, header_.separator, {&end, 1}) ==
          0)
        continue;
      cells.split(row);
      const bool is_stray = other_end == '\r' && cells.size() > 1 && cells.size() <= header_.columns.size();
      if (is_stray) continue;
      fail(
          "{} has rows that end in a lone CR among rows that end in LF, as in {}; give them all one line end",
          first_name_, quote_cell(row));
    }
  }

  // R leaves the first column without a name, and then each name would lead to its neighbour's cells.
  void refuse_unnamed_column(std::span<const std::string_view> rows) const {
    if (no_header_ || named_keys_.empty()) return;
    const std::size_t names = header_.columns.size();
    std::size_t longer_rows = 0;
    CsvCells cells(header_.separator);
    for (const std::string_view row : rows) {
      if (without_blanks(row).empty()) continue;
      cells.split(row);
      if (cells.size() != names + 1) return;
      if (!cells.text(names).empty()) ++longer_rows;
    }
    if (longer_rows > 1)
      fail("the header of {} has {} names, but its rows have {} cells; add the missing name", first_name_,
           names, names + 1);
  }

  static char unused_separator(std::span<const std::string_view> rows) {
    const auto holds_comma = [](std::string_view row) {
      std::uint32_t end = 0;
      return find_unquoted(row, ',', ',', {&end, 1}) == 1;
    };
    return std::ranges::any_of(rows, holds_comma) ? ';' : ',';
  }

  void finish_top(bool adds_count) {
    if (no_header_ || header_.columns.empty()) return;
    if (!top_.ends_with(header_.terminator)) top_ += header_.line_end;
    if (adds_count) top_.insert(size_before_line_end(top_), count_separator_ + std::string("count"));
  }

  std::vector<std::vector<PaddedText>> cells_of_keys(std::span<const std::string_view> rows) const {
    std::vector<std::vector<PaddedText>> found(keys_.size());
    CsvCells cells(header_.separator);
    for (const std::string_view row : rows) {
      cells.split(row);
      for (std::size_t key = 0; key < keys_.size(); ++key) {
        const std::string_view cell = cells.text(keying_.columns[key]);
        if (!cell.empty()) found[key].emplace_back(cell);
      }
    }
    return found;
  }

  CsvHeader find_header(const Peek& peek, std::string_view name) const {
    return find_csv_header({named_keys_, given_separator_, no_header_}, peek, name);
  }

  bool has_same_columns(const CsvHeader& other, std::string_view name) const {
    const auto same_name = [](std::string_view left, std::string_view right) {
      return equal_but_for_case(without_blanks(left), without_blanks(right));
    };
    if (other.columns.size() != header_.columns.size()) return false;
    for (std::size_t key = 0; key < named_keys_.size(); ++key) {
      if (find_csv_column(other, named_keys_[key], name) != keying_.columns[key]) return false;
    }
    return names_may_differ_ || std::ranges::equal(other.columns, header_.columns, same_name);
  }

  std::vector<TableKey> named_keys_;
  std::optional<char> given_separator_;
  bool no_header_;
  bool names_may_differ_;
  CsvHeader header_;
  std::string top_;
  char count_separator_;
  CsvKeying keying_;
  std::string unreadable_column_;
};

}  // namespace

std::unique_ptr<TextFormat> open_csv(const Options& options, const Peek& peek, std::string_view name,
                                     const TableUse& use) {
  return std::make_unique<Csv>(options, peek, name, use);
}

}  // namespace vastsort
