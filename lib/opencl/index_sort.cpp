// A key longer than a word is sorted a word at a time. Each round starts at the first key byte in which any
// tied records differ, and sorts by the tie and the bytes from there on.
// A position in the key is 8 * atom + byte.
#include <algorithm>
#include <bit>

#include "opencl/program.hpp"
#include "opencl/record_sort.hpp"

namespace vastsort::opencl {
namespace {

constexpr cl_uint nowhere = CL_UINT_MAX;
constexpr unsigned search_groups_per_compute_unit = 8;
constexpr unsigned most_atoms_per_work_item = 1024;  // See "Loops" in docs/opencl.md.

}  // namespace

WordShape IndexSort::shape_for(const KeyOrder& order) {
  return {.word_bytes = code_bytes(order.atoms()) <= 4 ? 4U : 8U, .indexed = true};
}

IndexSort::IndexSort(Device& device, const KeyOrder& order, Algorithm algorithm)
    : device_(device),
      record_size_(order.record_size()),
      atoms_(order.atoms().begin(), order.atoms().end()),
      shape_(shape_for(order)),
      kernels_(device, shape_.word_bytes),
      words_(make_tuned_sort(algorithm, device, shape_)) {}

std::uint64_t IndexSort::scratch_bytes(std::uint64_t count) const {
  return std::span(atoms_).size_bytes() + sizeof(cl_uint) + words_->table_bytes(count) +
         2 * count * (shape_.word_bytes + sizeof(cl_uint));
}

void IndexSort::reserve(std::uint64_t count) {
  arrays_.clear();
  words_->reserve(count);
  if (!device_atoms_) device_atoms_ = upload_table<KeyAtom>(device_, atoms_);
  if (!found_) found_ = device_.allocate(sizeof(cl_uint));
  for (int copy = 0; copy < 2; ++copy) {
    arrays_.push_back(device_.allocate(count * shape_.word_bytes));
    arrays_.push_back(device_.allocate(count * sizeof(cl_uint)));
  }
}

/// Moves `position` on by up to `most` key bytes, and returns by how many.
cl_uint IndexSort::take_bytes(cl_uint& position, cl_uint most) const {
  cl_uint taken = 0;
  for (; taken < most && position / 8 < atoms_.size(); ++taken) {
    const bool ends_atom = position % 8 + 1 == atom_code_size(atoms_[position / 8]);
    position = ends_atom ? (position / 8 + 1) * 8 : position + 1;
  }
  return taken;
}

/// The window doubles, so a search reads at most twice the bytes that it skips.
cl_uint IndexSort::first_difference(cl_mem records, cl_uint count, cl_uint position, const Arrays* sorted) {
  const Kernel& kernel = kernels_.first_difference;
  const Arrays arrays = sorted != nullptr ? *sorted : Arrays{};
  for (cl_uint first = position / 8, window = 1; first < atoms_.size(); first += window, window *= 2) {
    const cl_uint end = std::min<std::size_t>(first + window, atoms_.size());
    const cl_uint ways = std::min<std::size_t>(window, kernel.group);
    const std::uint64_t enough = std::max<std::uint64_t>(
        device_.traits().compute_units * search_groups_per_compute_unit,
        ceiling(std::uint64_t{count} * window, kernel.group * most_atoms_per_work_item));
    const std::uint64_t groups = std::min(ceiling(std::uint64_t{count} * ways, kernel.group), enough);
    device_.fill(found_.get(), nowhere, sizeof(cl_uint));
    device_.run(kernel, groups, records, record_size_, count, device_atoms_.get(), first, end, ways,
                cl_uint{sorted != nullptr}, arrays.words, arrays.indices, found_.get());
    const cl_uint found = device_.read_number(found_.get());
    if (found == nowhere) continue;
    // A search that does not move on would be repeated for ever.
    if (found < position || found / 8 >= end) fail_for_result("tied keys are not equal");
    return found;
  }
  return nowhere;
}

cl_mem IndexSort::sorted_indices(cl_mem records, cl_uint count) {
  Arrays data{arrays_[0].get(), arrays_[1].get()};
  Arrays spare{arrays_[2].get(), arrays_[3].get()};
  const bool long_key = code_bytes(atoms_) > shape_.word_bytes;
  cl_uint start = long_key ? first_difference(records, count, 0, nullptr) : 0;
  cl_uint end = start;
  cl_uint bytes = take_bytes(end, shape_.word_bytes);
  kernels_.for_each(kernels_.first_words, count, records, record_size_, count, device_atoms_.get(), start,
                    bytes, data.words, data.indices);
  while (bytes > 0) {
    if (words_->sort(data, spare, 0, count)) std::swap(data, spare);
    start = end = first_difference(records, count, end, &data);
    bytes = take_bytes(end, std::countl_zero(std::uint64_t{count}) / 8);  // The rest numbers the tie.
    if (bytes == 0) break;
    kernels_.for_each(kernels_.next_words, count, records, record_size_, count, device_atoms_.get(), start,
                      bytes, data.words, data.indices, spare.words);
    std::swap(data.words, spare.words);
  }
  return data.indices;
}

bool IndexSort::sort(cl_mem records, cl_mem spare, cl_uint count) {
  positions_ = sorted_indices(records, count);
  kernels_.gather(records, record_size_, positions_, count, spare);
  return true;
}

void IndexSort::argsort(cl_mem records, cl_uint count, cl_mem wide_positions) {
  kernels_.for_each(kernels_.widen_indices, count, sorted_indices(records, count), count, wide_positions);
}

}  // namespace vastsort::opencl
