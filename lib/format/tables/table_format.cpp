#include "format/tables/table_format.hpp"

#include "format/tables/cell_survey.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::size_t surveyed_rows = 1000;

// The surveyed bytes are held outside the budget, so very long rows make the survey shorter.
constexpr std::size_t first_survey_peek = 64 << 10;
constexpr std::size_t last_survey_peek = 4 << 20;

// For planning memory: a lead and an end, or a number or a date that is longer than its text.
constexpr std::size_t planned_bytes_per_cell = 5;

}  // namespace

TableFormat::TableFormat(const Options& options, std::string_view name, const TableUse& use)
    : keys_(parse_table_keys(options)), first_name_(name), spelling_matters_(use.spelling_matters) {}

RowOrder TableFormat::order() const {
  const bool may_double = std::ranges::any_of(keys_, [&](const TableKey& key) {
    return key.reading.type == CellType::version || (spelling_matters_ && !key.reading.is_typed);
  });
  return {.key_bytes_per_byte = may_double ? 2U : 1U,
          .key_bytes_per_row = planned_bytes_per_cell * keys_.size() + 1};
}

std::vector<std::string_view> TableFormat::first_rows(const Peek& peek, std::size_t header_size) const {
  std::vector<std::uint32_t> ends(surveyed_rows);
  for (std::size_t bytes = first_survey_peek;; bytes *= 2) {
    const std::string_view text = peek(header_size + bytes).substr(header_size);
    const std::size_t count = find_rows(text, ends);
    const bool is_all = text.size() < bytes;
    if (count < surveyed_rows && !is_all && bytes < last_survey_peek) continue;

    std::vector<std::string_view> rows;
    std::size_t start = 0;
    for (const std::size_t end : std::span(ends).first(count)) {
      rows.push_back(text.substr(start, end - start));
      start = end;
    }
    if (is_all && count < surveyed_rows && start < text.size()) rows.push_back(text.substr(start));
    return rows;
  }
}

void TableFormat::settle_readings(std::span<const std::vector<PaddedText>> cells_of_keys,
                                  const TextFormat* like) {
  const auto* const model = dynamic_cast<const TableFormat*>(like);
  if (like != nullptr && model == nullptr) fail("{} is a table, but the input is not", first_name_);
  // An empty table has no columns, and no rows to compare.
  const bool follows_model = model != nullptr && !model->keys_.empty() && !keys_.empty();
  if (follows_model && model->keys_.size() != keys_.size()) {
    fail("{} has {} columns, but {} has {}; name those to compare with -k", first_name_, keys_.size(),
         model->first_name_, model->keys_.size());
  }
  for (std::size_t key = 0; key < keys_.size(); ++key) {
    CellReading& reading = keys_[key].reading;
    if (follows_model) {
      reading = model->keys_[key].reading;
    } else if (!reading.is_typed) {
      reading = survey_cells(cells_of_keys[key], keys_[key].name, first_name_);
    }
  }
}

}  // namespace vastsort
