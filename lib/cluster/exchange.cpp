// A rank asks for a piece only when it has room for it, and the thread that answers never waits for a merge.
// So every question is answered, whatever the merges wait for. Ranks answer in the order of the questions,
// which tells where each piece belongs.

#include "cluster/exchange.hpp"

#include <mpi.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

namespace vastsort::mpi {
namespace {

enum ExchangeTag { question, answer };

class Exchange {
 public:
  Exchange(Cluster& cluster, const ExchangeRequest& request)
      : cluster_(cluster), request_(request), peers_(cluster.ranks()) {
    open_segments();
    divide_memory();
  }

  Traffic run(const std::function<void(std::vector<MergeInput>)>& merge) {
    // From here on the others count on our answers, so nothing may throw until they have all finished.
    cluster_.barrier();
    MPI_Comm_dup(MPI_COMM_WORLD, &channel_);
    std::exception_ptr failure;
    try {
      const std::jthread courier([this](const std::stop_token& stop) { work_until(stop); });
      merge(std::move(inputs_));
    } catch (...) {
      failure = std::current_exception();
    }
    to_ask_.clear();
    finish([&] { return unanswered_ == 0; });
    try {
      const Cluster::Chore serve = [this] { return step(); };
      failure || read_failure_ ? cluster_.stop(serve) : cluster_.barrier(serve);
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
    finish([&] { return transfers_.empty(); });
    MPI_Comm_free(&channel_);
    if (read_failure_ || failure) std::rethrow_exception(read_failure_ ? read_failure_ : failure);
    return traffic_;
  }

 private:
  using Sequel = std::function<void(const MPI_Status&)>;
  struct Inflow;

  struct Slot {
    Inflow* inflow;
    Bytes room;
    std::optional<ConstBytes> piece{};  // What is left of it, once it has arrived.
  };

  /// Another rank's segment. Its slots are used in a ring.
  struct Inflow {
    Segment segment;
    std::uint64_t number;  // Among those that we want of that rank.
    std::vector<Slot> slots{};
  };

  struct Peer {
    std::vector<std::unique_ptr<Source>> outflows;  // The segments that it wants of us.
    std::deque<Slot*> due;                          // Asked for, and not on their way yet.
  };

  struct Question {
    int rank;
    std::uint64_t number = 0;
  };

  class RemoteSource : public Source {
   public:
    RemoteSource(Exchange& exchange, Inflow& inflow)
        : exchange_(exchange), inflow_(inflow), left_(inflow.segment.count) {}

    std::size_t record_size() const override { return exchange_.request_.group_size; }
    std::optional<std::uint64_t> records() const override { return inflow_.segment.count; }
    bool at_end() override { return left_ == 0; }

    /// Copies at once, so that no slot is held by a claim while the next one waits.
    Claim claim(Bytes buffer) override {
      if (at_end()) return {};
      Slot& slot = inflow_.slots[next_ % inflow_.slots.size()];
      ConstBytes& piece = exchange_.await(slot);
      if (piece.empty()) throw Cancelled();  // Its rank has failed, and will say why.
      const std::size_t count = std::min(buffer.size(), piece.size()) / record_size();
      std::memcpy(buffer.data(), piece.data(), count * record_size());
      piece = piece.subspan(count * record_size());
      left_ -= count;
      if (piece.empty() && !at_end()) {
        exchange_.refill(slot);
        ++next_;
      }
      return {count};
    }

   private:
    Exchange& exchange_;
    Inflow& inflow_;
    std::uint64_t left_;
    std::uint64_t next_ = 0;
  };

  std::unique_ptr<Source> open_own(const Segment& segment) const {
    return request_.own[segment.sequence].open(segment.first, segment.count, Run::Reading::consume);
  }

  void open_segments() {
    std::vector<Message> orders(cluster_.ranks());
    for (const Segment& segment : request_.wanted) {
      if (segment.rank == cluster_.rank()) {
        inputs_.push_back({open_own(segment)});
        continue;
      }
      inflows_.push_back({segment, orders[segment.rank].size() / sizeof(Segment)});
      inputs_.push_back({std::make_unique<RemoteSource>(*this, inflows_.back())});
      pack(orders[segment.rank], segment);
    }
    orders = cluster_.all_to_all(orders);
    for (std::size_t rank = 0; rank < peers_.size(); ++rank) {
      for (const Segment& one : unpack<Segment>(orders[rank])) peers_[rank].outflows.push_back(open_own(one));
    }
  }

  void divide_memory() {
    constexpr std::uint64_t most_sends = 64;
    const std::size_t send_size = request_.piece_sizes[cluster_.rank()];
    const std::size_t sends = std::clamp<std::uint64_t>(request_.memory / 4 / send_size, 2, most_sends);
    const auto slot_size = [&](const Inflow& inflow) {
      const Segment& segment = inflow.segment;
      return std::min<std::uint64_t>(request_.piece_sizes[segment.rank], segment.count * request_.group_size);
    };
    std::size_t layer = 0;
    for (const Inflow& inflow : inflows_) layer += slot_size(inflow);
    const std::size_t depth =
        std::clamp<std::uint64_t>(request_.memory / 4 * 3 / std::max<std::size_t>(layer, 1), 2, most_sends);

    memory_ = Buffer(sends * send_size + depth * layer);
    Bytes free = memory_.bytes();
    const auto take = [&](std::size_t size) { return std::exchange(free, free.subspan(size)).first(size); };
    for (std::size_t i = 0; i < sends; ++i) send_buffers_.push_back(take(send_size));
    for (Inflow& inflow : inflows_) {
      for (std::size_t i = 0; i < depth; ++i) inflow.slots.push_back({&inflow, take(slot_size(inflow))});
    }
    // The merge needs the first piece of every segment before the second of any.
    for (std::size_t i = 0; i < depth; ++i) {
      for (Inflow& inflow : inflows_) to_ask_.push_back(&inflow.slots[i]);
    }
  }

  ConstBytes& await(Slot& slot) {
    std::unique_lock lock(mutex_);
    if (!slot.piece) {
      // The merge's core is idle now, so the courier may as well poll.
      ++waiting_;
      wanted_.notify_one();
      arrived_.wait(lock, [&] { return slot.piece.has_value(); });
      --waiting_;
    }
    return slot.piece.value();
  }

  void refill(Slot& slot) {
    const std::lock_guard lock(mutex_);
    slot.piece.reset();
    to_ask_.push_back(&slot);
  }

  void work_until(const std::stop_token& stop) {
    for (Backoff backoff; !stop.stop_requested();) {
      const auto pause = backoff.next(step());
      std::unique_lock lock(mutex_);
      if (pause.count() > 0) wanted_.wait_for(lock, waiting_ > 0 ? pause / 8 : pause);
    }
  }

  void finish(const std::function<bool()>& is_done) {
    for (Backoff backoff; !is_done();) std::this_thread::sleep_for(backoff.next(step()));
  }

  /// Does what can be done without waiting. Returns whether there was anything.
  bool step() noexcept {
    std::unique_lock lock(cluster_.mpi_mutex());
    bool worked = ask();
    while (accept()) worked = true;
    worked |= settle_transfers();
    lock.unlock();
    return answer_one() || worked;
  }

  MPI_Request* start_transfer(Sequel then = [](const MPI_Status&) {}) {
    sequels_.push_back(std::move(then));
    return &transfers_.emplace_back();
  }

  /// Pieces differ in size, so the last few questions may come after the end. They get empty answers.
  bool ask() {
    std::unique_lock lock(mutex_);
    const std::vector<Slot*> slots = std::exchange(to_ask_, {});
    lock.unlock();
    for (Slot* slot : slots) {
      const auto rank = static_cast<int>(slot->inflow->segment.rank);
      MPI_Isend(&slot->inflow->number, 1, MPI_UINT64_T, rank, question, channel_, start_transfer());
      peers_[rank].due.push_back(slot);
      ++unanswered_;
    }
    return !slots.empty();
  }

  bool accept() {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, channel_, &found, &status);
    if (found == 0) return false;
    const int rank = status.MPI_SOURCE;
    if (status.MPI_TAG == question) {
      questions_.push_back({rank});
      MPI_Recv(&questions_.back().number, 1, MPI_UINT64_T, rank, question, channel_, MPI_STATUS_IGNORE);
      return true;
    }
    Slot* slot = peers_[rank].due.front();
    peers_[rank].due.pop_front();
    const auto deliver = [this, slot](const MPI_Status& received) {
      int bytes = 0;
      MPI_Get_count(&received, MPI_BYTE, &bytes);
      traffic_.received_bytes += bytes;
      --unanswered_;
      const std::lock_guard lock(mutex_);
      slot->piece = slot->room.first(bytes);
      arrived_.notify_all();
    };
    MPI_Irecv(slot->room.data(), static_cast<int>(slot->room.size()), MPI_BYTE, rank, answer, channel_,
              start_transfer(deliver));
    return true;
  }

  bool settle_transfers() {
    std::vector<int> indexes(transfers_.size());
    std::vector<MPI_Status> statuses(transfers_.size());
    int done = 0;
    if (!transfers_.empty())
      MPI_Testsome(static_cast<int>(indexes.size()), transfers_.data(), &done, indexes.data(),
                   statuses.data());
    for (int i = 0; i < done; ++i) sequels_[indexes[i]](statuses[i]);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < transfers_.size(); ++i) {
      if (transfers_[i] == MPI_REQUEST_NULL) continue;
      transfers_[kept] = transfers_[i];
      std::swap(sequels_[kept++], sequels_[i]);
    }
    transfers_.resize(kept);
    sequels_.resize(kept);
    return done > 0;
  }

  bool answer_one() {
    if (questions_.empty() || send_buffers_.empty()) return false;
    const Question asked = questions_.front();
    const Bytes buffer = send_buffers_.back();
    questions_.pop_front();
    send_buffers_.pop_back();
    const std::size_t bytes = read_piece(*peers_[asked.rank].outflows[asked.number], buffer);
    traffic_.sent_bytes += bytes;
    const std::lock_guard lock(cluster_.mpi_mutex());
    MPI_Isend(buffer.data(), static_cast<int>(bytes), MPI_BYTE, asked.rank, answer, channel_,
              start_transfer([this, buffer](const MPI_Status&) { send_buffers_.push_back(buffer); }));
    return true;
  }

  /// After a failure, every answer is empty.
  std::size_t read_piece(Source& source, Bytes buffer) {
    if (read_failure_ || source.at_end()) return 0;
    try {
      const Claim claim = source.claim(buffer);
      claim.fill();
      return claim.records * request_.group_size;
    } catch (...) {
      read_failure_ = std::current_exception();
      return 0;
    }
  }

  Cluster& cluster_;
  const ExchangeRequest& request_;
  Buffer memory_;
  std::deque<Inflow> inflows_;
  std::vector<MergeInput> inputs_;

  // Shared with the merge, as are the slots' pieces.
  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable arrived_;
  std::vector<Slot*> to_ask_;
  unsigned waiting_ = 0;

  // The courier's.
  MPI_Comm channel_ = MPI_COMM_NULL;
  std::vector<Peer> peers_;
  std::size_t unanswered_ = 0;
  std::deque<Question> questions_;
  std::vector<Bytes> send_buffers_;
  std::vector<MPI_Request> transfers_;
  std::vector<Sequel> sequels_;  // One for each transfer.
  std::exception_ptr read_failure_;
  Traffic traffic_;
};

}  // namespace

Traffic exchange(Cluster& cluster, const ExchangeRequest& request,
                 const std::function<void(std::vector<MergeInput>)>& merge) {
  return Exchange(cluster, request).run(merge);
}

}  // namespace vastsort::mpi
