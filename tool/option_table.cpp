#include "option_table.hpp"

#include "record/value.hpp"

namespace vastsort {
namespace {

// The library itself knows which operations go with sorting, permuting and checking.
constexpr ModeSet ordering = any_of(Mode::sort, Mode::permute, Mode::check);
constexpr ModeSet reading = ordering | any_of(Mode::dump, Mode::checksum, Mode::histogram);
constexpr ModeSet writing = any_of(Mode::sort, Mode::permute, Mode::dump, Mode::generate);
constexpr ModeSet jobs = reading | writing;

constexpr std::uint64_t max_threads = 4096;

using Value = const OptionValue&;

template <bool Options::*flag>
void set_flag(Command& command, Value /*value*/) {
  command.options.*flag = true;
}

template <std::string Options::*text>
void set_text(Command& command, Value value) {
  command.options.*text = value.text;
}

// Choices that become an enumeration are in its order.
// clang-format off
constexpr OptionSpec table[] = {
    {.heading = "Layout (a .npy file brings its own)", .letter = 't', .name = "type", .value = "TYPE",
     .choices = "uint8 int8 u16 i16 u32 i32 u64 i64 u128 i128 f16 bf16 f32 f64",
     .help = "the file is bare keys of this type", .modes = jobs, .apply = set_text<&Options::type>},
    {.letter = 'w', .name = "record-size", .value = "N", .help = "records of N bytes", .modes = jobs,
     .apply = [](Command& c, Value v) { c.options.record_size = v.bytes(1); }},
    {.name = "fields", .value = "LIST", .help = "packed fields, NAME:TYPE,...; _ is padding", .modes = jobs,
     .apply = set_text<&Options::fields>},
    {.letter = 'k', .name = "key", .value = "KEY", .help = "OFFSET:TYPE or NAME, then :desc; repeatable",
     .modes = jobs, .repeat = Repeat::adds,
     .apply = [](Command& c, Value v) { c.options.keys.push_back(v.text); }},
    {.name = "header", .value = "N", .help = "each input starts with N other bytes", .modes = jobs,
     .apply = [](Command& c, Value v) { c.options.header = v.bytes(0); }},
    {.name = "header-count", .value = "PLACE", .help = "OFFSET:TYPE of the header's record count",
     .modes = jobs, .apply = set_text<&Options::header_count>},
    {.name = "first-header", .help = "allow headers that differ; keep the first",
     .modes = reading & ~any_of(Mode::checksum), .apply = set_flag<&Options::first_header>},
    {.name = "from", .value = "FORMAT", .choices = "raw npy",
     .help = "read raw or npy, whatever it looks like", .modes = reading,
     .apply = [](Command& c, Value v) { c.options.from = static_cast<Format>(v.choice() + 1); }},
    {.name = "to", .value = "FORMAT", .choices = "raw npy text", .help = "write raw, npy or text",
     .modes = writing,
     .apply = [](Command& c, Value v) { c.options.to = static_cast<Format>(v.choice() + 1); }},

    {.heading = "Sorting", .letter = 'o', .name = "output", .value = "FILE",
     .help = "write here, whole or not at all", .modes = jobs & ~any_of(Mode::check),
     .apply = [](Command& c, Value v) { c.output = v.text; }},
    {.letter = 'r', .name = "reverse", .help = "flip the direction of every key",
     .modes = ordering | any_of(Mode::generate), .apply = set_flag<&Options::reverse>},
    {.letter = 's', .name = "stable", .help = "keep ties in input order (always on)",
     .modes = any_of(Mode::sort, Mode::check)},
    {.letter = 'u', .name = "unique", .help = "keep the first record of each key", .modes = ordering,
     .apply = set_flag<&Options::unique>},
    {.name = "count", .help = "as -u, and append the group's size (u64)", .modes = ordering,
     .apply = set_flag<&Options::count>},
    {.name = "sum", .value = "FIELD", .help = "as -u, and total this field; repeatable", .modes = ordering,
     .repeat = Repeat::adds, .apply = [](Command& c, Value v) { c.options.sums.push_back(v.text); }},
    {.name = "limit", .value = "N", .help = "write only the first N records", .modes = ordering | any_of(Mode::dump),
     .apply = [](Command& c, Value v) { c.options.limit = v.count(); }},
    {.name = "index", .help = "write input positions (u64), not records", .modes = ordering,
     .apply = set_flag<&Options::index>},
    {.letter = 'm', .name = "merge", .help = "merge inputs that are sorted already", .modes = ordering,
     .apply = set_flag<&Options::merge>},
    {.name = "verify", .help = "check the order and that nothing is lost", .modes = ordering,
     .apply = set_flag<&Options::verify>},
    {.name = "files0-from", .value = "FILE", .help = "read NUL-separated input names from FILE",
     .modes = reading, .apply = [](Command& c, Value v) { c.files0_from = v.text; }},

    {.heading = "Instead of sorting", .letter = 'c', .name = "check",
     .help = "exit 1 at the first disorder, and name it", .selects = Mode::check},
    {.letter = 'C', .name = "check-quietly", .help = "as -c, but print nothing", .selects = Mode::check,
     .apply = [](Command& c, Value) { c.check_quietly = true; }},
    {.name = "permute", .value = "INDEX", .help = "reorder records by a permutation",
     .selects = Mode::permute, .apply = [](Command& c, Value v) { c.index.path = v.text; }},
    {.name = "gather", .value = "INDEX", .help = "pick records at any positions", .selects = Mode::permute,
     .apply = [](Command& c, Value v) { c.index.path = v.text; c.index.gather = true; }},
    {.name = "backwards", .help = "read INDEX back to front", .modes = any_of(Mode::permute),
     .apply = [](Command& c, Value) { c.index.backwards = true; }},
    {.name = "dump", .help = "print the records as text", .selects = Mode::dump},
    {.name = "checksum", .help = "print a checksum that ignores order", .selects = Mode::checksum},
    {.name = "histogram", .value = "N", .value_is_optional = true,
     .help = "count the first numeric key in 32 or N bins", .selects = Mode::histogram,
     .apply = [](Command& c, Value v) { if (!v.text.empty()) c.histogram.bins = v.count(1, max_bins); }},
    {.name = "range", .value = "LOW:HIGH", .help = "the histogram's range", .modes = any_of(Mode::histogram),
     .apply = [](Command& c, Value v) { c.histogram.range = v.range(); }},
    {.name = "generate", .value = "N", .help = "write N test records", .selects = Mode::generate,
     .apply = [](Command& c, Value v) { c.generate.records = v.count(); }},
    {.name = "seed", .value = "N", .help = "the seed of the test records", .modes = any_of(Mode::generate),
     .apply = [](Command& c, Value v) { c.generate.seed = v.count(); }},
    {.name = "distribution", .value = "NAME",
     .choices = "uniform normal zipf few equal sorted reversed nearly-sorted",
     .help = "uniform, normal, zipf, few, equal, sorted, reversed or nearly-sorted",
     .modes = any_of(Mode::generate),
     .apply = [](Command& c, Value v) { c.generate.distribution = static_cast<Distribution>(v.choice()); }},
    {.name = "list-devices", .help = "list the OpenCL devices", .selects = Mode::list_devices},
    {.letter = 'h', .name = "help", .help = "print this help", .selects = Mode::help},
    {.name = "version", .help = "print the version", .selects = Mode::version},

    {.heading = "Resources", .letter = 'S', .name = "buffer-size", .value = "SIZE",
     .help = "cap host memory: 512M, 1.5G, 50%", .modes = jobs, .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) { c.options.buffer_size = v.host_memory_size(); }},
    {.letter = 'T', .name = "temporary-directory", .value = "DIR",
     .help = "put temporary files here; repeatable", .modes = jobs, .repeat = Repeat::adds,
     .apply = [](Command& c, Value v) { c.options.temporary_directories.push_back(v.text); }},
    {.name = "compress-temp", .help = "compress temporary runs", .modes = any_of(Mode::sort, Mode::permute),
     .apply = set_flag<&Options::compress_temp>},
    {.name = "parallel", .value = "N", .help = "use N threads", .modes = jobs, .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) { c.options.threads = v.count(1, max_threads); }},
    {.name = "device", .value = "DEVICE", .choices = "auto cpu gpu opencl",
     .help = "auto, cpu, gpu, opencl or a number", .modes = jobs, .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) {
       c.options.device = parse_unsigned(v.text) ? v.text : words_of(v.choices)[v.choice()];
     }},
    {.name = "algorithm", .value = "NAME", .choices = "auto radix bucket bitonic",
     .help = "OpenCL sort: auto, radix, bucket or bitonic", .modes = any_of(Mode::sort),
     .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) { c.options.algorithm = static_cast<Algorithm>(v.choice()); }},
    {.name = "device-memory", .value = "SIZE", .help = "cap device memory",
     .modes = any_of(Mode::sort, Mode::permute, Mode::histogram), .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) { c.options.device_memory = v.memory_size(); }},
    {.name = "sync", .help = "flush the output before it takes its name",
     .modes = jobs & ~any_of(Mode::check), .apply = set_flag<&Options::sync>},
    {.name = "progress", .help = "show progress, even off a terminal", .modes = jobs,
     .apply = [](Command& c, Value) { c.progress = true; }},
    {.name = "no-progress", .help = "never show progress", .modes = jobs,
     .apply = [](Command& c, Value) { c.progress = false; }},
    {.name = "stats", .value = "STYLE", .value_is_optional = true, .choices = "text json",
     .help = "report the plan and times, as text or json", .modes = jobs, .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) {
       c.stats = v.text.empty() ? StatsStyle::text : static_cast<StatsStyle>(v.choice() + 1);
       c.options.time_kernels = true;
     }},
};
// clang-format on

}  // namespace

std::span<const OptionSpec> option_table() {
  return table;
}

}  // namespace vastsort
