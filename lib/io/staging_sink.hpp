// A sink that copies its bytes into buffers, from which threads of its own send them on.
#pragma once

#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "io/buffer_pool.hpp"
#include "io/io_threads.hpp"
#include "io/uncached_file.hpp"

namespace vastsort {

/// The appends' work copies, in parallel. An append that needs a buffer first does the copies that are
/// overdue, so it only ever waits for the device, and appends may have any size. A failed send is reported by
/// a later append, or by drain().
class StagingSink : public Sink {
 public:
  /// Bytes that have been copied, as have all before them.
  struct Staged {
    BufferPool::Lease buffer;
    std::size_t start;  // Within the buffer.
    std::size_t end;
    std::uint64_t position;  // Of the buffer's first byte among all that were appended.
  };

  struct Device {
    /// Memory for `buffers.bytes`. At most `buffers.count` are in use.
    std::function<BufferPool::Lease()> take_buffer;

    /// The work that sends these bytes, or nothing to let them wait for the rest of their buffer. In order.
    std::function<std::optional<Deferred>(const Staged&)> sender;

    std::size_t threads;
  };

  StagingSink(TransferBuffers buffers, Device device);

  Deferred append(ConstBytes bytes) override;

  /// Whether all bytes have been copied, and all sends are over.
  bool is_idle();

  /// Waits for the sends. Returns how many bytes have been copied without a gap; later ones are forgotten. No
  /// work may be running, and nothing may be appended afterwards.
  std::uint64_t drain();

  /// The bytes in the last buffer, if that is not full.
  ConstBytes unfilled_buffer() const { return {open_.get(), appended_ % buffers_.bytes}; }

 private:
  struct Copy {
    Copy(const std::byte* from, Staged to) : from(from), to(std::move(to)) {}

    const std::byte* from;
    Staged to;
    std::mutex running;
    bool is_done = false;  // Written under both locks.
  };

  struct Send {
    std::uint64_t position;
    std::shared_future<void> result;
  };

  Deferred stage(ConstBytes bytes);
  void open_buffer();
  void run(Copy& copy);
  void run_copies_before(std::uint64_t position);
  void collect_sends(std::uint64_t waiting_before);

  const TransferBuffers buffers_;
  const Device device_;
  BufferPool::Lease open_;
  std::uint64_t appended_ = 0;

  std::mutex mutex_;
  std::deque<std::shared_ptr<Copy>> copies_;  // From the first that is not done.
  std::uint64_t copied_ = 0;
  std::deque<Send> sends_;
  std::exception_ptr failure_;
  IoThreads threads_;
};

}  // namespace vastsort
