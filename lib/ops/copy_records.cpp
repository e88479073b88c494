// --dump and --generate: a source goes to the output as it is.
#include <utility>

#include "chunk/device_choice.hpp"
#include "format/output_name.hpp"
#include "io/output_file.hpp"
#include "ops/lanes.hpp"
#include "ops/modes.hpp"
#include "ops/test_records.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// A format with a header needs a source that knows its size.
Stats copy_records(Job& job, Source& source, const OutputFormat& format, const std::string& path,
                   std::string_view phase, const InputSet* inputs = nullptr) {
  require_named_device(job);
  const std::string header = format.header ? format.header(source.records().value_or(0)) : "";
  const auto output = open_output(path, !format.text, job.options().sync);
  const std::optional<std::uint64_t> bytes = bytes_in(source);
  job.begin_phase(phase, bytes);
  if (bytes && !format.text) output->expect(header.size() + *bytes);
  if (!header.empty()) output->append(std::as_bytes(std::span(header)))();

  struct Piece {
    Claim claim;
    std::string text;
    ConstBytes bytes;
    Deferred write;
  };
  Lanes lanes(job, source.record_size(), source.records(), {.per_record = format.longest_line});
  std::vector<Piece> pieces(lanes.count());
  const auto start = [&](std::size_t lane) {
    const Bytes buffer = lanes.buffer(lane);
    const std::uint64_t wanted = std::min<std::uint64_t>(
        job.options().limit.value_or(UINT64_MAX) - job.stats().records, buffer.size() / source.record_size());
    if (wanted == 0) return false;
    const std::size_t records =
        (pieces[lane].claim = source.claim(buffer.first(wanted * source.record_size()))).records;
    job.stats().records += records;
    return records > 0;
  };
  const auto fill = [&](std::size_t lane) {
    Piece& piece = pieces[lane];
    piece.claim.fill();
    piece.bytes = lanes.buffer(lane).first(piece.claim.records * source.record_size());
    if (!format.text) return;
    piece.text.clear();
    piece.text.reserve(piece.claim.records * format.longest_line);
    format.text(piece.bytes.data(), piece.claim.records, piece.text);
    piece.bytes = std::as_bytes(std::span(piece.text));
  };
  const auto place = [&](std::size_t lane) { pieces[lane].write = output->append(pieces[lane].bytes); };
  const auto write = [&](std::size_t lane) {
    std::exchange(pieces[lane].write, {})();
    job.advance(pieces[lane].claim.records * source.record_size());
  };
  job.run([&] { run_pipeline(lanes.count(), start, {{false, fill}, {true, place}, {false, write}}); });
  if (inputs) inputs->require_unchanged();
  output->commit();
  job.stats().output_records = job.stats().records;
  return job.finish();
}

}  // namespace

Stats dump_files(const std::vector<std::string>& inputs, const std::string& output, const Options& options) {
  if (options.to != Format::automatic && options.to != Format::text) {
    fail("--dump writes text, so it cannot be used with --to {}", options.to == Format::npy ? "npy" : "raw");
  }
  check_output_name(output, Written::dump, options.to == Format::text);
  keep_report_off_inputs("--dump", inputs, output);
  Job job(options, output);
  InputSet input_set(inputs, options, job.spool_maker());
  const OutputFormat format = output_format(input_set.format(), {.to = Format::text}, output);
  return copy_records(job, *input_set.open_all(), format, output, "dumping", &input_set);
}

Stats generate_file(const GenerateRequest& request, const std::string& output, const Options& options) {
  Job job(options, output);
  const InputFormat format = raw_format(options);
  if (request.records > (INT64_MAX - max_header_size) / format.layout.record_size) {
    fail("--generate: {} records are more than a file can hold", request.records);
  }
  const bool ordered = request.distribution >= Distribution::sorted;
  if (options.reverse && !ordered)
    fail("--reverse has no effect on --generate without a sorted --distribution");
  TestRecords source(format.layout, request);
  return copy_records(job, source, output_format(format, options, output), output, "generating");
}

}  // namespace vastsort
