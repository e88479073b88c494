#include "opencl/device.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "opencl/discovery.hpp"

namespace vastsort::opencl {
namespace {

constexpr std::size_t most_unsettled = 1024;
constexpr std::uint64_t least_local_memory = 1024;  // What even an embedded device must have.

Queue create_queue(cl_context context, cl_device_id device, bool timed) {
  const cl_command_queue_properties properties = timed ? CL_QUEUE_PROFILING_ENABLE : 0;
  return create<Queue>("create a queue", clCreateCommandQueue, context, device, properties);
}

void check_command(cl_int status, const char* name) {
  if (status != CL_SUCCESS) check(status, std::string("run '") + name + "'");
}

/// Above CL_COMPLETE until the command ends, and an error if it failed.
cl_int status_of(const Event& event) {
  return query<cl_int>(clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void add(std::vector<Timing>& timings, const Timing& timing) {
  const auto found = std::ranges::find(timings, timing.name, &Timing::name);
  if (found == timings.end()) return timings.push_back(timing);
  found->seconds += timing.seconds;
  found->calls += timing.calls;
}

}  // namespace

Device::Device(cl_device_id id, const Traits& traits, bool timed) : id_(id), traits_(traits), timed_(timed) {
  const auto platform = query<cl_platform_id>(clGetDeviceInfo, id, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                        reinterpret_cast<cl_context_properties>(platform), 0};
  context_ = create<Context>("open the device", clCreateContext, properties.data(), 1, &id, nullptr, nullptr);
  queue_ = create_queue(context(), id, timed);
}

Device::Device(cl_command_queue queue, bool timed)
    : id_(query<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)),
      traits_(device_traits(id_)),
      timed_(timed) {
  const auto context = query<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  check(clRetainContext(context), "share the context");
  context_.reset(context);
  const auto properties =
      query<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  if (timed || (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    queue_ = create_queue(context, id_, timed);
  } else {
    check(clRetainCommandQueue(queue), "share the queue");
    queue_.reset(queue);
  }
}

Device::~Device() {
  clFinish(queue());
}

bool Device::halve_largest_group(std::size_t refused) {
  if (refused <= 1) return false;
  traits_.largest_group = std::bit_floor(refused - 1);
  return true;
}

bool Device::halve_local_memory() {
  traits_.local_memory /= 2;
  return traits_.local_memory >= least_local_memory;
}

/// NVIDIA's driver spins while it waits. A few waiting threads keep the link busy; the others sleep.
cl_int Device::wait(const Event& event) {
  if (status_of(event) == CL_COMPLETE) return CL_SUCCESS;
  const std::lock_guard lock(waiting_places_.at(waits_++ % waiting_places_.size()));
  cl_event handle = event.get();
  return clWaitForEvents(1, &handle);
}

void Device::abandoning_on_failure(const auto& work) {
  try {
    work();
  } catch (...) {
    abandon();
    throw;
  }
}

Device::Command Device::start(const char* name, const auto& enqueue) {
  cl_event handle = nullptr;
  abandoning_on_failure([&] { check_command(enqueue(&handle), name); });
  return {name, Event(handle)};
}

/// A driver may hold commands back until the queue is flushed.
Device::Command Device::start_at_once(const char* name, const auto& enqueue) {
  Command command = start(name, enqueue);
  abandoning_on_failure([&] { check_command(clFlush(queue()), name); });
  return command;
}

/// Nobody waits for such a command, so a later one checks it.
void Device::submit(const char* name, const auto& enqueue) {
  Command command = start(name, enqueue);
  abandoning_on_failure([&] {
    const std::lock_guard lock(commands_mutex_);
    unsettled_.push_back(std::move(command));
    if (unsettled_.size() > most_unsettled) settle_oldest();
  });
}

void Device::await(const Command& command) {
  abandoning_on_failure([&] {
    const cl_int waited = wait(command.event);
    const std::lock_guard lock(commands_mutex_);
    // An earlier failure is the likelier cause, and nothing that was read after one may be used.
    while (!unsettled_.empty() && status_of(unsettled_.front().event) <= CL_COMPLETE) settle_oldest();
    settle(command, waited);
  });
}

void Device::await(std::span<const Command> commands) {
  for (const Command& command : commands) await(command);
}

/// Only its event tells of a command that failed after it was enqueued; a wait may still report success.
void Device::settle(const Command& command, cl_int waited) {
  check_command(std::min(status_of(command.event), CL_COMPLETE), command.name);
  check_command(waited, command.name);
  if (!timed_) return;
  cl_event handle = command.event.get();
  const auto start = query<cl_ulong>(clGetEventProfilingInfo, handle, CL_PROFILING_COMMAND_START);
  const auto end = query<cl_ulong>(clGetEventProfilingInfo, handle, CL_PROFILING_COMMAND_END);
  add(timings_, {command.name, static_cast<double>(end - start) * 1e-9, 1});
}

void Device::settle_oldest() {
  const Command command = std::move(unsettled_.front());
  unsettled_.pop_front();
  cl_event handle = command.event.get();
  settle(command, clWaitForEvents(1, &handle));
}

void Device::abandon() {
  clFinish(queue());
  const std::lock_guard lock(commands_mutex_);
  unsettled_.clear();
}

void Device::take_timings(std::vector<Timing>& timings) {
  const std::lock_guard lock(commands_mutex_);
  while (!unsettled_.empty()) settle_oldest();
  for (const Timing& timing : timings_) add(timings, timing);
  timings_.clear();
}

std::byte* Device::map(cl_mem buffer, std::size_t bytes) {
  void* memory = nullptr;
  await(start_at_once("pin host memory", [&](cl_event* event) {
    cl_int status = CL_SUCCESS;
    memory = clEnqueueMapBuffer(queue(), buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0,
                                nullptr, event, &status);
    return status;
  }));
  return static_cast<std::byte*>(memory);
}

Buffer Device::allocate(std::uint64_t bytes) {
  bytes = std::max<std::uint64_t>(bytes, sizeof(cl_uint));
  auto buffer =
      create<Buffer>("allocate a buffer", clCreateBuffer, context(), CL_MEM_READ_WRITE, bytes, nullptr);
  const cl_uint zero = 0;
  await(start_at_once("allocate", [&](cl_event* event) {
    return clEnqueueFillBuffer(queue(), buffer.get(), &zero, sizeof zero, 0, sizeof zero, 0, nullptr, event);
  }));
  return buffer;
}

void Device::launch(const Kernel& kernel, std::uint64_t groups) {
  if (groups == 0) return;
  const std::size_t work_items = groups * kernel.group;
  submit(kernel.name, [&](cl_event* event) {
    return clEnqueueNDRangeKernel(queue(), kernel.handle.get(), 1, nullptr, &work_items, &kernel.group, 0,
                                  nullptr, event);
  });
}

void Device::fill(cl_mem buffer, cl_uint value, std::uint64_t bytes) {
  submit("fill", [&](cl_event* event) {
    return clEnqueueFillBuffer(queue(), buffer, &value, sizeof value, 0, bytes, 0, nullptr, event);
  });
}

void Device::copy(cl_mem from, std::uint64_t from_offset, cl_mem to, std::uint64_t to_offset,
                  std::uint64_t bytes) {
  if (bytes == 0) return;
  submit("copy", [&](cl_event* event) {
    return clEnqueueCopyBuffer(queue(), from, to, from_offset, to_offset, bytes, 0, nullptr, event);
  });
}

Device::Command Device::start_write(cl_mem buffer, std::uint64_t offset, ConstBytes bytes, const char* name) {
  return start_at_once(name, [&](cl_event* event) {
    return clEnqueueWriteBuffer(queue(), buffer, CL_FALSE, offset, bytes.size(), bytes.data(), 0, nullptr,
                                event);
  });
}

Device::Command Device::start_read(cl_mem buffer, std::uint64_t offset, Bytes bytes, const char* name) {
  return start_at_once(name, [&](cl_event* event) {
    return clEnqueueReadBuffer(queue(), buffer, CL_FALSE, offset, bytes.size(), bytes.data(), 0, nullptr,
                               event);
  });
}

void Device::write(cl_mem buffer, std::uint64_t offset, ConstBytes bytes, const char* name) {
  if (!bytes.empty()) await(start_write(buffer, offset, bytes, name));
}

void Device::read(cl_mem buffer, std::uint64_t offset, Bytes bytes, const char* name,
                  const Deferred& meanwhile) {
  if (bytes.empty()) return meanwhile();
  const Command command = start_read(buffer, offset, bytes, name);
  abandoning_on_failure([&] {
    meanwhile();
    check_command(clFlush(queue()), name);
  });
  await(command);
}

cl_uint Device::read_number(cl_mem buffer) {
  cl_uint number = 0;
  read(buffer, 0, std::as_writable_bytes(std::span(&number, 1)));
  return number;
}

void Device::finish() {
  check(clFinish(queue()), "finish its work");
  const std::lock_guard lock(commands_mutex_);
  while (!unsettled_.empty()) settle_oldest();
}

}  // namespace vastsort::opencl
