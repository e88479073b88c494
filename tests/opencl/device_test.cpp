// Everything about a device but the chunk sorter.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "opencl/discovery.hpp"
#include "opencl/oracle.hpp"
#include "opencl/program_cache.hpp"
#include "opencl/record_kernels.hpp"
#include "opencl/session.hpp"
#include "support/catch.hpp"
#include "vastsort/opencl.hpp"

using namespace vastsort;
using namespace vastsort::opencl;
using namespace vastsort::testing;
namespace fs = std::filesystem;

namespace {

bool fails_with(std::string_view part, const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    UNSCOPED_INFO(error.what());
    return message.find(part) != std::string_view::npos && message.find('\n') == std::string_view::npos;
  }
  return false;
}

RecordBytes contents(Device& device, const Buffer& buffer, std::size_t bytes) {
  RecordBytes records(bytes);
  device.read(buffer.get(), 0, records);
  return records;
}

/// Builds a kernel that writes `answer`, and returns what it writes.
cl_uint built_answer(Device& device, int answer, const fs::path& folder) {
  const std::string source = "kernel void answer(global uint* to) { *to = " + std::to_string(answer) + "; }";
  const ProgramHandle program = build_program(device.context(), device.id(), source, "", folder);
  const Kernel kernel{create<KernelHandle>("create", clCreateKernel, program.get(), "answer"), "answer"};
  const Buffer result = device.allocate(sizeof(cl_uint));
  device.run(kernel, 1, result.get());
  return device.read_number(result.get());
}

}  // namespace

TEST_CASE("devices are listed, and a missing one is named with what was found") {
  const std::vector<DeviceInfo> devices = list_devices();
  REQUIRE_FALSE(devices.empty());
  for (const DeviceInfo& device : devices)
    CHECK(device_name(find_device(std::to_string(device.number))) == device.name);
  for (const std::string& name : {std::to_string(devices.size()), std::string("0x"), std::string("-1")}) {
    CHECK(fails_with(devices[0].name, [&] { find_device(name); }));
  }
}

TEST_CASE("a driver's signal handlers do not stay") {
  const auto device = open_device({.device = "opencl"});
  build_program(device->context(), device->id(), "kernel void k" + std::to_string(getpid()) + "() {}", "",
                "");
  // Catch2 has handlers of its own for the other signals that LLVM takes.
  for (const int signal : {SIGHUP, SIGQUIT, SIGPIPE, SIGBUS, SIGUSR1, SIGUSR2, SIGXFSZ, SIGXCPU}) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    CAPTURE(signal);
#ifdef __SANITIZE_ADDRESS__
    if (signal == SIGBUS) continue;
#endif
    CHECK((now.sa_handler == SIG_DFL || now.sa_handler == SIG_IGN));
  }
}

TEST_CASE("a build failure reports the log") {
  const auto device = open_device({.device = "opencl"});
  CHECK(fails_with("misspelt", [&] {
    build_program(device->context(), device->id(), "kernel void broken() { misspelt = 1; }", "", "");
  }));
}

TEST_CASE("the program cache is used, and does no harm when damaged or unwritable") {
  const auto device = open_device({.device = "opencl"});
  std::string name = fs::temp_directory_path() / "vastsort-cache-XXXXXX";
  const fs::path folder = mkdtemp(name.data());
  REQUIRE(built_answer(*device, 41, folder) == 41);
  const fs::path entry = fs::directory_iterator(folder)->path();
  const auto long_ago = fs::last_write_time(entry) - std::chrono::hours(1);
  fs::last_write_time(entry, long_ago);
  CHECK(built_answer(*device, 41, folder) == 41);
  CHECK(fs::last_write_time(entry) == long_ago);

  const auto is_replaced = [&] {
    fs::last_write_time(entry, long_ago);
    return built_answer(*device, 41, folder) == 41 && fs::last_write_time(entry) != long_ago;
  };
  fs::resize_file(entry, fs::file_size(entry) / 2);
  CHECK(is_replaced());
  std::fstream(entry).seekp(100) << "damage";
  CHECK(is_replaced());
  REQUIRE(built_answer(*device, 42, folder / "other") == 42);
  fs::rename(fs::directory_iterator(folder / "other")->path(), entry);
  CHECK(is_replaced());
  CHECK(built_answer(*device, 41, entry / "below-a-file") == 41);
  fs::remove_all(folder);
}

TEST_CASE("histograms are exact for few bins and for many", "[races]") {
  std::mt19937_64 random(1);
  const std::vector<Key> keys{{.offset = 1, .type = {Kind::unsigned_integer, 3}}};
  for (const std::size_t bins : {std::size_t{1}, std::size_t{33}, scaled(1'000'000)}) {
    std::vector<Word> boundaries(bins - 1);
    for (Word& boundary : boundaries) boundary = draw(Skew::zipf, 0, 1, random);
    std::ranges::sort(boundaries);
    const std::size_t count = scaled(50'000);
    const auto histogram = open_device_histogram(
        {.device = "opencl", .device_memory = 16 * bins + count, .slots = 2, .slot_bytes = 5 * count},
        KeyOrder(5, keys), boundaries);
    std::vector<std::uint64_t> expected(bins);
    for (std::size_t slot = 0; slot < 2; ++slot) {
      for (std::size_t i = 0; i < count - slot; ++i) {
        const std::uint64_t value = draw(Skew::zipf, i, count, random), record = value << 8 | 0xFF000000FF;
        std::memcpy(&histogram->slot(slot)[5 * i], &record, 5);
        ++expected[std::ranges::upper_bound(boundaries, value) - boundaries.begin()];
      }
      histogram->add(slot, count - slot);
    }
    CHECK((histogram->counts() == expected));
  }
}

TEST_CASE("a histogram's count carries past 32 bits") {
  const auto device = open_device({.device = "opencl"});
  const RecordKernels kernels(*device, sizeof(Word));
  const Buffer bin = upload_table<cl_ulong>(*device, std::array{cl_ulong{0xFFFFFFF0}});
  const Buffer unused = device->allocate(100);
  kernels.for_each(kernels.histogram, 100, unused.get(), 1U, 100U, unused.get(), 0U, unused.get(), 0U,
                   bin.get());
  cl_ulong count = 0;
  device->read(bin.get(), 0, std::as_writable_bytes(std::span(&count, 1)));
  CHECK(count == 0xFFFFFFF0UL + 100);
}

TEST_CASE("a caller's buffers are sorted, argsorted and permuted", "[buffers]") {
  std::mt19937_64 random(2);
  const auto device = open_device({.device = "opencl"});
  for (const std::size_t size : {8, 13}) {
    Options options{.record_size = size, .keys = {"0:u64"}, .time_kernels = size == 8};
    BufferSorter sorter(device->queue(), options);
    for (const std::size_t count : {100, 30'000, 20'000, 0}) {
      const RecordBytes input = skewed_records(Skew::repeats, count, size, 8, random);
      const auto order = stable_order(input, size, {{.type = {Kind::unsigned_integer, 8}}});
      const RecordBytes expected = gathered(input, size, order);
      const Buffer records = upload_table<std::byte>(*device, input);
      const Buffer index = device->allocate(count * 8), output = device->allocate(input.size());

      sorter.argsort(records.get(), count, index.get());
      const auto order_bytes = std::as_bytes(std::span(order));
      CHECK(first_mismatch(contents(*device, index, count * 8), {order_bytes.begin(), order_bytes.end()}) ==
            -1);
      sorter.permute(records.get(), count, index.get(), count, output.get());
      CHECK(first_mismatch(contents(*device, output, input.size()), expected) == -1);
      const Stats stats = sorter.sort(records.get(), count);
      CHECK(first_mismatch(contents(*device, records, input.size()), expected) == -1);
      CHECK(stats.device_records == count);
      CHECK(stats.kernels.empty() == (count == 0 || !options.time_kernels));
    }
  }
}

TEST_CASE("write-only results are checked too") {
  std::mt19937_64 random(3);
  const auto device = open_device({.device = "opencl"});
  const std::size_t count = 600'000;  // More than one part of the check.
  const RecordBytes input = skewed_records(Skew::repeats, count, 8, 8, random);
  const auto order = stable_order(input, 8, {{.type = {Kind::unsigned_integer, 8}}});
  const Buffer records = upload_table<std::byte>(*device, input);
  const auto result =
      create<Buffer>("allocate", clCreateBuffer, device->context(), CL_MEM_WRITE_ONLY, count * 8, nullptr);
  BufferSorter sorter(device->queue(), {.type = "u64"});
  sorter.argsort(records.get(), count, result.get());
  const Buffer index = upload_table<std::byte>(*device, contents(*device, result, count * 8));
  sorter.permute(records.get(), count, index.get(), count, result.get());
  CHECK(first_mismatch(contents(*device, result, count * 8), gathered(input, 8, order)) == -1);
}

TEST_CASE("a caller's mistakes are refused") {
  const auto device = open_device({.device = "opencl"});
  CHECK(fails_with("unique", [&] { BufferSorter(device->queue(), {.type = "u64", .unique = true}); }));
  const Buffer records = upload_table<cl_ulong>(*device, std::array<cl_ulong, 3>{0, 1, (1UL << 32) + 1});
  const Buffer output = upload_table<std::byte>(*device, RecordBytes(24));
  BufferSorter sorter(device->queue(), {.type = "u64"});
  CHECK(fails_with("24 bytes", [&] { sorter.sort(records.get(), 4); }));
  CHECK(fails_with("overlaps", [&] { sorter.argsort(records.get(), 3, records.get()); }));
  CHECK(fails_with("entry 2", [&] { sorter.permute(records.get(), 3, records.get(), 3, output.get()); }));
  CHECK((contents(*device, output, 24) == RecordBytes(24)));
  CHECK(fails_with("device_memory", [&] {
    BufferSorter(device->queue(), {.type = "u64", .device_memory = 8}).sort(records.get(), 3);
  }));
  std::stop_source stop;
  stop.request_stop();
  CHECK_THROWS_AS(
      BufferSorter(device->queue(), {.type = "u64", .stop = stop.get_token()}).sort(records.get(), 3),
      Cancelled);
}
