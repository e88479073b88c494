// The checks of a device's results, given results that are wrong in one way each.
#include <bit>
#include <numeric>

#include "opencl/buffer_check.hpp"
#include "opencl/chunk_check.hpp"
#include "opencl/record_kernels.hpp"
#include "opencl/session.hpp"
#include "support/catch.hpp"

using namespace vastsort;
using namespace vastsort::opencl;

namespace {

using Numbers = std::vector<std::uint32_t>;

KeyOrder order_by(Kind kind, std::uint32_t key_size) {
  const Key key{.type = {kind, key_size}};
  return {sizeof(std::uint32_t), {&key, 1}};
}

/// Sends `input`, and receives `output` in slices of two, the last first.
bool is_accepted(ChunkCheck& check, const Numbers& input, const Numbers& output,
                 const Numbers& positions = {}) {
  if (!input.empty()) {
    check.add_sent(1, std::as_bytes(std::span(input).subspan(1)));
    check.add_sent(0, std::as_bytes(std::span(input).first(1)));
    check.begin_receiving(input.size());
  }
  try {
    for (std::size_t end = output.size(); end > 0; end -= 2) {
      check.add_received(end - 2, std::as_bytes(std::span(output).subspan(end - 2, 2)),
                         positions.empty() ? std::span(positions) : std::span(positions).subspan(end - 2, 2));
    }
  } catch (const DeviceError&) {
    return false;
  }
  check.require_settled();
  return true;
}

}  // namespace

TEST_CASE("of all orders of a chunk, only the stable one passes") {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  struct Example {
    KeyOrder order;
    bool indexed;
    Numbers input, stable;
  };
  const std::vector<Example> examples{
      {order_by(Kind::unsigned_integer, 4), false, {5, 0, 9, 3, 7, 1}, {1, 5, 3, 0, 4, 2}},
      {order_by(Kind::unsigned_integer, 1),
       true,
       {0x902, 0x801, 0x702, 0x602, 0x501, 0x400},
       {5, 1, 4, 0, 2, 3}},
      {order_by(Kind::floating, 4),
       false,
       {0xFFC00001, bits(0), 0x7FC00000, bits(-0.0F), bits(-1), 0x7FC00002},
       {4, 1, 3, 0, 2, 5}}};
  for (const Example& example : examples) {
    Numbers positions(example.input.size());
    std::iota(positions.begin(), positions.end(), 0);
    do {
      Numbers output;
      for (const std::uint32_t position : positions) output.push_back(example.input[position]);
      ChunkCheck check(example.order, example.indexed);
      CAPTURE(output);
      REQUIRE(is_accepted(check, example.input, output, positions) == (positions == example.stable));
      if (!example.indexed) continue;
      ChunkCheck lied_to(example.order, true);
      REQUIRE(is_accepted(lied_to, example.input, output, example.stable) == (positions == example.stable));
    } while (std::ranges::next_permutation(positions).found);
  }
}

TEST_CASE("other records do not pass, the first time or the second") {
  const KeyOrder order = order_by(Kind::unsigned_integer, 4);
  ChunkCheck once(order, false), twice(order, false), partly(order, false);
  CHECK_FALSE(is_accepted(once, {4, 3, 2, 1}, {1, 2, 2, 4}));
  CHECK(is_accepted(twice, {4, 3, 2, 1}, {1, 2, 3, 4}));
  CHECK(is_accepted(twice, {}, {1, 2}));
  CHECK_FALSE(is_accepted(twice, {}, {1, 1}));
  CHECK_THROWS_AS(is_accepted(partly, {4, 3, 2, 1}, {1, 2}), Error);
}

TEST_CASE("two neighbours that change places are noticed anywhere in a long slice") {
  Numbers keys(9000);
  std::iota(keys.begin(), keys.end(), 0);
  const ConstBytes bytes = std::as_bytes(std::span(keys));
  for (std::size_t at = 1; at < keys.size(); ++at) {
    ChunkCheck check(order_by(Kind::unsigned_integer, 4), false);
    check.add_sent(0, bytes);
    check.begin_receiving(keys.size());
    std::swap(keys[at - 1], keys[at]);
    CAPTURE(at);
    REQUIRE_THROWS_AS(check.add_received(0, bytes, {}), DeviceError);
    std::swap(keys[at - 1], keys[at]);
  }
}

TEST_CASE("an unusual zero or NaN that moves among many usual ones is noticed") {
  const auto [usual, unusual] = GENERATE(std::pair{0U, 0x80000000U}, std::pair{0x7FC00000U, 0xFFC00000U});
  constexpr std::size_t sent_at = 1500;
  for (const std::size_t received_at : {sent_at, sent_at + 1, sent_at - 512, sent_at + 1024}) {
    CAPTURE(usual, received_at);
    Numbers sent(3000, usual);
    Numbers received = sent;
    sent[sent_at] = received[received_at] = unusual;
    ChunkCheck check(order_by(Kind::floating, 4), false);
    CHECK(is_accepted(check, sent, received) == (received_at == sent_at));
  }
}

TEST_CASE("wrong results in a buffer do not pass", "[races][buffers]") {
  const auto device = open_device({.device = "opencl"});
  std::vector<Buffer> buffers;
  const auto holding = [&](const Numbers& numbers) {
    return buffers.emplace_back(upload_table<std::uint32_t>(*device, numbers)).get();
  };
  BufferCheck bare(*device, order_by(Kind::unsigned_integer, 4));
  const std::uint64_t hash = bare.hash_keys(holding({3, 1, 2}), 3);
  CHECK_NOTHROW(bare.require_sorted_keys(holding({1, 2, 3}), 3, hash));
  for (const Numbers& wrong : {Numbers{1, 3, 2}, {2, 2, 2}}) {
    CHECK_THROWS_AS(bare.require_sorted_keys(holding(wrong), 3, hash), DeviceError);
  }

  BufferCheck keyed(*device, order_by(Kind::unsigned_integer, 1));
  cl_mem records = holding({0x902, 0x801, 0x702});
  const PositionArray right{holding({1, 0, 2}), 4};
  CHECK_NOTHROW(keyed.require_stable_order(records, 3, right));
  for (const Numbers& wrong : {Numbers{0, 1, 2}, {1, 2, 0}, {1, 0, 0}, {1, 0, 3}}) {
    CHECK_THROWS_AS(keyed.require_stable_order(records, 3, {holding(wrong), 4}), DeviceError);
  }
  CHECK_NOTHROW(keyed.require_gathered(records, 3, right, holding({0x801, 0x902, 0x702}), 3));
  CHECK_THROWS_AS(keyed.require_gathered(records, 3, right, holding({0x801, 0x902, 0x602}), 3), DeviceError);
  CHECK_THROWS_AS(keyed.require_gathered(records, 3, {}, holding({0x801, 0x902, 0x702}), 3), DeviceError);
}
