#include <chrono>
#include <optional>

#include "format/file_format.hpp"
#include "opencl/buffer_check.hpp"
#include "opencl/discovery.hpp"
#include "opencl/record_sort.hpp"
#include "opencl/signal_guard.hpp"
#include "runtime/message.hpp"
#include "vastsort/opencl.hpp"

namespace vastsort {
namespace {

using namespace opencl;

KeyOrder order_of(const Options& options) {
  const Options plain;
  const auto is_raw = [](Format format) { return format == Format::automatic || format == Format::raw; };
  const std::pair<const char*, bool> given[] = {
      {"header", options.header != 0},
      {"header_count", !options.header_count.empty()},
      {"from", !is_raw(options.from)},
      {"to", !is_raw(options.to)},
      {"unique", options.unique},
      {"count", options.count},
      {"sums", !options.sums.empty()},
      {"limit", options.limit.has_value()},
      {"index", options.index},
      {"merge", options.merge},
      {"verify", options.verify},
      {"buffer_size", options.buffer_size != 0},
      {"temporary_directories", !options.temporary_directories.empty()},
      {"compress_temp", options.compress_temp},
      {"threads", options.threads != 0},
      {"device", options.device != plain.device && options.device != "opencl" && !options.device.empty()},
      {"sync", options.sync}};
  for (const auto& [name, is_given] : given) {
    if (is_given) fail("Options::{} does not apply to records in an OpenCL buffer; leave it unset", name);
  }
  const Layout layout = raw_format(options).layout;
  return {layout.record_size, layout.keys};
}

/// Where a buffer lies: in itself, or in its parent.
struct Extent {
  Extent(cl_mem buffer, std::uint64_t bytes)
      : whole(query<cl_mem>(clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT)),
        start(query<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_OFFSET)),
        end(start + bytes) {
    if (whole == nullptr) whole = buffer;
  }
  cl_mem whole;
  std::uint64_t start, end;
};

void require_apart(const Extent& input, const Extent& output) {
  if (input.whole == output.whole && input.start < output.end && output.start < input.end) {
    fail("the output buffer overlaps an input; give it a buffer of its own");
  }
}

}  // namespace

class BufferSorter::State {
 public:
  State(cl_command_queue queue, const Options& options)
      : options_(options), order_(order_of(options)), device_(queue, options.time_kernels) {
    check(clRetainCommandQueue(queue), "share the queue");
    callers_queue_.reset(queue);
  }

  Stats sort(cl_mem records, std::size_t count) {
    require(records, "records", count, order_.record_size(), CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
    return run("sort", count, [&](Stats& stats) {
      const std::uint64_t bytes = count * order_.record_size();
      prepare(false, count, bytes, stats);
      const bool bare = !shape_for(order_).indexed;
      const std::uint64_t hash = bare ? checks().hash_keys(records, count) : 0;
      const bool in_spare = sort_->sort(records, spare_.get(), count);
      if (!bare) {
        const PositionArray positions{sort_->positions(), sizeof(cl_uint)};
        checks().require_stable_order(records, count, positions);
        checks().require_gathered(records, count, positions, spare_.get(), count);
      }
      if (in_spare) device_.copy(spare_.get(), 0, records, 0, bytes);
      if (bare) return checks().require_sorted_keys(records, count, hash);
      checks().require_gathered(spare_.get(), count, {}, records, count);
    });
  }

  Stats argsort(cl_mem records, std::size_t count, cl_mem index) {
    const auto from = require(records, "records", count, order_.record_size(), CL_MEM_WRITE_ONLY);
    const auto to = require(index, "index", count, sizeof(cl_ulong), CL_MEM_READ_ONLY);
    if (count > 0) require_apart(*from, *to);
    return run("sort", count, [&](Stats& stats) {
      prepare(true, count, 0, stats);
      static_cast<IndexSort&>(*sort_).argsort(records, count, index);
      checks().require_stable_order(records, count, {index, sizeof(cl_ulong)});
    });
  }

  Stats permute(cl_mem records, std::size_t count, cl_mem index, std::size_t index_count, cl_mem output) {
    const auto from = require(records, "records", count, order_.record_size(), CL_MEM_WRITE_ONLY);
    const auto by = require(index, "index", index_count, sizeof(cl_ulong), CL_MEM_WRITE_ONLY);
    const auto to = require(output, "output", index_count, order_.record_size(), CL_MEM_READ_ONLY);
    for (const auto& input : {from, by}) {
      if (input && to) require_apart(*input, *to);
    }
    return run("permute", index_count, [&](Stats& stats) {
      stats.algorithm = "gather";
      sort_.reset();
      spare_.reset();
      require_memory((index_count + 1) * sizeof(cl_uint));
      if (!kernels_) kernels_.emplace(device_, sizeof(Word));
      const Buffer narrow = device_.allocate(index_count * sizeof(cl_uint));
      const Buffer found = device_.allocate(sizeof(cl_uint));
      device_.fill(found.get(), CL_UINT_MAX, sizeof(cl_uint));
      kernels_->for_each(kernels_->narrow_indices, index_count, index, cl_uint(index_count), cl_uint(count),
                         narrow.get(), found.get());
      if (const cl_uint place = device_.read_number(found.get()); place != CL_UINT_MAX) {
        fail("entry {} of the index is out of range for {} records", place, count);
      }
      kernels_->gather(records, order_.record_size(), narrow.get(), index_count, output);
      checks().require_gathered(records, count, {index, sizeof(cl_ulong)}, output, index_count);
    });
  }

 private:
  BufferCheck& checks() { return checks_ ? *checks_ : checks_.emplace(device_, order_); }

  /// No buffer is needed for no values.
  std::optional<Extent> require(cl_mem buffer, const char* name, std::size_t count, std::size_t size,
                                cl_mem_flags forbidden) const {
    if (count == 0) return {};
    if (count >= most_words)
      fail("{} records are too many for one buffer; the limit is {}", count, most_words - 1);
    if (buffer == nullptr ||
        query<cl_context>(clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != device_.context()) {
      fail("'{}' is not a buffer of the queue's context", name);
    }
    if (const auto bytes = query<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
        bytes < count * size) {
      fail("the buffer '{}' holds {} bytes, but {} are needed", name, bytes, count * size);
    }
    if ((query<cl_mem_flags>(clGetMemObjectInfo, buffer, CL_MEM_FLAGS) & forbidden) != 0) {
      fail("the flags of the buffer '{}' forbid this use; create it with CL_MEM_READ_WRITE", name);
    }
    return Extent(buffer, count * size);
  }

  void require_memory(std::uint64_t bytes) const {
    if (options_.device_memory != 0 && bytes > options_.device_memory) {
      fail("the scratch buffers take {}, but Options::device_memory allows only {}", format_size(bytes),
           format_size(options_.device_memory));
    }
  }

  /// Makes `sort_` and `spare_` ready for `count` records.
  void prepare(bool for_index, std::size_t count, std::uint64_t spare_bytes, Stats& stats) {
    const WordShape shape = for_index ? IndexSort::shape_for(order_) : shape_for(order_);
    Algorithm algorithm = options_.algorithm;
    if (algorithm == Algorithm::automatic) algorithm = fastest_algorithm(device_.traits(), shape, count);
    stats.algorithm = algorithm_name(algorithm);
    if (!sort_ || for_index != for_index_ || algorithm != algorithm_) {
      sort_.reset();
      sort_ = make_record_sort(device_, order_, shape, algorithm);
      for_index_ = for_index;
      algorithm_ = algorithm;
      capacity_ = 0;
    }
    if (count <= capacity_) return;
    require_memory(sort_->scratch_bytes(count) + spare_bytes);
    capacity_ = 0;
    spare_.reset();
    sort_->reserve(count);
    if (spare_bytes > 0) spare_ = device_.allocate(spare_bytes);
    capacity_ = count;
  }

  Stats run(std::string_view phase, std::size_t count, const auto& work) {
    if (options_.stop.stop_requested()) throw Cancelled();
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t bytes = count * order_.record_size();
    if (options_.progress) options_.progress({phase, 0, bytes});
    Stats stats;
    stats.device = device_name(device_.id());
    stats.records = stats.output_records = stats.device_records = stats.chunk_records = count;
    check(clFinish(callers_queue_.get()), "finish its work");
    try {
      const SignalGuard guard;
      if (count > 0) work(stats);
      device_.finish();
    } catch (...) {
      device_.abandon();
      throw;
    }
    device_.take_timings(stats.kernels);
    stats.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (options_.progress) options_.progress({phase, bytes, bytes});
    return stats;
  }

  Options options_;
  KeyOrder order_;
  Device device_;
  Queue callers_queue_;
  std::unique_ptr<RecordSort> sort_;
  bool for_index_ = false;
  Algorithm algorithm_ = Algorithm::automatic;
  std::size_t capacity_ = 0;
  Buffer spare_;
  std::optional<RecordKernels> kernels_;
  std::optional<BufferCheck> checks_;
};

BufferSorter::BufferSorter(cl_command_queue queue, const Options& options)
    : state_(std::make_unique<State>(queue, options)) {}
BufferSorter::BufferSorter(BufferSorter&&) noexcept = default;
BufferSorter& BufferSorter::operator=(BufferSorter&&) noexcept = default;
BufferSorter::~BufferSorter() = default;

Stats BufferSorter::sort(cl_mem records, std::size_t count) {
  return state_->sort(records, count);
}

Stats BufferSorter::argsort(cl_mem records, std::size_t count, cl_mem index) {
  return state_->argsort(records, count, index);
}

Stats BufferSorter::permute(cl_mem records, std::size_t count, cl_mem index, std::size_t index_count,
                            cl_mem output) {
  return state_->permute(records, count, index, index_count, output);
}

}  // namespace vastsort
