// Stable sorting of records that already lie in an OpenCL buffer.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <cstddef>
#include <memory>

#include "vastsort/vastsort.hpp"

#pragma GCC visibility push(default)
namespace vastsort {

/// Works on buffers of the queue's context, for fewer than 2^32 - 2^20 records from the start of each.
/// A call starts after the commands already in the queue and returns when its result is complete.
/// Each result is checked on the device; a wrong one is a DeviceError.
/// It keeps its kernels and scratch buffers between calls, and serves one thread at a time.
class BufferSorter {
 public:
  /// Takes the layout from `type`, `record_size`, `fields`, `keys` and `reverse`, and honours `algorithm`,
  /// `device_memory` (a cap on scratch buffers), `time_kernels`, `progress` and `stop`, which is looked at
  /// before a call starts its work. Any other option is an Error.
  BufferSorter(cl_command_queue queue, const Options& options);
  BufferSorter(BufferSorter&&) noexcept;
  BufferSorter& operator=(BufferSorter&&) noexcept;
  ~BufferSorter();

  /// Sorts in place. If the device fails meanwhile, the buffer's contents are lost.
  Stats sort(cl_mem records, std::size_t count);

  /// Fills `index` with the input position of each record of the sorted order, as cl_ulong.
  Stats argsort(cl_mem records, std::size_t count, cl_mem index);

  /// Record i of `output` becomes record index[i] of `records`, for `index_count` cl_ulong positions.
  /// The buffers must not overlap. A position out of range is an Error that leaves `output` as it was.
  Stats permute(cl_mem records, std::size_t count, cl_mem index, std::size_t index_count, cl_mem output);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace vastsort
#pragma GCC visibility pop
