// The OpenCL 1.2 C interface, with owning handles and with errors as exceptions.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "vastsort/vastsort.hpp"

namespace vastsort::opencl {

/// The device or its driver has run out of memory, so a smaller job may succeed.
struct OutOfMemory : DeviceError {
  using DeviceError::DeviceError;
};

/// Unless `status` is success, throws "OpenCL cannot ACTION: " and its meaning.
void check(cl_int status, std::string_view action);

/// For an answer that cannot be right, though every command succeeded. `symptom` is a clause.
[[noreturn]] void fail_for_result(std::string_view symptom);

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};

template <class Handle, auto release>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

using Buffer = Owner<cl_mem, clReleaseMemObject>;
using Context = Owner<cl_context, clReleaseContext>;
using Event = Owner<cl_event, clReleaseEvent>;
using KernelHandle = Owner<cl_kernel, clReleaseKernel>;
using ProgramHandle = Owner<cl_program, clReleaseProgram>;
using Queue = Owner<cl_command_queue, clReleaseCommandQueue>;

/// Calls a function whose last parameter receives the status.
template <class Result>
Result create(std::string_view action, auto function, auto... arguments) {
  cl_int status = CL_SUCCESS;
  Result result(function(arguments..., &status));
  check(status, action);
  return result;
}

/// Calls one of the clGet...Info functions.
template <class Value>
Value query(auto function, auto... arguments) {
  constexpr std::string_view action = "answer a query";
  Value value{};
  if constexpr (std::is_same_v<Value, std::string>) {
    std::size_t size = 0;
    check(function(arguments..., 0, nullptr, &size), action);
    value.resize(size);
    check(function(arguments..., size, value.data(), nullptr), action);
    value.resize(std::char_traits<char>::length(value.c_str()));
  } else {
    check(function(arguments..., sizeof(Value), &value, nullptr), action);  // NOLINT(*-sizeof-expression)
  }
  return value;
}

constexpr std::uint64_t ceiling(std::uint64_t value, std::uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace vastsort::opencl
