// Stable sorts of records that lie in a buffer on the device.
#pragma once

#include <memory>

#include "opencl/record_kernels.hpp"
#include "opencl/word_sort.hpp"
#include "record/key_order.hpp"

namespace vastsort::opencl {

class RecordSort {
 public:
  virtual ~RecordSort() = default;

  /// What reserve(count) allocates, and the largest buffer of it for each record.
  virtual std::uint64_t scratch_bytes(std::uint64_t count) const = 0;
  virtual std::uint64_t widest_scratch() const = 0;

  /// Lets go of earlier scratch first.
  virtual void reserve(std::uint64_t count) = 0;

  /// Enqueues the sort. `spare` is as large as `records`. Returns whether the result is in `spare`.
  virtual bool sort(cl_mem records, cl_mem spare, cl_uint count) = 0;

  /// The 32-bit input position of each record that was last sorted. Null for a sort of bare keys.
  virtual cl_mem positions() const { return nullptr; }
};

/// Sorts words that stand for the records, each with its record's position.
class IndexSort final : public RecordSort {
 public:
  IndexSort(Device& device, const KeyOrder& order, Algorithm algorithm);
  static WordShape shape_for(const KeyOrder& order);

  std::uint64_t scratch_bytes(std::uint64_t count) const override;
  std::uint64_t widest_scratch() const override { return shape_.word_bytes; }
  void reserve(std::uint64_t count) override;
  bool sort(cl_mem records, cl_mem spare, cl_uint count) override;
  cl_mem positions() const override { return positions_; }

  /// Enqueues writing the 64-bit input position of each record of the sorted order.
  void argsort(cl_mem records, cl_uint count, cl_mem wide_positions);

 private:
  cl_mem sorted_indices(cl_mem records, cl_uint count);
  cl_uint first_difference(cl_mem records, cl_uint count, cl_uint position, const Arrays* sorted);
  cl_uint take_bytes(cl_uint& position, cl_uint most) const;

  Device& device_;
  cl_uint record_size_;
  std::vector<KeyAtom> atoms_;
  WordShape shape_;
  RecordKernels kernels_;
  std::unique_ptr<WordSort> words_;
  Buffer device_atoms_, found_;
  std::vector<Buffer> arrays_;  // Words and indices, twice.
  cl_mem positions_ = nullptr;  // One of those.
};

/// Sorts keys that are whole words, in place of their words.
std::unique_ptr<RecordSort> make_bare_sort(Device& device, const WordShape& shape, Algorithm algorithm);

/// What a sort of such records moves.
WordShape shape_for(const KeyOrder& order);

std::unique_ptr<RecordSort> make_record_sort(Device& device, const KeyOrder& order, const WordShape& shape,
                                             Algorithm algorithm);

const char* algorithm_name(Algorithm algorithm);

}  // namespace vastsort::opencl
