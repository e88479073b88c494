#include <algorithm>
#include <array>

#include "cpu/classifier.hpp"
#include "io/spool.hpp"
#include "opencl/device_sorter.hpp"
#include "ops/batch_slots.hpp"
#include "ops/histogram/number_line.hpp"
#include "ops/input_resources.hpp"
#include "ops/modes.hpp"
#include "ops/operation.hpp"
#include "plan/tuning.hpp"
#include "record/atom_loops.hpp"

namespace vastsort {
namespace {

/// One pass over records, or over numbers that were taken from them already.
struct Pass {
  Job& job;
  const NumberLine& line;
  Source& source;
  std::size_t stride;

  /// Leaves the batch's numbers side by side at the start of its room.
  ConstBytes numbers_of(const Batch& batch) const {
    const std::size_t size = line.order().record_size();
    const Bytes records = batch.in_room();
    if (stride != size) line.keep_numbers(records.data(), batch.records.count());
    return records.first(batch.records.count() * size);
  }

  template <class Work>
  void for_words(ConstBytes numbers, const Work& work) const {
    std::array<Word, word_batch> words;
    for (Records left(numbers, line.order().record_size()); !left.empty();) {
      const std::size_t count = std::min(words.size(), left.count());
      line.order().extract(0, left.data(), count, words.data());
      work(std::span(words).first(count));
      left = left.after(count);
    }
  }
};

/// The numbers that the first pass over a pipe has kept.
std::unique_ptr<Source> spooled_numbers(Spool& spool, std::size_t size) {
  return std::make_unique<MadeSource>(
      spool.size() / size, size, [&spool, size](std::uint64_t first, Bytes to) {
        return Deferred([&spool, to, offset = first * size] { spool.read_at(to, offset); });
      });
}

/// The range of the finite values, or NumPy's 0 to 1 if there are none.
Range find_range(const Pass& pass, Spool* spool) {
  // Measured inwards from either end of the finite words, with wrap-around, any other word is the farthest.
  const Word lowest = pass.line.lowest_finite();
  const Word highest = pass.line.highest_finite();
  BatchSlots slots(pass.job, pass.stride, pass.source.size());
  std::vector<Word> from_lowest(slots.count(), UINT64_MAX);
  std::vector<Word> from_highest = from_lowest;
  pass.job.begin_phase("finding range", pass.source.size().input_bytes);
  const std::uint64_t records = slots.scan(pass.source, [&](const Batch& batch) {
    Word up = from_lowest[batch.slot];
    Word down = from_highest[batch.slot];
    const ConstBytes numbers = pass.numbers_of(batch);
    pass.for_words(numbers, [&, lowest, highest](std::span<const Word> words) {
      Word least_up = up;
      Word least_down = down;
      for (const Word word : words) {
        least_up = std::min(least_up, word - lowest);
        least_down = std::min(least_down, highest - word);
      }
      up = least_up;
      down = least_down;
    });
    from_lowest[batch.slot] = up;
    from_highest[batch.slot] = down;
    if (spool != nullptr) spool->append(numbers);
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
  BatchSlots slots(pass.job, pass.stride, pass.source.size(), classes * copies * sizeof(std::uint64_t));
  std::vector<std::vector<std::uint64_t>> tallies(slots.count());
  pass.job.stats().records = slots.scan(pass.source, [&](const Batch& batch) {
    tallies[batch.slot].resize(classes * copies);
    std::uint64_t* tally = tallies[batch.slot].data();
    std::array<std::uint32_t, word_batch> found;
    pass.for_words(pass.numbers_of(batch), [&](std::span<const Word> words) {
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
  const std::size_t size = pass.stride;
  // Half of the budget is for the ring, and half for a device whose memory is the host's.
  const Reservation reservation = job.budget().reserve(job.budget().available());
  const std::uint64_t ring_bytes = reservation.bytes() / 2;
  const std::size_t slots = std::clamp<std::uint64_t>(ring_bytes / size, 1, job.threads());
  const std::size_t slot_records =
      std::max<std::uint64_t>(1, std::min(ring_bytes / slots, tuning::transfer_bytes) / size);
  const DeviceRequest request{.device = job.device().name,
                              .device_memory = job.options().device_memory,
                              .host_memory = reservation.bytes() - ring_bytes,
                              .records = slot_records,
                              .slots = slots,
                              .slot_bytes = slot_records * size,
                              .time_kernels = job.options().time_kernels};
  const auto device = open_device_histogram(request, pass.line.order(), boundaries);
  const auto room = [&](std::size_t slot, std::uint64_t /*weight_before*/) { return device->slot(slot); };
  const auto add = [&](const Batch& batch) {
    pass.numbers_of(batch);
    device->add(batch.slot, batch.records.count());
    job.advance(batch.input_bytes);
  };
  job.stats().records = job.run([&] { return scan(pass.source, slots, {room, add}); });
  std::vector<std::uint64_t> counts = device->counts();
  device->report(job.stats());
  return counts;
}

}  // namespace

Stats histogram_files(const std::vector<std::string>& inputs, const HistogramRequest& request,
                      const Options& options, Histogram& histogram) {
  Job job(options, request.output_path);
  InputSet input_set(inputs, options, input_resources(job));
  require_binary(input_set, "--histogram");
  const NumberLine line(input_set.format().layout);
  const std::size_t stride = input_set.format().layout.record_size;
  const std::size_t number_size = line.order().record_size();
  std::unique_ptr<Spool> spool;
  if (!request.range && !input_set.is_rereadable()) spool = std::make_unique<Spool>(job.temp());
  const Range range =
      request.range ? *request.range : find_range({job, line, *input_set.open_all(), stride}, spool.get());
  histogram.edges = line.edges(range, request.bins);
  histogram.single_precision = line.is_single_precision();

  const std::unique_ptr<Source> source = spool ? spooled_numbers(*spool, number_size) : input_set.open_all();
  job.begin_phase("counting", source->size().input_bytes);
  const Pass pass{job, line, *source, spool ? number_size : stride};
  const std::vector<Word> boundaries = line.boundaries(histogram.edges);
  std::vector<std::uint64_t> counts =
      job.device().is_named() ? count_on_device(pass, boundaries) : count_on_cpu(pass, boundaries);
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
