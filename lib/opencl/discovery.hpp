// Finding a device, and what it can do.
#pragma once

#include <string>

#include "opencl/api.hpp"
#include "opencl/tuning.hpp"

namespace vastsort::opencl {

/// `name` is "gpu", "opencl" or a number from list_devices(). For the first two, `turn` goes round the
/// devices of the best kind, best first. `least_speed` is as in DeviceRequest.
cl_device_id find_device(const std::string& name, unsigned turn = 0, double least_speed = 0);

/// A GPU's arithmetic lanes times their clock, as a share of an H100's. OpenCL tells no memory bandwidth, but
/// makers keep that in step.
double relative_speed(cl_device_id device);

std::string device_name(cl_device_id device);
Traits device_traits(cl_device_id device);

}  // namespace vastsort::opencl
