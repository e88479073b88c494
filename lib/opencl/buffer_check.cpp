#include "opencl/buffer_check.hpp"

#include <algorithm>

#include "opencl/record_sort.hpp"

namespace vastsort::opencl {
namespace {

constexpr std::uint64_t readable_part_bytes = 4 << 20;  // Long enough to hide a wait for the answer.

}  // namespace

BufferCheck::BufferCheck(Device& device, const KeyOrder& order)
    : device_(device),
      record_size_(order.record_size()),
      atom_count_(order.atoms().size()),
      atoms_(upload_table(device, order.atoms())),
      totals_(device.allocate(sizeof(Totals))) {
  const WordShape shape = shape_for(order);
  make_tuned(device, shape, [&](const Tuning& tuning) {
    const Program program(device, shape, tuning.records, {"atoms.cl", "checks.cl"});
    tile_ = tuning.records.tile();
    keys_ = program.kernel("check_keys");
    positions_ = program.kernel("check_positions");
    gather_ = program.kernel("check_gather");
  });
}

BufferCheck::Totals BufferCheck::run(const Kernel& kernel, std::uint64_t groups, const auto&... arguments) {
  Totals totals{};
  device_.fill(totals_.get(), 0, sizeof totals);
  device_.run(kernel, groups, arguments..., totals_.get());
  device_.read(totals_.get(), 0, std::as_writable_bytes(std::span(&totals, 1)));
  return totals;
}

/// No kernel may read a write-only buffer, so `work` then gets copies of its parts. They overlap by a value.
void BufferCheck::read_in_parts(cl_mem buffer, cl_uint count, std::uint64_t size, const auto& work) {
  if ((query<cl_mem_flags>(clGetMemObjectInfo, buffer, CL_MEM_FLAGS) & CL_MEM_WRITE_ONLY) == 0) {
    return work(buffer, 0, count);
  }
  const cl_uint most = std::min<std::uint64_t>(readable_part_bytes / size + 2, count);
  const Buffer part = device_.allocate(most * size);
  for (cl_uint first = 0;; first += most - 1) {
    const cl_uint values = std::min(most, count - first);
    device_.copy(buffer, first * size, part.get(), 0, values * size);
    work(part.get(), first, values);
    if (first + values == count) return;
  }
}

std::uint64_t BufferCheck::hash_keys(cl_mem keys, cl_uint count) {
  const Totals totals = run(keys_, ceiling(count, tile_), keys, count);
  if (totals.right == 0) fail_for_result("a kernel did not run");  // The first key always counts.
  return totals.hash();
}

void BufferCheck::require_sorted_keys(cl_mem keys, cl_uint count, std::uint64_t hash) {
  const Totals totals = run(keys_, ceiling(count, tile_), keys, count);
  if (totals.right != count) fail_for_result("records are out of order");
  if (totals.hash() != hash) fail_for_result("records were lost or changed");
}

void BufferCheck::require_stable_order(cl_mem records, cl_uint count, PositionArray positions) {
  read_in_parts(positions.buffer, count, positions.bytes, [&](cl_mem part, cl_uint /*first*/, cl_uint size) {
    const Totals totals = run(positions_, ceiling(size, positions_.group), records, record_size_, count,
                              atoms_.get(), atom_count_, part, positions.bytes, size);
    if (totals.right != size) fail_for_result("records are out of order");
  });
}

void BufferCheck::require_gathered(cl_mem records, cl_uint count, PositionArray positions, cl_mem output,
                                   cl_uint output_count) {
  const cl_uint unit_bytes = record_size_ % sizeof(cl_uint) == 0 ? sizeof(cl_uint) : 1;
  const cl_uint record_units = record_size_ / unit_bytes;
  read_in_parts(output, output_count, record_size_, [&](cl_mem part, cl_uint first, cl_uint size) {
    const cl_ulong units = cl_ulong{size} * record_units;
    const Totals totals = run(gather_, ceiling(units, tile_), records, record_units, unit_bytes, count,
                              positions.buffer, positions.bytes, first, part, units);
    if (totals.right != static_cast<cl_uint>(units)) fail_for_result("records were lost or changed");
  });
}

}  // namespace vastsort::opencl
