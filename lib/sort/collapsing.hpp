// Collapses repeated lines as they are read, for -u and --count.
#pragma once

#include <string_view>

#include "plan/record_forms.hpp"
#include "record/source.hpp"

namespace vastsort {

/// Whether only the same bytes make the same key, and the first rows of the input repeat enough.
bool collapsing_pays(const RecordForms& forms, std::string_view first_rows);

/// Gives the records as groups, in another order, with most repeats already joined. It takes `table_bytes`
/// for each thread, and adds the number of records that it reads to `records_read`.
std::unique_ptr<Source> collapsed(std::unique_ptr<Source> records, const RecordForms& forms,
                                  std::size_t table_bytes, std::atomic<std::uint64_t>& records_read);

}  // namespace vastsort
