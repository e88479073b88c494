#include "format/tables/cell_codes.hpp"
#include "format/tables/cell_survey.hpp"
#include "format/text_format.hpp"
#include "invariants.hpp"

using namespace vastsort;

namespace {

std::string code_before(const TableKey& key, std::string_view cell, char slack) {
  const std::string padded = std::string(cell) + std::string(slack_bytes, slack);
  ByteBuilder code;
  CellCoder(key).append_cell({padded.data(), cell.size()}, code);
  return std::string(code.text());
}

// Codes depend on the cell alone, none starts another, and the plain readings agree on the order.
void require_sound_codes(const TableKey& key, std::string_view first, std::string_view second) {
  const std::string left = code_before(key, first, '1');
  const std::string right = code_before(key, second, '1');
  require(left == code_before(key, first, '-'));
  require(left == right || (!left.starts_with(right) && !right.starts_with(left)));
  if (!key.reading.is_plain()) return;
  const TableKey plain{.name = key.name, .descending = key.descending};
  require((left <=> right) == (code_before(plain, first, ' ') <=> code_before(plain, second, ' ')));
}

}  // namespace

/// The input is lines: what follows a key's name, and two cells.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::string_view rest(data, size);
  const std::string written = "k" + take_line(rest);
  const std::array cells{PaddedText(without_blanks(take_line(rest))), PaddedText(without_blanks(rest))};
  try {
    require_sound_codes({"k", {CellType::plain_dates}}, cells[0].text(), cells[1].text());
    TableKey key = parse_table_keys({.keys = {written}}).front();
    if (!key.reading.is_typed) key.reading = survey_cells(cells, key.name, "the input");
    require_sound_codes(key, cells[0].text(), cells[1].text());
  } catch (const Error& error) {
    require_one_line(error.what());
  }
  return 0;
}
