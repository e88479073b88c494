// Chooses how to read a key that has no TYPE, from its cells in the first rows.
#pragma once

#include <span>

#include "format/tables/cell_text.hpp"
#include "format/tables/table_keys.hpp"

namespace vastsort {

/// The plain reading, unless most cells are numbers or dates and it would misread some. Then the one reading
/// that fits all cells with a digit. Fails if there is none, or several. The names are for that message.
CellReading survey_cells(std::span<const PaddedText> cells, std::string_view key_name,
                         std::string_view input_name);

}  // namespace vastsort
