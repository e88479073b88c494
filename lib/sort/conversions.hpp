// Sources that change the form of another source's records. See RecordForms.
#pragma once

#include "plan/record_forms.hpp"
#include "record/source.hpp"

namespace vastsort {

/// Rewrites records, of which the first is the source's record `first`. Called from many threads.
using Conversion = std::function<void(const Records& from, std::uint64_t first, std::byte* to)>;

/// For records of one size, from a source that has no least capacity.
std::unique_ptr<Source> converted(std::unique_ptr<Source> records, std::size_t old_size, std::size_t new_size,
                                  Conversion convert);

/// Turns input records into those that a chunk holds. With an index, the first gets `first_position`.
/// Rows of text come in that form already.
std::unique_ptr<Source> as_chunk_records(std::unique_ptr<Source> input, const RecordForms& forms,
                                         std::uint64_t first_position = 0);

/// What the size of the input becomes there.
SourceSize size_as_chunk_records(const SourceSize& input, const RecordForms& forms);

/// Turns a chunk's records into groups of one. The forms must outlive it.
std::unique_ptr<Source> as_groups(std::unique_ptr<Source> records, const RecordForms& forms);

}  // namespace vastsort
