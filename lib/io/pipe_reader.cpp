#include "io/pipe_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <deque>
#include <utility>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr int relay_bytes = 1 << 20;  // The most that any user may ask for.

/// So many threads copy faster than any writer can fill a pipe.
constexpr std::uint64_t most_relays = 4;

/// A shorter input is over before the relays would pay.
constexpr std::uint64_t bytes_before_relays = 4 << 20;

/// A private pipe that holds pages until they are copied.
struct Relay {
  Relay(File outlet, File inlet) : outlet(std::move(outlet)), inlet(std::move(inlet)) {}

  File outlet;
  File inlet;
  std::atomic<bool> is_busy = false;
};

struct RelayLoad {
  Relay* relay;
  Bytes place;

  void unload() const {
    if (relay->outlet.read(place) != place.size()) fail("internal error: a pipe has lost bytes");
    relay->is_busy = false;
  }
};

class PipeReader : public ByteStream {
 public:
  PipeReader(const File& pipe, std::size_t allowed_relays) : pipe_(pipe), allowed_relays_(allowed_relays) {}

  ByteClaim claim(Bytes buffer, std::size_t least) override {
    std::deque<RelayLoad> loads;
    std::size_t size = 0;
    while (wants_more(size, buffer.size(), least)) {
      Relay* relay = idle_relay();
      if (relay == nullptr && !loads.empty()) {
        loads.front().unload();
        loads.pop_front();
        continue;
      }
      const Bytes room = buffer.subspan(size);
      std::size_t taken = relay != nullptr ? load(*relay, room, least - std::min(least, size)) : 0;
      if (taken > 0) {
        relay->is_busy = true;
        loads.push_back({relay, room.first(taken)});
      } else if (!ended_) {
        taken = pipe_.read_some(room);
        ended_ = taken == 0;
      }
      size += taken;
      total_ += taken;
    }
    if (loads.empty()) return {size};
    return {size, [loads = std::move(loads)] { std::ranges::for_each(loads, &RelayLoad::unload); }};
  }

 private:
  bool wants_more(std::size_t size, std::size_t most, std::size_t least) const {
    return !ended_ && size < most && (size < least || pipe_.is_readable());
  }

  Relay* idle_relay() {
    if (total_ < bytes_before_relays || is_refused_) return nullptr;
    const auto idle = std::ranges::find_if(relays_, [](const Relay& relay) { return !relay.is_busy; });
    if (idle != relays_.end()) return &*idle;
    return relays_.size() < allowed_relays_ ? add_relay() : nullptr;
  }

  Relay* add_relay() {
    std::array<int, 2> ends{-1, -1};
    const bool is_made = ::pipe2(ends.data(), O_CLOEXEC) == 0;
    File outlet(ends[0], pipe_.name());
    File inlet(ends[1], pipe_.name());
    if (is_made && ::fcntl(ends[1], F_SETPIPE_SZ, relay_bytes) >= 0) {
      return &relays_.emplace_back(std::move(outlet), std::move(inlet));
    }
    allowed_relays_ = relays_.size();
    return nullptr;
  }

  /// Moves pages until the relay is full, or the claim has enough. Returns their bytes.
  std::size_t load(const Relay& relay, Bytes room, std::size_t least) {
    std::size_t size = 0;
    while (wants_more(size, room.size(), least)) {
      // With bytes to move, EAGAIN can only mean that the relay is full.
      if (size < least) pipe_.wait_until_readable();
      const ssize_t moved = ::splice(pipe_.descriptor(), nullptr, relay.inlet.descriptor(), nullptr,
                                     room.size() - size, SPLICE_F_NONBLOCK);
      if (moved < 0) {
        is_refused_ = errno != EAGAIN && errno != EINTR;
        break;
      }
      ended_ = moved == 0;
      size += static_cast<std::size_t>(moved);
    }
    return size;
  }

  const File& pipe_;
  std::size_t allowed_relays_;
  std::deque<Relay> relays_;
  std::uint64_t total_ = 0;
  bool is_refused_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> read_pipe(const File& file, std::uint64_t memory) {
  const bool is_pipe = S_ISFIFO(file.status().st_mode);
  return std::make_unique<PipeReader>(file, is_pipe ? std::min(memory / relay_bytes, most_relays) : 0);
}

}  // namespace vastsort
