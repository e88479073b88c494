#include <algorithm>
#include <array>

#include "cpu/classifier.hpp"
#include "opencl/device_sorter.hpp"
#include "ops/histogram/number_line.hpp"
#include "ops/lanes.hpp"
#include "ops/modes.hpp"
#include "record/atom_loops.hpp"

namespace vastsort {
namespace {

constexpr std::size_t device_slot_bytes = 4 << 20;

/// The numbers from a pipe, kept for a second pass.
class SpooledNumbers final : public Source {
 public:
  SpooledNumbers(TempSpace& space, std::size_t size) : spool_(space), size_(size) {}

  /// Thread-safe. The numbers' order does not matter.
  void add(const std::byte* numbers, std::size_t count) { spool_.append({numbers, count * size_}); }

  std::size_t record_size() const override { return size_; }
  std::optional<std::uint64_t> records() const override { return added(); }
  bool at_end() override { return claimed_ == added(); }

  Claim claim(Bytes buffer) override {
    const std::size_t count = std::min<std::uint64_t>(buffer.size() / size_, added() - claimed_);
    const std::uint64_t offset = claimed_ * size_;
    if (count == 0) return {};
    claimed_ += count;
    return {count, [this, offset, wanted = buffer.first(count * size_)] { spool_.read_at(wanted, offset); }};
  }

 private:
  std::uint64_t added() const { return spool_.size() / size_; }

  Spool spool_;
  std::size_t size_;
  std::uint64_t claimed_ = 0;
};

/// One pass over records, or over numbers that were taken from them already.
struct Pass {
  Job& job;
  const NumberLine& line;
  Source& source;

  void keep_numbers(const Batch& batch) const {
    if (source.record_size() != line.order().record_size()) line.keep_numbers(batch.records, batch.count);
  }

  template <class Work>
  void for_words(const Batch& batch, const Work& work) const {
    keep_numbers(batch);
    std::array<Word, word_batch> words;
    for (std::size_t first = 0; first < batch.count; first += words.size()) {
      const std::size_t count = std::min(words.size(), batch.count - first);
      line.order().extract(0, batch.records + first * line.order().record_size(), count, words.data());
      work(std::span(words).first(count));
    }
  }
};

/// The range of the finite values, or NumPy's 0 to 1 if there are none.
Range find_range(const Pass& pass, SpooledNumbers* spool) {
  // Measured inwards from either end of the finite words, with wrap-around, any other word is the farthest.
  const Word lowest = pass.line.lowest_finite();
  const Word highest = pass.line.highest_finite();
  Lanes lanes(pass.job, pass.source.record_size(), pass.source.records());
  std::vector<Word> from_lowest(lanes.count(), UINT64_MAX);
  std::vector<Word> from_highest = from_lowest;
  pass.job.begin_phase("finding range", bytes_in(pass.source));
  const std::uint64_t records = lanes.scan(pass.job, pass.source, [&](const Batch& batch) {
    Word up = from_lowest[batch.lane];
    Word down = from_highest[batch.lane];
    pass.for_words(batch, [&, lowest, highest](std::span<const Word> words) {
      Word least_up = up;
      Word least_down = down;
      for (const Word word : words) {
        least_up = std::min(least_up, word - lowest);
        least_down = std::min(least_down, highest - word);
      }
      up = least_up;
      down = least_down;
    });
    from_lowest[batch.lane] = up;
    from_highest[batch.lane] = down;
    if (spool != nullptr) spool->add(batch.records, batch.count);
  });
  const Word up = std::ranges::min(from_lowest);
  if (records == 0 || up > highest - lowest) return {0, 1};
  return {pass.line.value(lowest + up), pass.line.value(highest - std::ranges::min(from_highest))};
}

std::vector<std::uint64_t> count_on_cpu(const Pass& pass, std::span<const Word> boundaries) {
  // Neighbouring words go to different copies of a counter, so that equal ones do not wait for each other.
  constexpr std::size_t copies = 4;
  const Classifier classifier(boundaries);
  const std::size_t classes = boundaries.size() + 1;
  Lanes lanes(pass.job, pass.source.record_size(), pass.source.records(),
              {.fixed = classes * copies * sizeof(std::uint64_t)});
  std::vector<std::vector<std::uint64_t>> tallies(lanes.count());
  pass.job.stats().records = lanes.scan(pass.job, pass.source, [&](const Batch& batch) {
    tallies[batch.lane].resize(classes * copies);
    std::uint64_t* tally = tallies[batch.lane].data();
    std::array<std::uint32_t, word_batch> found;
    pass.for_words(batch, [&](std::span<const Word> words) {
      classifier.classify(words.data(), words.size(), found.data());
      for (std::size_t i = 0; i < words.size(); ++i) ++tally[found[i] * copies + i % copies];
    });
  });
  std::vector<std::uint64_t> counts(classes);
  for (const std::vector<std::uint64_t>& tally : tallies) {
    for (std::size_t i = 0; i < tally.size(); ++i) counts[i / copies] += tally[i];
  }
  return counts;
}

std::vector<std::uint64_t> count_on_device(const Pass& pass, std::span<const Word> boundaries) {
  Job& job = pass.job;
  const std::size_t size = pass.source.record_size();
  // Half of the budget is for the ring, and half for a device whose memory is the host's.
  const std::uint64_t ring_bytes = job.memory() / 2;
  const std::size_t slots = std::clamp<std::uint64_t>(ring_bytes / size, 1, job.threads());
  const std::size_t slot_records =
      std::max<std::uint64_t>(1, std::min(ring_bytes / slots, device_slot_bytes) / size);
  const DeviceRequest request{.device = job.device(),
                              .device_memory = job.options().device_memory,
                              .host_memory = job.memory() - ring_bytes,
                              .records = slot_records,
                              .slots = slots,
                              .slot_bytes = slot_records * size,
                              .time_kernels = job.options().time_kernels};
  const auto device = open_device_histogram(request, pass.line.order(), boundaries);
  const auto slot = [&](std::size_t lane, std::uint64_t /*records_so_far*/) { return device->slot(lane); };
  const auto add = [&](const Batch& batch) {
    pass.keep_numbers(batch);
    device->add(batch.lane, batch.count);
    job.advance(batch.count * size);
  };
  job.stats().records = job.run([&] { return scan(pass.source, slots, {slot, add}); });
  std::vector<std::uint64_t> counts = device->counts();
  device->report(job.stats());
  return counts;
}

}  // namespace

Stats histogram_files(const std::vector<std::string>& inputs, const HistogramRequest& request,
                      const Options& options, Histogram& histogram) {
  Job job(options, request.output_path);
  InputSet input_set(inputs, options, job.spool_maker());
  const NumberLine line(input_set.format().layout);
  std::unique_ptr<SpooledNumbers> spool;
  if (!request.range && !input_set.is_rereadable()) {
    spool = std::make_unique<SpooledNumbers>(job.temp(), line.order().record_size());
  }
  const Range range =
      request.range ? *request.range : find_range({job, line, *input_set.open_all()}, spool.get());
  histogram.edges = line.edges(range, request.bins);
  histogram.single_precision = line.is_single_precision();

  const std::unique_ptr<Source> source = spool ? std::move(spool) : input_set.open_all();
  job.begin_phase("counting", bytes_in(*source));
  const bool on_cpu = job.device() == "auto" || job.device() == "cpu";
  std::vector<std::uint64_t> counts =
      (on_cpu ? count_on_cpu : count_on_device)({job, line, *source}, line.boundaries(histogram.edges));
  input_set.require_unchanged();
  counts.resize(request.bins + 5);
  histogram.negative_infinities = counts[0];
  histogram.below = counts[1];
  histogram.counts.assign(counts.begin() + 2, counts.end() - 3);
  histogram.above = counts[request.bins + 2];
  histogram.positive_infinities = counts[request.bins + 3];
  histogram.nans = counts[request.bins + 4];
  return job.finish();
}

}  // namespace vastsort
