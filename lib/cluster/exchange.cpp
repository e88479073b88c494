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

#include "record/record_copy.hpp"

namespace vastsort::mpi {
namespace {

// An answer is the piece's offsets, if it has any, and then its bytes.
enum ExchangeTag { question, piece_offsets, piece_bytes };

// With one, a piece could not travel while another is used. More than the most gain nothing.
constexpr std::uint64_t least_pieces_in_transit = 2;
constexpr std::uint64_t most_pieces_in_transit = 64;

/// Holds any piece of up to this weight, with its offsets and the slack after it.
std::size_t room_for_piece(std::size_t weight) {
  return round_up(weight + 2 * slack_bytes, cache_line);
}

ConstBytes offsets_of(const Records& piece) {
  return std::as_bytes(std::span(piece.offsets(), piece.offsets() != nullptr ? piece.count() + 1 : 0));
}

std::uint64_t traffic_of(const Records& piece) {
  return offsets_of(piece).size() + piece.bytes().size();
}

class OwnSegment final : public SortedSequence {
 public:
  OwnSegment(const Runs& own, const Segment& segment) : run_(*own[segment.run]), segment_(segment) {}

  SourceSize size() const override { return segment_.size(); }
  std::size_t heaviest_claim() const override { return segment_.piece_weight; }

  std::unique_ptr<Source> open(Reading reading, std::uint64_t ahead_bytes) override {
    return run_.open_range(segment_.first, segment_.count, reading, ahead_bytes);
  }

 private:
  Run& run_;
  Segment segment_;
};

class Exchange {
 public:
  Exchange(Cluster& cluster, const ExchangeRequest& request)
      : cluster_(cluster),
        request_(request),
        unit_bytes_(request.stride != 0 ? 1 : sizeof(std::uint32_t)),
        peers_(cluster.ranks()) {
    const std::uint64_t ahead_bytes = request.reads_ahead ? request.memory / 4 : 0;
    open_outflows(order_segments(), ahead_bytes);
    divide_memory(request.memory / 4, request.memory / 4 * 3 - ahead_bytes);
    reservation_ = request.budget.reserve(memory_.size() + ahead_bytes);
  }

  Traffic run(const MergeSegments& merge) {
    // From here on the others count on our answers, so nothing may throw until they have all finished.
    cluster_.barrier();
    MPI_Comm_dup(MPI_COMM_WORLD, &channel_);
    MPI_Type_contiguous(static_cast<int>(unit_bytes_), MPI_BYTE, &unit_);
    MPI_Type_commit(&unit_);
    std::exception_ptr failure;
    try {
      const std::jthread courier([this](const std::stop_token& stop) { work_until(stop); });
      merge(std::move(segments_));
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
    MPI_Type_free(&unit_);
    MPI_Comm_free(&channel_);
    if (read_failure_ || failure) std::rethrow_exception(read_failure_ ? read_failure_ : failure);
    return traffic_;
  }

 private:
  using Sequel = std::function<void()>;
  struct Inflow;

  struct Slot {
    Inflow* inflow;
    Bytes room;
    std::optional<Records> piece{};  // Once it has arrived.

    // The courier's. The two parts of a piece lie one after the other in the room.
    std::span<std::uint32_t> offsets{};
    Bytes bytes{};
    unsigned parts_due = 0;
  };

  /// A piece on its way out. It is sent from wherever its claim has it.
  struct Parcel {
    RecordBuffer buffer;
    Claim claim{};
    unsigned parts_unsent = 0;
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

  class RemoteSource final : public Source {
   public:
    RemoteSource(Exchange& exchange, Inflow& inflow)
        : exchange_(exchange), inflow_(inflow), left_(inflow.segment.count) {}

    SourceSize size() const override { return inflow_.segment.size(); }
    std::size_t least_capacity() const override { return room_for_piece(inflow_.segment.piece_weight); }
    bool at_end() override { return left_ == 0; }

    /// Copies at once, so that no slot is held by a claim while the next one waits.
    Claim claim(RecordBuffer& buffer) override {
      if (at_end()) return {};
      std::size_t weight = 0;
      for (Records piece = exchange_.await(slot()); !piece.empty(); piece = exchange_.arrived_in(slot())) {
        if (weight > 0 && weight + piece.weight() + slack_bytes > buffer.capacity()) break;
        buffer.append(piece);
        weight += piece.weight();
        left_ -= piece.count();
        if (at_end()) break;
        exchange_.refill(slot());
        ++pieces_taken_;
      }
      if (weight == 0) throw Cancelled();  // Its rank has failed, and will say why.
      return {[&buffer] { return buffer.records(); }, weight};
    }

   private:
    Slot& slot() const { return inflow_.slots[pieces_taken_ % inflow_.slots.size()]; }

    Exchange& exchange_;
    Inflow& inflow_;
    std::uint64_t left_;
    std::uint64_t pieces_taken_ = 0;
  };

  class RemoteSegment final : public SortedSequence {
   public:
    RemoteSegment(Exchange& exchange, Inflow& inflow) : exchange_(exchange), inflow_(inflow) {}

    SourceSize size() const override { return inflow_.segment.size(); }
    std::size_t heaviest_claim() const override { return inflow_.segment.piece_weight; }

    std::unique_ptr<Source> open([[maybe_unused]] Reading reading, std::uint64_t /*ahead_bytes*/) override {
      assert(reading == Reading::consume);
      return std::make_unique<RemoteSource>(exchange_, inflow_);
    }

   private:
    Exchange& exchange_;
    Inflow& inflow_;
  };

  /// Tells each rank which of its segments we want. Returns which of ours each wants.
  std::vector<Message> order_segments() {
    std::vector<Message> orders(cluster_.ranks());
    for (const Segment& segment : request_.wanted) {
      if (segment.rank == cluster_.rank()) {
        segments_.push_back(std::make_unique<OwnSegment>(request_.own, segment));
        continue;
      }
      inflows_.push_back({segment, orders[segment.rank].size() / sizeof(Segment)});
      segments_.push_back(std::make_unique<RemoteSegment>(*this, inflows_.back()));
      pack(orders[segment.rank], segment);
    }
    return cluster_.all_to_all(orders);
  }

  void open_outflows(const std::vector<Message>& orders, std::uint64_t ahead_bytes) {
    std::size_t outflows = 0;
    for (const Message& order : orders) outflows += order.size() / sizeof(Segment);
    for (std::size_t rank = 0; rank < peers_.size(); ++rank) {
      for (const Segment& segment : unpack<Segment>(orders[rank])) {
        peers_[rank].outflows.push_back(
            OwnSegment(request_.own, segment).open(Reading::consume, ahead_bytes / outflows));
        parcel_room_ = std::max(parcel_room_, room_for_piece(segment.piece_weight));
      }
    }
  }

  void divide_memory(std::uint64_t for_parcels, std::uint64_t for_slots) {
    const auto how_many = [](std::uint64_t memory, std::uint64_t each) {
      return each == 0 ? 0 : std::clamp(memory / each, least_pieces_in_transit, most_pieces_in_transit);
    };
    std::size_t layer = 0;
    for (const Inflow& inflow : inflows_) layer += room_for_piece(inflow.segment.piece_weight);
    const std::size_t parcels = how_many(for_parcels, parcel_room_);
    const std::size_t depth = how_many(for_slots, layer);

    memory_ = Buffer(parcels * parcel_room_ + depth * layer);
    Bytes free = memory_.bytes();
    const auto take = [&](std::size_t size) { return std::exchange(free, free.subspan(size)).first(size); };
    for (std::size_t i = 0; i < parcels; ++i) {
      idle_parcels_.push_back(&parcels_.emplace_back(Parcel{RecordBuffer(take(parcel_room_))}));
    }
    for (Inflow& inflow : inflows_) {
      const std::size_t room = room_for_piece(inflow.segment.piece_weight);
      for (std::size_t i = 0; i < depth; ++i) inflow.slots.push_back({&inflow, take(room)});
    }
    // The merge needs the first piece of every segment before the second of any.
    for (std::size_t i = 0; i < depth; ++i) {
      for (Inflow& inflow : inflows_) to_ask_.push_back(&inflow.slots[i]);
    }
  }

  Records await(Slot& slot) {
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

  Records arrived_in(Slot& slot) {
    const std::lock_guard lock(mutex_);
    return slot.piece.value_or(Records());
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

  MPI_Request* start_transfer(Sequel then = [] {}) {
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
    receive_part(status);
    return true;
  }

  void receive_part(const MPI_Status& status) {
    std::deque<Slot*>& due = peers_[status.MPI_SOURCE].due;
    Slot& slot = *due.front();
    int units = 0;
    MPI_Get_count(&status, unit_, &units);
    const Bytes place = slot.room.subspan(slot.offsets.size_bytes(), units * unit_bytes_);
    assert(slot.offsets.size_bytes() + place.size() + slack_bytes <= slot.room.size());
    if (status.MPI_TAG == piece_offsets) {
      slot.offsets = {reinterpret_cast<std::uint32_t*>(place.data()), place.size() / sizeof(std::uint32_t)};
      slot.parts_due = 2;
    } else {
      slot.bytes = place;
      if (slot.offsets.empty()) slot.parts_due = 1;
      due.pop_front();
    }
    const auto note_arrival = [this, &slot] {
      if (--slot.parts_due == 0) deliver(slot);
    };
    MPI_Irecv(place.data(), units, unit_, status.MPI_SOURCE, status.MPI_TAG, channel_,
              start_transfer(note_arrival));
  }

  void deliver(Slot& slot) {
    Records piece;
    if (const std::span offsets = std::exchange(slot.offsets, {}); !offsets.empty()) {
      const std::uint32_t start = offsets[0];
      for (std::uint32_t& offset : offsets) offset -= start;
      piece = {slot.bytes.data(), offsets.data(), offsets.size() - 1};
    } else if (!slot.bytes.empty()) {
      piece = {slot.bytes, request_.stride};
    }
    traffic_.received_bytes += traffic_of(piece);
    --unanswered_;
    const std::lock_guard lock(mutex_);
    slot.piece = piece;
    arrived_.notify_all();
  }

  bool settle_transfers() {
    std::vector<int> indexes(transfers_.size());
    int done = 0;
    if (!transfers_.empty())
      MPI_Testsome(static_cast<int>(indexes.size()), transfers_.data(), &done, indexes.data(),
                   MPI_STATUSES_IGNORE);
    for (int i = 0; i < done; ++i) sequels_[indexes[i]]();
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
    if (questions_.empty() || idle_parcels_.empty()) return false;
    const Question asked = questions_.front();
    Parcel& parcel = *idle_parcels_.back();
    questions_.pop_front();
    idle_parcels_.pop_back();
    const Records piece = read_piece(*peers_[asked.rank].outflows[asked.number], parcel);
    traffic_.sent_bytes += traffic_of(piece);
    const std::lock_guard lock(cluster_.mpi_mutex());
    if (piece.offsets() != nullptr) send_part(parcel, offsets_of(piece), asked.rank, piece_offsets);
    send_part(parcel, piece.bytes(), asked.rank, piece_bytes);
    return true;
  }

  void send_part(Parcel& parcel, ConstBytes part, int rank, ExchangeTag tag) {
    ++parcel.parts_unsent;
    const auto note_departure = [this, &parcel] {
      if (--parcel.parts_unsent > 0) return;
      parcel.claim = {};
      parcel.buffer.release();
      idle_parcels_.push_back(&parcel);
    };
    MPI_Isend(part.data(), static_cast<int>(divide_up(part.size(), unit_bytes_)), unit_, rank, tag, channel_,
              start_transfer(note_departure));
  }

  /// After a failure, every answer is empty.
  Records read_piece(Source& source, Parcel& parcel) {
    if (read_failure_ || source.at_end()) return {};
    try {
      parcel.claim = source.claim(parcel.buffer);
      return parcel.claim.complete();
    } catch (...) {
      read_failure_ = std::current_exception();
      return {};
    }
  }

  Cluster& cluster_;
  const ExchangeRequest& request_;

  // MPI counts in int, and one record with offsets may take 4 GiB. Those go in words, with some of their
  // slack.
  const std::size_t unit_bytes_;

  Reservation reservation_;
  Buffer memory_;
  std::deque<Inflow> inflows_;
  Segments segments_;

  // Shared with the merge, as are the slots' pieces.
  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable arrived_;
  std::vector<Slot*> to_ask_;
  unsigned waiting_ = 0;

  // The courier's.
  MPI_Comm channel_ = MPI_COMM_NULL;
  MPI_Datatype unit_ = MPI_DATATYPE_NULL;
  std::vector<Peer> peers_;
  std::size_t unanswered_ = 0;
  std::deque<Question> questions_;
  std::size_t parcel_room_ = 0;
  std::deque<Parcel> parcels_;
  std::vector<Parcel*> idle_parcels_;
  std::vector<MPI_Request> transfers_;
  std::vector<Sequel> sequels_;  // One for each transfer.
  std::exception_ptr read_failure_;
  Traffic traffic_;
};

}  // namespace

Traffic exchange(Cluster& cluster, const ExchangeRequest& request, const MergeSegments& merge) {
  return Exchange(cluster, request).run(merge);
}

}  // namespace vastsort::mpi
