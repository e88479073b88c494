#include "spill/run_memory.hpp"

#include "plan/tuning.hpp"
#include "record/record_copy.hpp"

namespace vastsort {

RunMemory::RunMemory(MemoryBudget& budget, std::uint64_t overdraft)
    : budget_(budget),
      overdraft_(overdraft),
      slab_bytes_(std::clamp(std::bit_floor(budget.total() / tuning::slabs_per_budget),
                             tuning::least_slab_bytes, tuning::most_slab_bytes)) {}

bool RunMemory::open_slab(std::size_t least_bytes) {
  const std::size_t size = std::max(slab_bytes_, least_bytes);
  std::optional<Reservation> reservation = budget_.try_reserve(size, kept_free_, overdraft_);
  if (reservation) slabs_.push_back({std::move(*reservation), Buffer(size)});
  return reservation.has_value();
}

std::optional<Extent> RunMemory::keep(ConstBytes bytes) {
  // Whole cache lines, so that threads which copy side by side share none.
  const std::size_t taken = round_up(bytes.size(), cache_line);
  std::unique_lock lock(mutex_);
  const bool fits = !slabs_.empty() && slabs_.back().used + taken <= slabs_.back().memory.size();
  if (!fits && !open_slab(taken)) return std::nullopt;
  Slab& slab = slabs_.back();
  const Extent extent{slab.used, static_cast<std::uint32_t>(bytes.size()),
                      static_cast<std::uint32_t>(slabs_.size() - 1)};
  slab.used += taken;
  ++slab.extents;
  lock.unlock();
  copy_bytes(bytes, slab.memory.data() + extent.offset);
  return extent;
}

ConstBytes RunMemory::view(Extent extent) {
  const std::lock_guard lock(mutex_);
  return slabs_[extent.file].memory.bytes().subspan(extent.offset, extent.size);
}

void RunMemory::give_back(Extent extent) {
  Slab emptied;  // It is unmapped after the lock has gone.
  const std::lock_guard lock(mutex_);
  Slab& slab = slabs_[extent.file];
  if (--slab.extents == 0) std::swap(slab, emptied);
}

}  // namespace vastsort
