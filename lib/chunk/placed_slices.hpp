// The slices of a chunk of text whose places a device has ordered.
#pragma once

#include <array>

#include "chunk/record_place.hpp"
#include "plan/sort_context.hpp"

namespace vastsort {

class PlacedSlices {
 public:
  /// The places must outlive it, and each tie among them must fit in a slice.
  PlacedSlices(SortContext& context, std::span<const RecordPlace> places);

  /// Each slice gathers its records and settles their ties. It must outlive them.
  SliceStream slices() const;

 private:
  /// The whole ties of one slice.
  struct Cut {
    std::span<const RecordPlace> places;
    std::array<std::uint32_t, 2> offsets{};  // Of its bytes. A heavy record, which is not copied, needs them.
    bool has_ties = false;

    std::size_t weight() const { return offsets[1] + places.size() * weight_of_offset; }
  };

  std::vector<Cut> cuts_from(std::span<const RecordPlace> places, std::size_t first, std::size_t end) const;
  Records make(const Cut& cut, Scratch& scratch) const;

  SortContext& context_;
  const std::size_t slice_weight_;
  std::vector<Cut> cuts_;
};

}  // namespace vastsort
