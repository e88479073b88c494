#include "opencl/program.hpp"

#include <fmt/format.h>

#include <map>

#include "opencl/program_cache.hpp"

namespace vastsort::opencl {
namespace {

std::string file_source(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files{
#include "kernel_files.inc"
  };
  return fmt::format("#line 1 \"{}\"\n{}", name, files.at(name));
}

}  // namespace

Macro::Macro(std::string_view name, unsigned value) : line(fmt::format("#define {} {}\n", name, value)) {}

Macro::Macro(std::string_view name, std::span<const KeyAtom> atoms) {
  for (const KeyAtom atom : atoms) {
    line += fmt::format("{}{{{}, {}, {}, {}, {}}}", line.empty() ? "" : ", ", atom.offset, +atom.size,
                        +atom.kind, +atom.big_endian, +atom.descending);
  }
  if (!atoms.empty()) line = fmt::format("#define {} {}\n", name, line);
}

Program::Program(const Device& device, const WordShape& shape, const Geometry& geometry,
                 std::initializer_list<std::string_view> files, std::initializer_list<Macro> macros)
    : device_(device), geometry_(geometry) {
  const std::initializer_list<Macro> common{
      {"GROUP", geometry.group},         {"ITEMS", geometry.items},
      {"LANES", geometry.lanes},         {"PTX", geometry.ptx},
      {"INDEXED", shape.indexed},        {"WORD_BITS", 8 * shape.word_bytes},
      {"REGISTERS", geometry.registers}, {"BARE_ATOMS", shape.bare_atoms}};
  std::string source;
  for (const auto& list : {common, macros}) {
    for (const Macro& macro : list) source += macro.line;
  }
  source += file_source("key_encoding.h") + file_source("words.cl");
  for (const std::string_view file : files) source += file_source(file);

  std::string options = "-cl-std=CL1.2 -w";
  if (geometry.registers != 0) options += fmt::format(" -cl-nv-maxrregcount={}", geometry.registers);
  handle_ = build_program(device.context(), device.id(), source, options,
                          device.traits().driver_caches_programs ? "" : default_cache_folder());
}

Kernel Program::kernel(const char* name) const {
  auto handle = create<KernelHandle>("create a kernel", clCreateKernel, handle_.get(), name);
  const auto largest_group =
      query<std::size_t>(clGetKernelWorkGroupInfo, handle.get(), device_.id(), CL_KERNEL_WORK_GROUP_SIZE);
  const auto local_memory =
      query<cl_ulong>(clGetKernelWorkGroupInfo, handle.get(), device_.id(), CL_KERNEL_LOCAL_MEM_SIZE);
  // NVIDIA's driver always reports 256, but the stated group size or the cap on registers makes it fit.
  if (geometry_.ptx == 0 && geometry_.group > largest_group) throw KernelTooLarge(geometry_.group);
  if (local_memory > device_.local_memory_limit()) throw KernelTooLarge(std::nullopt);
  return {std::move(handle), name, geometry_.group};
}

}  // namespace vastsort::opencl
