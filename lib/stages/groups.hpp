// Turning sorted records into groups of equal keys, and groups into output records. See Shape.
#pragma once

#include "io/sink.hpp"
#include "plan/shape.hpp"

namespace vastsort {

/// Makes a group of one chunk record, or copies a group.
void start_group(const Shape& shape, ConstBytes record, std::byte* group);

/// Adds the size and sums of `from` to those of `into`.
void add_group(const Shape& shape, const std::byte* from, std::byte* into);

/// Writes a group for each key to `to`. `order` is the shape's chunk or group order, as the records are.
/// `scratch` holds a number for each record. If the records are their own groups, they stay where they are.
ConstBytes collapse(const Shape& shape, const KeyOrder& order, ConstBytes sorted, std::byte* to,
                    std::uint32_t* scratch);

/// Writes output records to `to`, which may be where the groups are or before that. If the groups are their
/// own output, they stay where they are. A sum that overflows its field is an error.
ConstBytes finish_groups(const Shape& shape, ConstBytes groups, std::byte* to);

}  // namespace vastsort
