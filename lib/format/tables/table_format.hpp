// What CSV and JSON Lines share: their keys, and the first rows that settle how those are read.
#pragma once

#include "format/tables/cell_text.hpp"
#include "format/tables/table_keys.hpp"
#include "format/tables/tables.hpp"

namespace vastsort {

class TableFormat : public TextFormat {
 public:
  RowOrder order() const override;

 protected:
  TableFormat(const Options& options, std::string_view name, const TableUse& use);

  /// The first rows after `header_size` bytes. They last until `peek` is called again, and the last may lack
  /// its line end.
  std::vector<std::string_view> first_rows(const Peek& peek, std::size_t header_size) const;

  /// Gives each key without a TYPE its reading: that of `like`, or else the one that suits its cells.
  void settle_readings(std::span<const std::vector<PaddedText>> cells_of_keys, const TextFormat* like);

  std::vector<TableKey> keys_;
  std::string first_name_;
  bool spelling_matters_;
};

}  // namespace vastsort
