#include "opencl/record_sort.hpp"

#include <algorithm>

namespace vastsort::opencl {

WordShape shape_for(const KeyOrder& order) {
  const std::span<const KeyAtom> atoms = order.atoms();
  const unsigned size = order.record_size();
  // The bare sort can keep the bits of zeros and NaNs only if the float is the whole key.
  const bool has_float_part = std::ranges::any_of(atoms, [&](KeyAtom atom) {
    return (atom.kind == ATOM_FLOAT || atom.kind == ATOM_BFLOAT) && atom.size < size;
  });
  if (!order.is_bare() || (size != 4 && size != 8) || has_float_part) return IndexSort::shape_for(order);
  const KeyAtom first = atoms.front();
  if (first.size == size && first.kind == ATOM_UNSIGNED && !first.big_endian && !first.descending) {
    return {.word_bytes = size};
  }
  return {.word_bytes = size, .bare_atoms = {atoms.begin(), atoms.end()}};
}

std::unique_ptr<RecordSort> make_record_sort(Device& device, const KeyOrder& order, const WordShape& shape,
                                             Algorithm algorithm) {
  if (shape.indexed) return std::make_unique<IndexSort>(device, order, algorithm);
  return make_bare_sort(device, shape, algorithm);
}

const char* algorithm_name(Algorithm algorithm) {
  return algorithm == Algorithm::bucket ? "bucket" : algorithm == Algorithm::bitonic ? "bitonic" : "radix";
}

}  // namespace vastsort::opencl
