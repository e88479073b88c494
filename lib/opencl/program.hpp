// Programs made of the embedded kernel files, specialised for a shape and a geometry.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "opencl/device.hpp"

namespace vastsort::opencl {

/// A compiled kernel cannot run in groups as large as its device's limit, or takes more local memory than its
/// arrays add up to.
struct KernelTooLarge : DeviceError {
  explicit KernelTooLarge(std::optional<std::size_t> size)
      : DeviceError("a kernel is too large for the OpenCL device; use --device cpu"), group(size) {}
  std::optional<std::size_t> group;  // The size refused, if that is the cause.
};

/// A line of source that defines a name as a number, or as initialisers for atoms. No atoms, no line.
struct Macro {
  Macro(std::string_view name, unsigned value);
  Macro(std::string_view name, std::span<const KeyAtom> atoms);
  std::string line;
};

class Program {
 public:
  Program(const Device& device, const WordShape& shape, const Geometry& geometry,
          std::initializer_list<std::string_view> files, std::initializer_list<Macro> macros = {});

  Kernel kernel(const char* name) const;

 private:
  const Device& device_;
  Geometry geometry_;
  ProgramHandle handle_;
};

/// Returns make(tuning) for the best tuning whose kernels the device can run.
auto make_tuned(Device& device, const WordShape& shape, const auto& make) {
  for (;;) {
    try {
      return make(tune(device.traits(), shape));
    } catch (const KernelTooLarge& refusal) {
      if (!(refusal.group ? device.halve_largest_group(*refusal.group) : device.halve_local_memory())) throw;
    }
  }
}

}  // namespace vastsort::opencl
