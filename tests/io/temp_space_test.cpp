// Temporary space, in the page cache and round it.

#include "io/temp_space.hpp"

#include "io/pieces.hpp"
#include "support/catch.hpp"
#include "support/scratch_files.hpp"

namespace {

/// Adds `measure` up over the nameless files that this process has in a directory.
template <class Measure>
std::size_t sum_over_files(const std::string& directory, const Measure& measure) {
  std::size_t sum = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (std::filesystem::read_symlink(entry, closed).native().starts_with(directory))
      sum += measure(entry.path());
  }
  return sum;
}

std::size_t space_taken(const std::string& path) {
  return vastsort::File::open_for_reading(path).status().st_blocks * 512;
}

std::string fetched(const vastsort::TempSpace& space, vastsort::Extent extent) {
  std::string room(extent.size, 0);
  vastsort::Fetch fetch;
  fetch = space.fetch(extent);
  return string_of(fetch.wait(room_in(room)));
}

}  // namespace

TEST_CASE("extents of any size come back whole or in part, before and after they reach the disk") {
  const ScratchFiles first;
  const ScratchFiles second;
  const std::size_t memory = GENERATE(0, 600'000, 32 << 20);
  vastsort::TempSpace space({first.path(""), second.path("")}, {}, 4);
  constexpr std::size_t count = 200;
  const auto frame = [](std::uint32_t number) {
    std::mt19937 random(number);
    return counting_bytes(number % 50 == 49 ? 2'500'001 : 1 + random() % 70'000, number << 20);
  };
  std::vector<vastsort::Extent> extents(count);
  std::atomic<int> wrong = 0;
  vastsort::for_each_index(count, 4, [&](std::size_t /*slot*/, std::size_t number) {
    if (number == 30) space.bypass_cache(memory);
    std::string bytes = frame(number);
    extents[number] = space.write(room_in(bytes));
    if (number % 7 == 0) wrong += fetched(space, extents[number]) != bytes;
    if (number % 7 == 1) space.fetch(extents[number]);
    if (number % 7 == 2) space.give_back(extents[number]);
  });
  CHECK(sum_over_files(first.path(""), space_taken) > 0);
  CHECK(sum_over_files(second.path(""), space_taken) > 0);

  vastsort::for_each_index(count, 4, [&](std::size_t /*slot*/, std::size_t number) {
    if (number % 7 == 2) return;
    const std::string bytes = frame(number);
    const vastsort::Extent whole = extents[number];
    const vastsort::Extent part{whole.offset + whole.size / 3, whole.size / 2, whole.file};
    std::string room(part.size, 0);
    space.read(part, room_in(room).data());
    wrong += room != bytes.substr(whole.size / 3, part.size);
    wrong += fetched(space, part) != room || fetched(space, whole) != bytes;
    space.give_back(whole);
  });
  CHECK(wrong == 0);
  CHECK(sum_over_files(first.path(""), space_taken) < space.bytes_written() / 20);
}

TEST_CASE("runs that bypass the cache stay out of it, and their space comes back as they are read") {
  const ScratchFiles files;
  const std::string directory = files.path("");
  vastsort::TempSpace space({directory}, {}, 1);
  space.bypass_cache(8 << 20);
  std::string bytes = counting_bytes(500'000);
  std::vector<vastsort::Extent> extents(400);  // Enough for holes to be punched in the background.
  for (vastsort::Extent& extent : extents) extent = space.write(room_in(bytes));
  CHECK((fetched(space, extents.back()) == bytes));
  CHECK(sum_over_files(directory, space_taken) < space.bytes_written() * 1.03);
  if (!is_in_memory(directory)) CHECK(sum_over_files(directory, cached_bytes) < space.bytes_written() / 10);

  for (std::size_t i = 0; i < extents.size(); i += 2) space.give_back(extents[i]);
  CHECK(sum_over_files(directory, space_taken) < space.bytes_written() * 0.66);
  for (std::size_t i = 1; i < extents.size(); i += 4) CHECK((fetched(space, extents[i]) == bytes));
}
