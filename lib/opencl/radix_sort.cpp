#include "opencl/radix_sort.hpp"

#include <algorithm>
#include <numeric>

#include "opencl/program.hpp"

namespace vastsort::opencl {
namespace {

constexpr unsigned stripes_per_compute_unit = 16;
constexpr unsigned most_tiles_per_stripe = 8;  // See "Loops" in docs/opencl.md.

/// Only on NVIDIA is a group that has started sure to go on while another waits for it.
bool is_chained(const Geometry& geometry) {
  return geometry.ptx != 0;
}

std::uint64_t most_stripes(const Traits& traits, const Geometry& geometry, std::uint64_t tiles) {
  const std::uint64_t busy = std::uint64_t{stripes_per_compute_unit} * traits.compute_units;
  return is_chained(geometry) ? busy : std::max(busy, ceiling(tiles, most_tiles_per_stripe));
}

std::uint64_t tile_table_bytes(const Traits& traits, const Geometry& geometry, std::uint64_t count) {
  const std::uint64_t tiles = ceiling(count, geometry.tile());
  if (is_chained(geometry)) return tiles * RadixSort::digits * sizeof(cl_ulong);
  return std::min(tiles, most_stripes(traits, geometry, tiles)) * RadixSort::digits * sizeof(cl_uint);
}

}  // namespace

RadixSort::RadixSort(Device& device, const WordShape& shape, const Geometry& geometry,
                     std::span<const KeyAtom> float_atom)
    : device_(device),
      geometry_(geometry),
      passes_(float_atom.empty() ? shape.word_bytes : 1),
      chained_(is_chained(geometry)),
      starts_(passes_ * (digits + 1)) {
  const Program program(device, shape, geometry, {"group.cl", "radix.cl"},
                        {{"CHAINED", chained_}, {"FLOAT_ATOM", float_atom}});
  survey_ = program.kernel("radix_survey");
  scatter_ = program.kernel("radix_scatter");
  if (chained_) return;
  count_stripes_ = program.kernel("radix_count_stripes");
  scan_stripes_ = program.kernel("radix_scan_stripes");
}

std::uint64_t RadixSort::table_bytes(const Traits& traits, const Geometry& geometry, cl_uint passes,
                                     std::uint64_t count) {
  return passes * (digits + 1) * sizeof(cl_uint) + tile_table_bytes(traits, geometry, count);
}

std::uint64_t RadixSort::table_bytes(std::uint64_t count) const {
  return table_bytes(device_.traits(), geometry_, passes_, count);
}

void RadixSort::reserve(std::uint64_t count) {
  table_.reset();
  device_starts_ = device_.allocate(std::span(starts_).size_bytes());
  table_ = device_.allocate(tile_table_bytes(device_.traits(), geometry_, count));
}

bool RadixSort::sort(Arrays data, Arrays spare, cl_uint first, cl_uint count) {
  if (count == 0) return false;
  const std::uint64_t tiles = ceiling(count, geometry_.tile());
  const cl_uint stripe = geometry_.tile() * ceiling(tiles, most_stripes(device_.traits(), geometry_, tiles));
  const cl_uint stripes = ceiling(count, stripe);
  const Bytes start_bytes = std::as_writable_bytes(std::span(starts_));
  device_.fill(device_starts_.get(), 0, start_bytes.size());
  if (chained_) device_.fill(table_.get(), 0, tile_table_bytes(device_.traits(), geometry_, count));
  device_.run(survey_, stripes, data.words, first, count, stripe, device_starts_.get());
  device_.read(device_starts_.get(), 0, start_bytes);

  std::vector<cl_uint> needed_passes;
  for (cl_uint pass = 0; pass < passes_; ++pass) {
    const auto totals = std::span(starts_).subspan(pass * digits, digits);
    if (std::reduce(totals.begin(), totals.end(), std::uint64_t{0}) != count)
      fail_for_result("digits were miscounted");
    if (std::ranges::max(totals) < count) needed_passes.push_back(pass);
    std::exclusive_scan(totals.begin(), totals.end(), totals.begin(), cl_uint{0});
  }
  device_.write(device_starts_.get(), 0, start_bytes);

  for (const cl_uint pass : needed_passes) {
    if (!chained_) {
      device_.run(count_stripes_, stripes, data.words, first, count, stripe, pass, table_.get());
      device_.run(scan_stripes_, digits, table_.get(), stripes);
    }
    device_.run(scatter_, chained_ ? tiles : stripes, data.words, data.indices, spare.words, spare.indices,
                first, count, stripe, pass, device_starts_.get(), table_.get());
    std::swap(data, spare);
  }
  return needed_passes.size() % 2 == 1;
}

std::unique_ptr<WordSort> make_radix_sort(Device& device, const WordShape& shape, const Tuning& tuning) {
  return std::make_unique<RadixSort>(device, shape, tuning.radix);
}

}  // namespace vastsort::opencl
