// Times each step in the life of a DeviceSorter, with a thread for each pair of slots.
//   transfer_bench DEVICE MEBIBYTES RECORD_SIZE SLOT_KIBIBYTES THREADS ALGORITHM
#include <fmt/format.h>

#include <ctime>
#include <random>
#include <thread>

#include "../support.hpp"
#include "algorithm_named.hpp"
#include "opencl/device_sorter.hpp"

using namespace vastsort;

int main(int argc, char** argv) try {
  if (argc != 7)
    bench::fail("usage: transfer_bench DEVICE MEBIBYTES RECORD_SIZE SLOT_KIBIBYTES THREADS ALGORITHM");
  const std::uint32_t size = std::stoul(argv[3]);
  const std::uint64_t count = (std::stoull(argv[2]) << 20) / size;
  const std::size_t batch = (std::stoul(argv[4]) << 10) / size, threads = std::stoul(argv[5]);
  const std::array keys{Key{.type = {size <= 8 ? Kind::unsigned_integer : Kind::bytes, std::min(size, 10U)}}};
  const KeyOrder order(size, keys);

  std::unique_ptr<DeviceSorter> sorter;
  const auto step = [](const char* name, const auto& work) {
    const auto start = static_cast<double>(std::clock());
    const double seconds = bench::seconds_of(work);
    fmt::print("{} {:.3f} s (CPU {:.2f})  ", name, seconds,
               (static_cast<double>(std::clock()) - start) / CLOCKS_PER_SEC);
  };
  const auto in_batches = [&](const auto& work) {
    std::vector<std::jthread> workers;
    for (std::size_t thread = 0; thread < threads; ++thread) {
      workers.emplace_back([&, thread] {
        for (std::uint64_t first = thread * batch; first < count; first += threads * batch) {
          work(2 * thread + first / (threads * batch) % 2, first, std::min(batch, count - first));
        }
      });
    }
  };
  step("open", [&] {
    sorter = open_device_sorter({.device = argv[1],
                                 .algorithm = algorithm_named(argv[6]),
                                 .records = count,
                                 .slots = 2 * threads,
                                 .slot_bytes = batch * size},
                                order);
  });
  if (sorter->capacity() < count) bench::fail("the records do not fit the device");
  std::mt19937 random(std::random_device{}());
  // A slot has two buffers, and an upload changes it over to the other. The sorter checks the result itself.
  for (std::size_t buffer = 0; buffer < 4 * threads; ++buffer) {
    for (std::byte& byte : sorter->slot(buffer / 2)) byte = static_cast<std::byte>(random());
    sorter->upload(buffer / 2, 0, 1);
  }
  step("upload", [&] { in_batches([&](auto... batch) { sorter->upload(batch...); }); });
  step("sort", [&] { sorter->sort(count); });
  step("download", [&] { in_batches([&](auto... batch) { sorter->download(batch...); }); });
  step("close", [&] { sorter.reset(); });
  fmt::print("\n");
} catch (const std::exception& error) {
  bench::fail(error.what());
}
