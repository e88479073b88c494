#include "input/row_costs.hpp"

#include <array>
#include <cmath>

#include "format/keyed_rows.hpp"

namespace vastsort {
namespace {

/// Keys of so much text tell their sizes well enough, in a small part of a millisecond.
constexpr std::size_t keyed_sample_rows = 256;

}  // namespace

RowCosts::RowCosts(const HeaderReader& headers, const KeyedRows* keyed)
    : keyed_(keyed), parser_(headers.parser()), first_(sampled(*headers.text(), headers.first_rows())) {}

/// Bytes that keys add are taken to be the same for each row, as far as the format says that they can be.
RowCost RowCosts::measured(std::size_t text_bytes, std::size_t rows, std::size_t record_bytes) const {
  const std::size_t added = left_after(record_bytes, keyed_->is_indexed() ? 0 : text_bytes);
  const std::size_t by_rows = std::min(added, keyed_->bytes_for(0, rows));
  return {static_cast<double>(record_bytes - by_rows) / static_cast<double>(text_bytes),
          weight_of_offset + static_cast<double>(by_rows) / static_cast<double>(rows)};
}

RowCost RowCosts::sampled(const TextFormat& format, std::string_view sample) const {
  if (parser_ != nullptr) return {0, static_cast<double>(parser_->record_size())};
  if (keyed_ == nullptr) return {};
  std::array<std::uint32_t, keyed_sample_rows + 1> offsets{};
  const std::size_t count = format.find_rows(sample, std::span(offsets).subspan(1));
  try {
    if (count > 0) {
      RecordBuffer records;
      keyed_->append_records({bytes_of(sample).data(), offsets.data(), count}, 0, records);
      return measured(offsets[count], count, records.records().bytes().size());
    }
  } catch (const BadRow&) {  // NOLINT(bugprone-empty-catch): it is reported, with its line, when it is read.
  }
  return {static_cast<double>(keyed_->bytes_for(1, 0)),
          static_cast<double>(weight_of_offset + keyed_->bytes_for(0, 1))};
}

SourceSize RowCosts::size_of(std::span<const InputPart> parts) const {
  std::uint64_t bytes = 0;
  double rows = 0;
  for (const InputPart& part : parts) {
    const std::optional<std::uint64_t> size = part.size();
    if (!size) return {};
    bytes += *size;
    rows += std::ceil(static_cast<double>(*size) * part.file->contents().rows_per_byte);
  }
  const double weight = std::ceil(first_.of(static_cast<double>(bytes), rows));
  const double unstored = parser_ != nullptr ? 0 : rows * (weight_of_offset - sizeof(std::uint32_t));
  return {.input_bytes = bytes,
          .weight = static_cast<std::uint64_t>(weight),
          .memory = static_cast<std::uint64_t>(weight - unstored)};
}

}  // namespace vastsort
