// Times the device sorts against CUB on data that is already on the GPU, and checks that the results agree.
//   kernel_bench [--profile] [--build-only] < JOBS
// Each line of JOBS is: SHAPE ALGORITHM INPUT,... [SETTING]...
//   u64+index bucket uniform,zipf count=1000000 partition=512,8,64 even=0.9
#include <fmt/format.h>

#include <iostream>
#include <random>
#include <sstream>

#include "../support.hpp"
#include "algorithm_named.hpp"
#include "cub_peer.hpp"
#include "inputs.h"
#include "opencl/program_cache.hpp"
#include "opencl/record_sort.hpp"
#include "opencl/session.hpp"

using namespace vastsort;
using namespace vastsort::opencl;

namespace {

constexpr std::array<const char*, INPUTS> input_names{"uniform", "zipf",   "scattered", "few",     "repeats",
                                                      "normal",  "prefix", "sorted",    "reversed"};

constexpr const char* data_kernels =
#include "inputs.inc"
    R"(
kernel void generate(uint input, uint bits, ulong seed, uint count, global uint* keys, global uint* indices) {
  for (size_t at = get_global_id(0); at < count; at += get_global_size(0)) {
    const ulong key = make_key(input, bits, indices != 0, seed, at, count);
    if (bits == 32) keys[at] = key; else ((global ulong*)keys)[at] = key;
    if (indices) indices[at] = at;
  }
}
kernel void hash_result(uint bits, uint count, global uint* keys, global uint* indices, global uint* hash) {
  uint sum = 0;
  for (size_t at = get_global_id(0); at < count; at += get_global_size(0)) {
    sum += hash_item(bits == 32 ? keys[at] : ((global ulong*)keys)[at], indices ? indices[at] : 0, at);
  }
  atomic_add(hash, sum);
})";

void apply(const std::string& setting, Tuning& tuning, Job& job) {
  const std::string name = setting.substr(0, setting.find('='));
  const std::string value = setting.substr(name.size() + 1);
  bool known = false;
  for (const auto& [label, geometry] : {std::pair("radix", &tuning.radix),
                                        {"bitonic", &tuning.bitonic},
                                        {"partition", &tuning.partition},
                                        {"leaf", &tuning.leaf}}) {
    char comma = 0;
    if (name != label) continue;
    std::istringstream(value) >> geometry->group >> comma >> geometry->items >> comma >> geometry->registers;
    known = true;
  }
  const auto set = [&](const char* label, auto& number) {
    if (name == label) known = static_cast<bool>(std::istringstream(value) >> number);
  };
  set("count", job.count);
  set("pairs", tuning.leaf_bin_pairs);
  set("fan", tuning.fan);
  set("samples", tuning.samples);
  set("even", tuning.even_fill);
  set("sampled", tuning.sampled_fill);
  if (!known) throw Error("unknown setting " + setting);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class Bench {
 public:
  Bench(bool profile, bool build_only)
      : device_(open_device({.device = "gpu", .time_kernels = profile})),
        pairs_(profile ? 1 : 5),
        build_only_(build_only) {
    const auto program = build_program(device_->context(), device_->id(), data_kernels, "", "");
    for (Kernel* kernel : {&generate_, &hash_}) {
      kernel->handle = create<KernelHandle>("create a kernel", clCreateKernel, program.get(), kernel->name);
    }
  }

  bool run_line(const std::string& line) {
    std::istringstream words(line);
    std::string shape_name, algorithm_text, inputs;
    words >> shape_name >> algorithm_text >> inputs;
    Job job{.bits = shape_name.starts_with("u32") ? 32U : 64U,
            .indexed = shape_name.ends_with("+index"),
            .count = 1 << 28};
    const WordShape shape{job.bits / 8, job.indexed};
    Tuning tuning = tune(device_->traits(), shape);
    for (std::string setting; words >> setting;) apply(setting, tuning, job);
    Algorithm algorithm = algorithm_named(algorithm_text);
    if (algorithm == Algorithm::automatic) algorithm = fastest_algorithm(device_->traits(), shape, job.count);

    fmt::print("{}\n", line);
    const auto word_sort = make_word_sort(algorithm, *device_, shape, tuning);
    bool agree = true;
    uniform_seconds_ = 0;
    for (job.input = 0; job.input < INPUTS; ++job.input) {
      if (inputs != "all" && inputs.find(input_names.at(job.input)) == std::string::npos) continue;
      if (job.input != NORMAL || job.indexed) {
        agree &= measure(job, *word_sort, [&](Arrays data, Arrays spare) {
          return word_sort->sort(data, spare, 0, job.count);
        });
        continue;
      }
      // Bare floats take the whole path that keeps their zeros and NaNs, with the stock tuning.
      const std::array keys{Key{.type = {Kind::floating, shape.word_bytes}}};
      const KeyOrder order(shape.word_bytes, keys);
      const auto floats = make_record_sort(*device_, order, shape_for(order), algorithm);
      agree &= measure(job, *floats, [&](Arrays data, Arrays spare) {
        return floats->sort(data.words, spare.words, job.count);
      });
    }
    return agree;
  }

 private:
  bool measure(Job job, auto& sorter, const auto& sort) {
    if (build_only_) return true;
    sorter.reserve(job.count);
    for (; job.count > capacity_; capacity_ = job.count) {
      for (Buffer& buffer : buffers_) buffer = device_->allocate(std::uint64_t{job.count} * 8);
    }
    const Arrays data{buffers_[0].get(), job.indexed ? buffers_[1].get() : nullptr};
    const Arrays spare{buffers_[2].get(), job.indexed ? buffers_[3].get() : nullptr};
    std::vector<double> ours, theirs, ratios;
    std::vector<Timing> timings;
    bool agree = true;
    for (int pair = 0; pair <= pairs_; ++pair) {
      job.seed = std::random_device()();
      std::uint32_t expected = 0;
      const double peer_seconds = time_cub(job, expected);
      device_->run(generate_, 2048, job.input, job.bits, job.seed, job.count, data.words, data.indices);
      device_->finish();
      device_->take_timings(timings);
      timings.clear();
      Arrays result;
      const double seconds = bench::seconds_of([&] {
        result = sort(data, spare) ? spare : data;
        device_->finish();
      });
      device_->take_timings(timings);
      cl_mem sum = result.words == data.words ? spare.words : data.words;
      device_->fill(sum, 0, sizeof expected);
      device_->run(hash_, 2048, job.bits, job.count, result.words, result.indices, sum);
      agree &= device_->read_number(sum) == expected;
      if (pair == 0) continue;  // The warm-up.
      ours.push_back(seconds);
      theirs.push_back(peer_seconds);
      ratios.push_back(peer_seconds / seconds);
    }
    if (job.input == UNIFORM) uniform_seconds_ = median(ours);
    fmt::print("  {:9} {:7.3f} ms, CUB {:7.3f}: {:.2f}x", input_names.at(job.input), 1e3 * median(ours),
               1e3 * median(theirs), median(ratios));
    if (job.input != UNIFORM && uniform_seconds_ > 0)
      fmt::print(", {:.2f} of uniform", median(ours) / uniform_seconds_);
    for (const Timing& timing : timings) {
      if (timing.seconds > 3e-5)
        fmt::print(" | {} {:.2f}/{}", timing.name.substr(timing.name.find('_') + 1), 1e3 * timing.seconds,
                   timing.calls);
    }
    fmt::print("{}\n", agree ? "" : " WRONG");
    std::fflush(stdout);
    return agree;
  }

  std::unique_ptr<Device> device_;
  int pairs_;
  bool build_only_;
  Kernel generate_{{}, "generate", 256}, hash_{{}, "hash_result", 256};
  std::array<Buffer, 4> buffers_;
  std::uint32_t capacity_ = 0;
  double uniform_seconds_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const auto given = [&](std::string_view flag) { return std::find(argv, argv + argc, flag) != argv + argc; };
  Bench bench(given("--profile"), given("--build-only"));
  bool passed = true;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      passed &= bench.run_line(line);
    } catch (const Error& error) {
      fmt::print("  {}\n", error.what());
      passed = false;
    }
  }
  return passed ? 0 : 1;
}
