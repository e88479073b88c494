#include "opencl/session.hpp"

#include <algorithm>

#include "opencl/discovery.hpp"
#include "runtime/message.hpp"

namespace vastsort::opencl {

std::unique_ptr<Device> open_device(const DeviceRequest& request) {
  cl_device_id id = find_device(request.device, request.turn, request.least_speed);
  return std::make_unique<Device>(id, device_traits(id), request.time_kernels);
}

std::uint64_t memory_budget(const Traits& traits, const DeviceRequest& request) {
  std::uint64_t budget = traits.memory - traits.memory / 8;  // The driver and the display need some too.
  if (request.device_memory != 0) budget = std::min(budget, request.device_memory);
  if (traits.shares_host_memory && request.host_memory != 0) budget = std::min(budget, request.host_memory);
  return budget;
}

void fail_for_memory(const Traits& traits, const DeviceRequest& request, std::uint64_t needed,
                     std::string_view purpose) {
  const std::uint64_t budget = memory_budget(traits, request);
  const char* remedy = budget == request.device_memory ? "raise --device-memory or "
                       : budget == request.host_memory ? "raise -S or "
                                                       : "";
  throw DeviceError(fmt::format("{} takes {} on the OpenCL device, which may use only {}; {}use --device cpu",
                                purpose, format_size(needed), format_size(budget), remedy));
}

}  // namespace vastsort::opencl
