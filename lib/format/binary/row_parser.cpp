#include "format/binary/row_parser.hpp"

#include "format/binary/value_parser.hpp"
#include "format/keyed_rows.hpp"
#include "format/tables/csv_cells.hpp"
#include "format/tables/csv_header.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {

RowParser::RowParser(const Options& options, const Layout& layout, const Peek& peek, std::string_view name)
    : record_size_(layout.record_size),
      is_csv_(options.from == Format::csv),
      separator_(options.field_separator) {
  for (const Field& field : layout.fields) {
    for (std::uint32_t i = 0; i < field.count; ++i) {
      const std::string label = field.count == 1 ? field.name : fmt::format("{}[{}]", field.name, i);
      values_.push_back({label, field.offset + i * field.type.size, field.type, cells_++});
    }
  }
  keeps_empty_rows_ = cells_ == 1 && values_[0].type.kind == Kind::characters;
  if (!is_csv_) return;
  const CsvHeader header = find_csv_header({{}, separator_, options.no_header}, peek, name);
  separator_ = header.separator;
  match_columns(header.columns);
}

/// Fields that are all named as columns take those, in whatever order they come.
void RowParser::match_columns(const std::vector<std::string>& columns) {
  const auto is_column = [&](const Value& value) { return std::ranges::count(columns, value.name) == 1; };
  if (!std::ranges::all_of(values_, is_column)) return;
  for (Value& value : values_) value.cell = std::ranges::find(columns, value.name) - columns.begin();
  cells_ = columns.size();
}

std::string_view RowParser::content_of(ConstBytes row) const {
  std::string_view text = text_of(row.first(row.size() - 1));
  if (text.ends_with('\r') && text_of(row).ends_with('\n')) text.remove_suffix(1);
  return text;
}

std::size_t RowParser::count_records(const Records& rows) const {
  constexpr std::size_t longest_line_end = 2;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows.count(); ++i)
    count += rows[i].size() > longest_line_end || !is_skipped(content_of(rows[i])) ? 1 : 0;
  return count;
}

void RowParser::split_line(std::string_view line, std::vector<std::string_view>& cells) const {
  cells.clear();
  const auto ends_cell = [&](char byte) {
    return separator_ ? byte == *separator_ : byte == ' ' || byte == '\t';
  };
  // One cell too many is enough to tell, however long the line is.
  for (std::size_t start = 0, end = 0; start <= line.size() && cells.size() <= cells_; start = end + 1) {
    for (end = start; end < line.size() && !ends_cell(line[end]);) ++end;
    if (separator_ || end > start) cells.push_back(line.substr(start, end - start));
  }
}

void RowParser::require_cells(std::size_t count) const {
  if (count == cells_) return;
  throw RowError(count < cells_
                     ? fmt::format("it has only {} of the {} cells that a record needs", count, cells_)
                     : fmt::format("it has more cells than the {} that a record takes", cells_));
}

void RowParser::store(const Value& value, std::string_view cell, std::byte* record) const {
  const bool is_string = value.type.kind == Kind::characters;
  std::byte* const place = record + value.offset;
  const bool has_escapes = is_string && !is_csv_ && cell.find('\\') != std::string_view::npos;
  if (has_escapes ? parse_value(without_escapes(cell), value.type, place)
                  : parse_value(is_string ? cell : without_blanks(cell), value.type, place)) {
    return;
  }
  throw RowError(fmt::format("{} does not fit {}{}{}", quote_cell(cell),
                             value.name.empty() ? "" : value.name + ':', type_name(value.type),
                             value.type.kind == Kind::bytes ? ", which takes hex digits" : ""));
}

void RowParser::append_records(const Records& rows, RecordBuffer& to) const {
  const Bytes room = to.append_unset(count_records(rows), record_size_);
  std::ranges::fill(room, std::byte{});
  std::byte* record = room.data();
  CsvCells csv(separator_.value_or(','));
  std::vector<std::string_view> cells;
  for (std::size_t i = 0; i < rows.count(); ++i) {
    const std::string_view content = content_of(rows[i]);
    if (is_skipped(content)) continue;
    try {
      is_csv_ ? csv.split(content, cells_ + 1) : split_line(content, cells);
      if (cells.empty() && keeps_empty_rows_) cells.emplace_back();
      require_cells(is_csv_ ? csv.size() : cells.size());
      for (const Value& value : values_)
        store(value, is_csv_ ? csv.unquoted(csv.written(value.cell)) : cells[value.cell], record);
    } catch (const RowError& error) {
      throw BadRow(error, i);
    }
    record += record_size_;
  }
}

Options options_for_rows(const Options& options) {
  return {.from = options.from,
          .first_header = options.first_header || options.from == Format::lines,
          .field_separator = options.field_separator,
          .zero_terminated = options.zero_terminated,
          .header_lines = options.header_lines,
          .comment = options.comment,
          .no_header = options.no_header};
}

Options options_for_records(Options options) {
  options.first_header = options.zero_terminated = options.no_header = false;
  options.field_separator.reset();
  options.header_lines = 0;
  options.comment.clear();
  return options;
}

}  // namespace vastsort
