// The count and the sums at the end of a group. See RecordForms.
#pragma once

#include "plan/record_forms.hpp"
#include "record/record_buffer.hpp"

namespace vastsort {

/// The members of groups are either records, or groups that have totals already.
enum class Members { records, groups };

/// Appends a group for each stretch of members from one of `starts` up to the next, or up to `end`.
void append_groups(const RecordForms& forms, const Records& members, Members kind,
                   std::span<const std::uint32_t> starts, std::size_t end, RecordBuffer& to);

/// Appends a group for each record.
void append_lone_groups(const RecordForms& forms, const Records& records, RecordBuffer& to);

/// Adds further members to a group.
void add_to_group(const RecordForms& forms, const Records& members, Members kind, Bytes group);

std::uint64_t count_in(const RecordForms& forms, ConstBytes group);
void set_count(const RecordForms& forms, Bytes group, std::uint64_t count);

/// Fails if a sum of one of the groups does not fit its field.
void require_sums_fit(const RecordForms& forms, const Records& groups);

}  // namespace vastsort
