// The ranks of a job, and the rounds in which they talk and fail together.
#pragma once

#include <chrono>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace vastsort::mpi {

using Message = std::string;

template <class Value>
void pack(Message& message, const Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  message.append(reinterpret_cast<const char*>(&value), sizeof(Value));
}

template <class Value>
std::vector<Value> unpack(const Message& message) {
  std::vector<Value> values(message.size() / sizeof(Value));
  if (!values.empty()) std::memcpy(values.data(), message.data(), values.size() * sizeof(Value));
  return values;
}

/// How long to sleep between polls. MPI's own waits spin, which would take a core from the sort.
class Backoff {
 public:
  std::chrono::microseconds next(bool had_work);

 private:
  std::chrono::microseconds pause_{0};
};

/// In a round, every rank sends one message to every rank. A rank that has failed sends "stop" in its next
/// round, whichever that is, and the others get Cancelled from it. So a rank may throw at any point between
/// rounds, and nobody waits for it in vain.
class Cluster {
 public:
  /// Work to keep up while a round waits. Returns whether there was any.
  using Chore = std::function<bool()>;

  /// Starts MPI.
  Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  std::size_t rank() const { return rank_; }
  std::size_t ranks() const { return ranks_; }
  bool leads() const { return rank_ == 0; }

  // Among the ranks on this machine.
  unsigned local_rank() const { return local_rank_; }
  unsigned local_ranks() const { return local_ranks_; }

  // Each of these is one round. Messages are in the order of the ranks, this one included.
  std::vector<Message> all_to_all(const std::vector<Message>& to_each);
  std::vector<Message> gather_on_leader(const Message& own);
  std::vector<Message> to_all(std::string_view message);
  Message from_leader(const Message& message);
  void barrier(const Chore& chore = {});

  template <class Value>
  std::vector<Value> all_gather(const Value& own) {
    Message message;
    pack(message, own);
    Message all;
    for (const Message& one : to_all(message)) all += one;
    return unpack<Value>(all);
  }

  /// One round. The sums wrap.
  struct Sums {
    std::uint64_t of_lower_ranks;
    std::uint64_t of_all;
  };
  Sums add_up(std::uint64_t own);

  /// Throws Cancelled if another rank has failed. Cheap enough for every step of progress.
  void heed_stop();

  /// Tells the others that this rank has failed, unless the job has stopped already.
  void stop(const Chore& chore = {});

  /// The last call of a failed job. Returns, on the leader, the one message to print.
  /// `failure` is empty on a rank that was only told to stop.
  std::string conclude(const std::string& failure);

  /// Held for MPI calls while a second thread may make some.
  std::mutex& mpi_mutex() { return mpi_mutex_; }

 private:
  using Views = std::vector<std::string_view>;

  std::vector<Message> round_or_throw(const Views& to_each, const Chore& chore = {});
  std::vector<Message> round(const Views& to_each, bool stops, const Chore& chore) noexcept;

  std::size_t rank_ = 0;
  std::size_t ranks_ = 1;
  unsigned local_rank_ = 0;
  unsigned local_ranks_ = 1;
  bool stopped_ = false;
  std::mutex mpi_mutex_;
  std::chrono::steady_clock::time_point next_look_;
};

/// Throws unless MPI lets threads take turns at calling it.
void require_thread_support();

}  // namespace vastsort::mpi
