#include "opencl/api.hpp"

#include <fmt/format.h>

namespace vastsort::opencl {

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  const auto message = [&](std::string_view cause) {
    return fmt::format("OpenCL cannot {}: {} (error {})", action, cause, status);
  };
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
      throw OutOfMemory(message("the device is out of memory"));
    case CL_OUT_OF_RESOURCES:
      throw OutOfMemory(message("the device is out of resources or has failed"));
    case CL_OUT_OF_HOST_MEMORY:
      throw OutOfMemory(message("the driver is out of memory"));
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_INVALID_DEVICE:
      throw DeviceError(message("the device is busy or gone"));
    case CL_COMPILER_NOT_AVAILABLE:
      throw DeviceError(message("the driver has no compiler"));
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      throw DeviceError(message("the device has failed"));
    default:
      throw DeviceError(message("the driver refused"));
  }
}

void fail_for_result(std::string_view symptom) {
  throw DeviceError(fmt::format(
      "the OpenCL device gave a wrong result: {}; update its driver, or use --device cpu", symptom));
}

}  // namespace vastsort::opencl
