// A device with its context and one in-order queue.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "io/sink.hpp"
#include "opencl/api.hpp"
#include "opencl/tuning.hpp"

namespace vastsort::opencl {

struct Kernel {
  KernelHandle handle;
  const char* name = nullptr;
  std::size_t group = 1;
};

/// Commands may come from several threads, but each kernel from one at a time.
class Device {
 public:
  struct Command {
    const char* name;
    Event event;
  };

  /// `traits` may promise less than the device can do.
  Device(cl_device_id id, const Traits& traits, bool timed);

  /// Works on a caller's queue; on one of its own in the same context, if that one will not do.
  Device(cl_command_queue queue, bool timed);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }
  const Traits& traits() const { return traits_; }

  /// For a kernel that turned out to allow less than the device. False if there is no smaller size.
  bool halve_largest_group(std::size_t refused);

  /// For a kernel that took more than was planned. Tunings then plan with less, and the limit stays.
  bool halve_local_memory();
  std::uint64_t local_memory_limit() const { return local_memory_limit_; }

  /// Drivers allocate lazily; this uses the buffer, so that a lack of memory shows now.
  Buffer allocate(std::uint64_t bytes);

  /// Arguments are cl_mem, cl_uint or cl_ulong.
  void run(const Kernel& kernel, std::uint64_t groups, const auto&... arguments) {
    cl_uint position = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is passed as the pointer that it is.
    (check(clSetKernelArg(kernel.handle.get(), position++, sizeof arguments, &arguments), "pass an argument"),
     ...);
    launch(kernel, groups);
  }

  void fill(cl_mem buffer, cl_uint value, std::uint64_t bytes);
  void copy(cl_mem from, std::uint64_t from_offset, cl_mem to, std::uint64_t to_offset, std::uint64_t bytes);

  // These block, and leave nothing in flight if they throw. `name` is for timings.
  // `meanwhile` runs during the transfer. It may enqueue commands, which keep the device busy after it.
  void write(cl_mem buffer, std::uint64_t offset, ConstBytes bytes, const char* name = "write tables");
  void read(cl_mem buffer, std::uint64_t offset, Bytes bytes, const char* name = "read tables",
            const Deferred& meanwhile = {});
  cl_uint read_number(cl_mem buffer);
  std::byte* map(cl_mem buffer, std::size_t bytes);

  // These return at once. The bytes are in use until await() or abandon() returns.
  Command start_write(cl_mem buffer, std::uint64_t offset, ConstBytes bytes, const char* name);
  Command start_read(cl_mem buffer, std::uint64_t offset, Bytes bytes, const char* name);

  /// Fails if one of them has, or any command before them. Nothing is in flight then.
  void await(std::span<const Command> commands);

  /// Waits for the queue, and fails if any command has.
  void finish();

  /// After a failure: waits for the queue, and forgets what was in it.
  void abandon();

  /// Waits for the queue, and moves the time that each kind of command took into `timings`.
  void take_timings(std::vector<Timing>& timings);

 private:
  void launch(const Kernel& kernel, std::uint64_t groups);
  Command start(const char* name, const auto& enqueue);
  Command start_at_once(const char* name, const auto& enqueue);
  void submit(const char* name, const auto& enqueue);
  void await(const Command& command);
  void abandoning_on_failure(const auto& work);
  cl_int wait(const Event& event);
  void settle(const Command& command, cl_int waited);
  void settle_oldest();

  cl_device_id id_;
  Traits traits_;
  std::uint64_t local_memory_limit_ = traits_.local_memory;
  bool timed_;
  Context context_;
  Queue queue_;
  std::array<std::mutex, 4> waiting_places_;
  std::atomic<std::size_t> waits_ = 0;
  std::mutex commands_mutex_;
  std::deque<Command> unsettled_;  // Enqueued, and not yet known to have succeeded.
  std::vector<Timing> timings_;
};

}  // namespace vastsort::opencl
