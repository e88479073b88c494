#include "opencl/discovery.hpp"

#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <tuple>

#include "opencl/device_sorter.hpp"
#include "opencl/signal_guard.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace opencl {
namespace {

constexpr cl_uint nvidia_vendor = 0x10DE;
constexpr cl_uint amd_vendor = 0x1002;

template <class Value>
Value property(cl_device_id device, cl_device_info name) {
  return query<Value>(clGetDeviceInfo, device, name);
}

/// A platform that fails to answer has no devices, so that one broken driver does not hide the others.
std::vector<cl_device_id> devices_of_type(cl_device_type type) {
  static std::mutex starting;  // Some drivers show no devices to a second thread while they start.
  const std::lock_guard lock(starting);
  const SignalGuard guard;
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    devices.resize(devices.size() + count);
    check(clGetDeviceIDs(platform, type, count, &*(devices.end() - count), nullptr), "list its devices");
  }
  return devices;
}

std::string kind_of(cl_device_id device) {
  const auto type = property<cl_device_type>(device, CL_DEVICE_TYPE);
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? "gpu" : (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu" : "accelerator";
}

bool is_usable(cl_device_id device) {
  return property<cl_bool>(device, CL_DEVICE_AVAILABLE) &&
         property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) &&
         property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE);
}

/// A compute unit is a whole multiprocessor to NVIDIA and AMD, but one narrow vector engine to Intel.
unsigned lanes_per_compute_unit(cl_uint vendor) {
  return vendor == nvidia_vendor || vendor == amd_vendor ? 64 : 8;
}

std::vector<cl_device_id> usable_devices(cl_device_type type) {
  std::vector<cl_device_id> devices = devices_of_type(type);
  std::erase_if(devices, [](cl_device_id device) { return !is_usable(device); });
  return devices;
}

/// An integrated GPU draws on the CPU's memory bandwidth, which is what bounds a sort.
bool is_integrated(cl_device_id device) {
  return property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
}

void keep_fast_gpus(std::vector<cl_device_id>& gpus, double least_speed) {
  const std::string name = device_name(gpus.front());
  std::erase_if(gpus,
                [&](cl_device_id gpu) { return is_integrated(gpu) || relative_speed(gpu) < least_speed; });
  if (!gpus.empty()) return;
  throw DeviceError(fmt::format("the OpenCL GPU {} is unlikely to beat the CPU; --device gpu takes it anyway",
                                quote(name)));
}

cl_device_id best_device(std::vector<cl_device_id> devices, unsigned turn) {
  const auto merit = [](cl_device_id device) {
    const Traits traits = device_traits(device);
    return std::tuple(std::pair(!traits.is_cpu, !is_integrated(device)), relative_speed(device),
                      traits.memory);
  };
  if (devices.empty()) return nullptr;
  std::ranges::stable_sort(devices, std::greater(), merit);
  const auto kind = [&](cl_device_id device) { return std::get<0>(merit(device)); };
  return devices[turn % std::ranges::count(devices, kind(devices[0]), kind)];
}

[[noreturn]] void fail_to_find(std::string_view wanted) {
  const std::vector<DeviceInfo> devices = list_devices();
  std::string found;
  for (const DeviceInfo& device : devices) {
    found += fmt::format("{}{} ({}, {})", found.empty() ? "" : ", ", device.number, printable(device.name),
                         device.kind);
  }
  std::string advice = missing_driver_advice(devices);
  if (advice.empty()) advice = "install an OpenCL driver for the device, or use --device cpu";
  throw DeviceError(fmt::format("no usable {}: OpenCL found {}; {}", wanted,
                                found.empty() ? "no device" : "only " + found, advice));
}

}  // namespace

double relative_speed(cl_device_id device) {
  constexpr double h100_lane_megahertz = 132.0 * 64 * 1980;
  const double units = property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  return units * lanes_per_compute_unit(property<cl_uint>(device, CL_DEVICE_VENDOR_ID)) *
         property<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY) / h100_lane_megahertz;
}

cl_device_id find_device(const std::string& name, unsigned turn, double least_speed) {
  if (name == "gpu" || name == "opencl") {
    // Asking for GPUs alone spares the start of drivers for the CPU.
    std::vector<cl_device_id> gpus = usable_devices(CL_DEVICE_TYPE_GPU);
    if (least_speed > 0 && !gpus.empty()) keep_fast_gpus(gpus, least_speed);
    cl_device_id device = best_device(gpus, turn);
    if (device == nullptr && name == "opencl") device = best_device(usable_devices(CL_DEVICE_TYPE_ALL), turn);
    if (device == nullptr) fail_to_find(name == "gpu" ? "GPU" : "OpenCL device");
    return device;
  }
  const std::vector<cl_device_id> devices = devices_of_type(CL_DEVICE_TYPE_ALL);
  std::size_t number = devices.size();
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data(), end, number).ptr != end || number >= devices.size() ||
      !is_usable(devices[number])) {
    fail_to_find("device " + quote(name));
  }
  return devices[number];
}

std::string device_name(cl_device_id device) {
  return property<std::string>(device, CL_DEVICE_NAME);
}

Traits device_traits(cl_device_id device) {
  Traits traits;
  traits.is_cpu = kind_of(device) == "cpu";
  traits.shares_host_memory = traits.is_cpu || is_integrated(device);
  traits.memory = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  traits.largest_buffer = property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  traits.local_memory = property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  traits.compute_units = property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  std::vector<std::size_t> sides(property<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, std::span(sides).size_bytes(), sides.data(),
                        nullptr),
        "answer a query");
  traits.largest_group = std::min(sides.at(0), property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  const auto extensions = property<std::string>(device, CL_DEVICE_EXTENSIONS);
  if (property<cl_uint>(device, CL_DEVICE_VENDOR_ID) == nvidia_vendor &&
      extensions.find("cl_nv_compiler_options") != std::string::npos) {
    traits.nvidia_capability = 10 * property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                               property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  }
  const auto platform = property<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  traits.driver_caches_programs =
      query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "Portable Computing Language";
  return traits;
}

}  // namespace opencl

std::vector<DeviceInfo> list_devices() {
  using namespace opencl;
  std::vector<DeviceInfo> list;
  for (cl_device_id device : devices_of_type(CL_DEVICE_TYPE_ALL)) {
    const Traits traits = device_traits(device);
    const auto platform = property<cl_platform_id>(device, CL_DEVICE_PLATFORM);
    list.push_back({.number = static_cast<unsigned>(list.size()),
                    .platform = query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
                    .name = device_name(device),
                    .kind = kind_of(device),
                    .memory = traits.memory,
                    .largest_buffer = traits.largest_buffer,
                    .local_memory = traits.local_memory,
                    .largest_work_group = traits.largest_group,
                    .compute_units = traits.compute_units});
  }
  return list;
}

std::string missing_driver_advice(std::span<const DeviceInfo> devices) {
  if (std::ranges::any_of(devices, [](const DeviceInfo& device) { return device.kind == "gpu"; })) return {};
  for (const char* library : {"libnvidia-opencl.so.1", "libamdocl64.so"}) {
    // Never closed: drivers do not expect to be unloaded.
    if (dlopen(library, RTLD_LAZY | RTLD_LOCAL) == nullptr) continue;
    return fmt::format(
        "the GPU driver {0} is installed but lists no device; to register it, write '{0}' to "
        "/etc/OpenCL/vendors/gpu.icd, or to gpu.icd in a folder that OCL_ICD_VENDORS names",
        library);
  }
  return {};
}

}  // namespace vastsort
