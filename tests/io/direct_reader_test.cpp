// Reading files round the page cache, and pipes through relays.

#include "io/direct_reader.hpp"

#include "io/pieces.hpp"
#include "io/pipe_reader.hpp"
#include "support/error_text.hpp"
#include "support/live_pipes.hpp"
#include "support/scratch_files.hpp"

namespace {

/// Claims of random sizes, whose fills run on several threads.
std::string read_in_lanes(vastsort::ByteStream& stream, std::size_t largest_claim) {
  constexpr std::size_t slots = 4;
  std::mt19937 random(2);
  std::vector<std::string> buffers(slots);
  std::vector<vastsort::ByteClaim> claims(slots);
  std::string all;
  const auto start = [&](std::size_t slot) {
    buffers[slot].resize(1 + random() % largest_claim);
    claims[slot] = stream.claim(room_in(buffers[slot]), 1 + random() % buffers[slot].size());
    return claims[slot].size > 0;
  };
  vastsort::run_pipeline(
      slots, start,
      {vastsort::parallel_step([&](std::size_t slot) { claims[slot].fill(); }),
       vastsort::ordered_step([&](std::size_t slot) { all.append(buffers[slot], 0, claims[slot].size); })});
  return all;
}

}  // namespace

TEST_CASE("a direct reader") {
  const ScratchFiles files;
  const std::string bytes = counting_bytes(3'000'001);
  const auto file = vastsort::File::open_for_reading(files.file("in", bytes));  // Its pages are still dirty.
  const auto open = [&](std::size_t offset, std::size_t length, std::size_t memory) {
    return vastsort::DirectReader::open(file, offset, length, memory);
  };
  if (!open(0, 0, 0)) {
    WARN("the scratch folder refuses O_DIRECT");
    return;
  }

  SECTION("gives any range, in claims smaller and larger than its memory") {
    const std::size_t offset = GENERATE(0, 4097);
    const std::size_t length = GENERATE(0, 1, 8192, 2'995'904);
    const std::size_t memory = GENERATE(0, 200'000, 8 << 20);
    CHECK((read_in_lanes(*open(offset, length, memory), 400'000) == bytes.substr(offset, length)));
    CHECK((::fcntl(file.descriptor(), F_GETFL) & O_DIRECT) == 0);
  }

  SECTION("does not wait for fills that never run") {
    const auto reader = open(0, bytes.size(), 100'000);
    std::string unfilled(1'000'000, 0);
    const vastsort::ByteClaim held = reader->claim(room_in(unfilled), 1);
    CHECK((read_in_lanes(*reader, 50'000) == bytes.substr(held.size)));
  }

  SECTION("lends what lies in its buffers, and copies while all are lent") {
    auto reader = open(5, bytes.size() - 5, 200'000);
    std::vector<vastsort::ByteLoan> loans;
    while (const std::size_t size = reader->lendable()) {
      loans.push_back(reader->lend(std::min<std::size_t>(size, 5000)));
      loans.back().wait();
    }
    const std::string rest = read_in_lanes(*reader, 50'000);
    reader.reset();
    std::string lent;
    for (const vastsort::ByteLoan& loan : loans) lent += string_of(loan.bytes);
    CHECK(lent.size() > 150'000);
    CHECK(lent.size() <= 200'000);
    CHECK((lent + rest == bytes.substr(5)));
  }

  SECTION("lends everything if the loans come back") {
    const auto reader = open(0, bytes.size(), 200'000);
    std::string lent;
    while (const std::size_t size = reader->lendable()) {
      const vastsort::ByteLoan loan = reader->lend(size);
      loan.wait();
      lent += string_of(loan.bytes);
    }
    CHECK((lent == bytes));
  }

  SECTION("reports a file that shrinks") {
    const auto reader = open(0, bytes.size(), 200'000);
    std::filesystem::resize_file(files.path("in"), GENERATE(1'000'000, 1 << 20, 3'000'000));
    check_error("shrank", [&] { read_in_lanes(*reader, 50'000); });
  }
}

TEST_CASE("a pipe reader") {
  const std::string bytes = counting_bytes(20'000'003);
  LivePipe pipe;
  const auto file = vastsort::File::open_for_reading(pipe.feed(bytes));

  SECTION("gives every byte, in claims of any size") {
    const auto reader = vastsort::read_pipe(file, GENERATE(0, 1 << 20, 64 << 20));
    CHECK((read_in_lanes(*reader, GENERATE(10'000, 9'000'000)) == bytes));
  }

  SECTION("does not wait for fills that come late") {
    const auto reader = vastsort::read_pipe(file, 2 << 20);
    std::string all(bytes.size() + 1'000'000, 0);
    std::vector<vastsort::ByteClaim> claims;
    std::size_t size = 0;
    do {
      claims.push_back(reader->claim(room_in(all).subspan(size, 1'000'000), 1'000'000));
      size += claims.back().size;
    } while (claims.back().size == 1'000'000);
    for (; !claims.empty(); claims.pop_back()) claims.back().fill();
    CHECK((all.substr(0, size) == bytes));
  }
}
