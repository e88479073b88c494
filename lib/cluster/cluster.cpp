#include "cluster/cluster.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <thread>

#include "runtime/message.hpp"

// MPI's default error handler ends the job, so no call here or in the exchange returns a failure.

namespace vastsort::mpi {
namespace {

using namespace std::chrono_literals;

enum RoundTag { last_part, more_follows, stop_job };

// MPI counts in int, so a longer message goes in parts.
constexpr std::size_t longest_part = 1 << 30;

void send_parts(std::string_view message, int rank, RoundTag last_tag, std::vector<MPI_Request>& sends) {
  do {
    const std::string_view part = message.substr(0, longest_part);
    message.remove_prefix(part.size());
    MPI_Isend(part.data(), static_cast<int>(part.size()), MPI_BYTE, rank,
              message.empty() ? last_tag : more_follows, MPI_COMM_WORLD, &sends.emplace_back());
  } while (!message.empty());
}

/// Appends the next part from `rank` and returns its tag, if it is here.
std::optional<int> receive_part(int rank, Message& message) {
  int found = 0;
  int size = 0;
  MPI_Status status;
  MPI_Iprobe(rank, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
  if (found == 0) return std::nullopt;
  MPI_Get_count(&status, MPI_BYTE, &size);
  message.resize(message.size() + size);
  MPI_Recv(message.data() + message.size() - size, size, MPI_BYTE, rank, status.MPI_TAG, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  return status.MPI_TAG;
}

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return printable({name.data(), static_cast<std::size_t>(length)});
}

}  // namespace

std::chrono::microseconds Backoff::next(bool had_work) {
  pause_ = had_work ? 0us : std::min<std::chrono::microseconds>(pause_ + pause_ / 2 + 10us, 1ms);
  return pause_;
}

Cluster::Cluster() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  const auto ask = [](auto question, MPI_Comm group) {
    int answer = 0;
    question(group, &answer);
    return answer;
  };
  rank_ = ask(MPI_Comm_rank, MPI_COMM_WORLD);
  ranks_ = ask(MPI_Comm_size, MPI_COMM_WORLD);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  local_rank_ = ask(MPI_Comm_rank, machine);
  local_ranks_ = ask(MPI_Comm_size, machine);
  MPI_Comm_free(&machine);
}

Cluster::~Cluster() {
  MPI_Finalize();
}

void require_thread_support() {
  int provided = 0;
  MPI_Query_thread(&provided);
  if (provided < MPI_THREAD_SERIALIZED)
    fail("this MPI library lacks MPI_THREAD_SERIALIZED; use one that is built with thread support");
}

/// A round that is half done cannot be left, so running out of memory in one aborts the job.
std::vector<Message> Cluster::round(const Views& to_each, bool stops, const Chore& chore) noexcept {
  std::vector<MPI_Request> sends;
  for (std::size_t step = 0; step < ranks_; ++step) {
    const std::size_t rank = (rank_ + step) % ranks_;
    send_parts(to_each[rank], static_cast<int>(rank), stops ? stop_job : last_part, sends);
  }
  std::vector<Message> received(ranks_);
  std::vector<int> awaited(ranks_);
  std::iota(awaited.begin(), awaited.end(), 0);
  const auto has_arrived = [&](int rank) {
    const int tag = receive_part(rank, received[rank]).value_or(more_follows);
    stopped_ |= tag == stop_job;
    return tag != more_follows;
  };
  for (Backoff backoff;;) {
    const bool heard = std::erase_if(awaited, has_arrived) > 0;
    int sent = 0;
    MPI_Testall(static_cast<int>(sends.size()), sends.data(), &sent, MPI_STATUSES_IGNORE);
    if (sent != 0 && awaited.empty()) return received;
    const bool worked = chore && chore();
    std::this_thread::sleep_for(backoff.next(heard || worked));
  }
}

std::vector<Message> Cluster::round_or_throw(const Views& to_each, const Chore& chore) {
  std::vector<Message> received = round(to_each, false, chore);
  if (stopped_) throw Cancelled();
  return received;
}

std::vector<Message> Cluster::all_to_all(const std::vector<Message>& to_each) {
  return round_or_throw({to_each.begin(), to_each.end()});
}

std::vector<Message> Cluster::gather_on_leader(const Message& own) {
  Views to_each(ranks_);
  to_each[0] = own;
  return round_or_throw(to_each);
}

std::vector<Message> Cluster::to_all(std::string_view message) {
  return round_or_throw(Views(ranks_, message));
}

Message Cluster::from_leader(const Message& message) {
  return to_all(leads() ? message : std::string_view())[0];
}

void Cluster::barrier(const Chore& chore) {
  round_or_throw(Views(ranks_), chore);
}

Cluster::Sums Cluster::add_up(std::uint64_t own) {
  const std::vector<std::uint64_t> all = all_gather(own);
  const std::span lower = std::span(all).first(rank_);
  return {std::reduce(lower.begin(), lower.end()), std::reduce(all.begin(), all.end())};
}

void Cluster::heed_stop() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  next_look_ = now + 20ms;
  const std::lock_guard lock(mpi_mutex_);
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, stop_job, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  if (found != 0) throw Cancelled();
}

void Cluster::stop(const Chore& chore) {
  if (!stopped_) round(Views(ranks_), true, chore);
}

std::string Cluster::conclude(const std::string& failure) {
  stop();
  Views to_each(ranks_);
  to_each[0] = failure;
  const std::vector<Message> failures = round(to_each, false, {});
  const std::string host = host_name();
  to_each[0] = host;
  const std::vector<Message> hosts = round(to_each, false, {});

  const auto first = std::ranges::find_if_not(failures, &Message::empty);
  if (first == failures.end()) return {};
  if (std::ranges::count(failures, *first) == std::ssize(failures)) return *first;
  const auto rank = first - failures.begin();
  return fmt::format("rank {} on {}: {}", rank, hosts[rank], *first);
}

}  // namespace vastsort::mpi
