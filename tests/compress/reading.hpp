// Reads compressed bytes in the ways that the engine may.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "compress/decompress.hpp"
#include "compress/programs.hpp"

/// Stands for a file, or for a pipe that gives `drip` bytes at a time and whose writer has `sent` so many.
struct FakeInput {
  std::string bytes;
  std::size_t drip = SIZE_MAX;
  std::atomic<std::size_t> sent = SIZE_MAX;
  std::atomic<std::size_t> taken = 0;
};

class FakeStream : public vastsort::ByteStream {
 public:
  explicit FakeStream(FakeInput& input) : input_(input) {}

  vastsort::ByteClaim claim(vastsort::Bytes buffer, std::size_t least) override {
    const std::size_t start = input_.taken;
    if (start + least > input_.sent) throw std::logic_error("this read would wait for ever");
    const std::size_t size = std::min(
        {buffer.size(), std::max(least, input_.drip), input_.bytes.size() - start, input_.sent - start});
    input_.taken += size;
    const vastsort::ConstBytes part = view_of(input_.bytes).subspan(start, size);
    return {size, [=] { vastsort::copy_bytes(part, buffer.data()); }};
  }

 private:
  FakeInput& input_;
};

struct Reading {
  std::size_t buffer = mib;
  unsigned threads = 3;
  std::uint64_t memory = 64 * mib;
  std::size_t drip = SIZE_MAX;
  bool can_poll = true;
  std::size_t ahead = 2 * mib;
};

inline std::unique_ptr<vastsort::ByteStream> open_fake(vastsort::Codec codec, FakeInput& input,
                                                       const Reading& way) {
  vastsort::DecoderLimits limits{"'in'", way.memory, way.threads, {}, way.ahead};
  if (way.can_poll) limits.has_arrived = [&input] { return input.taken < input.sent; };
  return decompress(codec, std::make_unique<FakeStream>(input), limits);
}

/// Fills run late and in reverse order.
inline std::string read_to_end(vastsort::ByteStream& stream, std::size_t buffer_bytes) {
  constexpr std::size_t at_once = 3;
  std::string text;
  std::string buffer(at_once * buffer_bytes, 0);
  const vastsort::Bytes room = std::as_writable_bytes(std::span(buffer));
  for (std::size_t size = room.size(); size == room.size();) {
    std::vector<vastsort::Deferred> fills;
    size = 0;
    while (fills.size() < at_once && size == fills.size() * buffer_bytes) {
      const vastsort::ByteClaim claim = stream.claim(room.subspan(size, buffer_bytes), buffer_bytes);
      size += claim.size;
      fills.push_back(claim.fill);
    }
    std::for_each(fills.rbegin(), fills.rend(), [](const vastsort::Deferred& fill) { fill(); });
    text.append(buffer, 0, size);
  }
  return text;
}

inline std::string decompressed(vastsort::Codec codec, const std::string& bytes, const Reading& way = {}) {
  FakeInput input{bytes, way.drip};
  return read_to_end(*open_fake(codec, input, way), way.buffer);
}
