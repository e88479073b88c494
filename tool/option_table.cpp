#include "option_table.hpp"

#include <array>

#include "compress/codec.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

// The library itself knows which operations go with sorting, permuting and checking.
constexpr ModeSet sorting = any_of(Mode::sort);
constexpr ModeSet ordering = any_of(Mode::sort, Mode::permute, Mode::check);
constexpr ModeSet reading = ordering | any_of(Mode::dump, Mode::checksum, Mode::histogram);
constexpr ModeSet reading_text = ordering | any_of(Mode::checksum);
constexpr ModeSet writing = any_of(Mode::sort, Mode::permute, Mode::dump, Mode::generate);
constexpr ModeSet jobs = reading | writing;

constexpr std::uint64_t max_threads = 4096;
constexpr std::uint64_t max_parts = 1'000'000;  // More is likelier to be a size than a number.

using Value = const OptionValue&;

template <bool Options::*flag>
void set_flag(Command& command, Value /*value*/) {
  command.options.*flag = true;
}

template <std::string Options::*text>
void set_text(Command& command, Value value) {
  command.options.*text = value.text;
}

void add_ordering(Options& options, char letter) {
  if (options.ordering.find(letter) == std::string::npos) options.ordering += letter;
}

template <char letter>
constexpr OptionSpec ordering_option(std::string_view name, std::string_view help,
                                     std::string_view heading = {}) {
  return {.heading = heading,
          .letter = letter,
          .name = name,
          .help = help,
          .modes = ordering,
          .apply = [](Command& command, Value) { add_ordering(command.options, letter); }};
}

void set_separator(Command& command, Value value) {
  const std::optional<char> given = value.character();
  if (!given) value.reject("one byte, \\t or \\0");
  const char first = command.options.field_separator.value_or(*given);
  if (first != *given)
    fail("--field-separator (-t) is given twice, as {} and as {}", quote({&first, 1}), quote(value.text));
  command.options.field_separator = given;
}

void set_type_or_separator(Command& command, Value value) {
  if (value.character()) return set_separator(command, value);
  std::string& type = command.options.type;
  if (!type.empty() && type != value.text)
    fail("--type (-t) is given twice, as {} and as {}", quote(type), quote(value.text));
  type = value.text;
}

void set_input_format(Command& command, Value value) {
  constexpr std::array formats{Format::raw, Format::npy, Format::lines, Format::csv, Format::jsonl};
  command.options.from = formats.at(value.choice());
}

void set_header(Command& command, Value value) {
  if (value.text.find(':') == std::string::npos) {
    command.options.header = value.bytes(0);
  } else {
    command.options.header_length = value.text;
  }
}

void set_seed(Command& command, Value value) {
  if (command.mode == Mode::generate) {
    command.generate.seed = value.count();
  } else {
    command.options.seed = value.count();
  }
}

void set_check_style(Command& command, Value value) {
  const bool aloud = value.text.empty() || value.abbreviated_choice() == 0;
  (aloud ? command.check_aloud : command.check_quietly) = true;
}

// Choices that become an enumeration are in its order.
// clang-format off
constexpr OptionSpec table[] = {
    ordering_option<'n'>("numeric-sort", "by decimal number", "Lines, as in GNU sort (-k 2,2n -k 1.3b)"),
    ordering_option<'g'>("general-numeric-sort", "by floating-point number: 1e-8, 0x1F"),
    ordering_option<'h'>("human-numeric-sort", "by size: 2K, 1G"),
    ordering_option<'M'>("month-sort", "by month: JAN to DEC"),
    ordering_option<'V'>("version-sort", "by version: v1.9, v1.10"),
    ordering_option<'R'>("random-sort", "at random, with equal keys together"),
    {.name = "sort", .value = "WORD", .choices = "numeric general-numeric human-numeric month version random",
     .help = "one of those six, as in --sort=month", .modes = ordering, .repeat = Repeat::adds,
     .apply = [](Command& c, Value v) { add_ordering(c.options, "nghMVR"[v.abbreviated_choice()]); }},
    ordering_option<'b'>("ignore-leading-blanks", "skip the blanks before a key"),
    ordering_option<'d'>("dictionary-order", "see only blanks, letters and digits"),
    ordering_option<'f'>("ignore-case", "see lower case as upper case"),
    ordering_option<'i'>("ignore-nonprinting", "see only printable characters"),
    {.name = "field-separator", .value = "CHAR", .help = "or -t CHAR: fields end here, not at blanks",
     .modes = reading_text, .repeat = Repeat::judged, .apply = set_separator},
    {.letter = 's', .name = "stable", .help = "keep ties in input order, as other formats do",
     .modes = ordering, .apply = set_flag<&Options::stable>},
    {.letter = 'z', .name = "zero-terminated", .help = "lines end in NUL, not newline", .modes = reading_text,
     .apply = set_flag<&Options::zero_terminated>},
    {.name = "locale", .value = "NAME", .help = "collate as in this locale, not by bytes", .modes = ordering,
     .apply = set_text<&Options::locale>},
    {.name = "random-source", .value = "FILE", .help = "take the seed of -R from FILE", .modes = ordering,
     .apply = set_text<&Options::random_source>},
    {.name = "header-lines", .value = "N", .help = "keep the first N lines on top", .modes = reading_text,
     .apply = [](Command& c, Value v) { c.options.header_lines = v.count(); }},
    {.name = "comment", .value = "PREFIX", .help = "keep leading lines with PREFIX on top", .modes = reading_text,
     .apply = set_text<&Options::comment>},

    {.heading = "CSV and JSON Lines (-k NAME[:TYPE][:desc])", .name = "no-header",
     .help = "CSV has no header; columns are c0, c1 ...", .modes = reading_text,
     .apply = set_flag<&Options::no_header>},

    {.heading = "Binary records (-k OFFSET:TYPE[:desc] or NAME[:desc]; .npy has its own layout)", .letter = 't', .name = "type", .value = "TYPE",
     .choices = "uint8 int8 u16 i16 u32 i32 u64 i64 u128 i128 f16 bf16 f32 f64",
     .help = "the file is bare keys of this type", .modes = jobs, .repeat = Repeat::judged,
     .apply = set_type_or_separator},
    {.letter = 'w', .name = "record-size", .value = "N", .help = "records of N bytes", .modes = jobs,
     .apply = [](Command& c, Value v) { c.options.record_size = v.bytes(1); }},
    {.name = "fields", .value = "LIST", .help = "packed fields, NAME:TYPE,...; _ is padding", .modes = jobs,
     .apply = set_text<&Options::fields>},
    {.name = "header", .value = "N", .help = "N other bytes first, or OFFSET:TYPE[+N] says", .modes = jobs,
     .apply = set_header},
    {.name = "header-count", .value = "PLACE", .help = "OFFSET:TYPE of the header's record count",
     .modes = jobs, .apply = set_text<&Options::header_count>},
    {.name = "records", .value = "N", .help = "each input holds N records", .modes = reading,
     .apply = [](Command& c, Value v) { c.options.records = v.count(); }},
    {.name = "trailer", .help = "keep the bytes that follow the records", .modes = reading,
     .apply = set_flag<&Options::trailer>},
    {.name = "to", .value = "FORMAT", .choices = "raw npy text lines csv jsonl", .help = "write raw, npy or text",
     .modes = writing,
     .apply = [](Command& c, Value v) { c.options.to = static_cast<Format>(v.choice() + 1); }},

    {.heading = "Any input", .letter = 'k', .name = "key", .value = "KEY",
     .help = "sort by KEY, written as above; repeatable", .modes = jobs, .repeat = Repeat::adds,
     .apply = [](Command& c, Value v) { c.options.keys.push_back(v.text); }},
    {.name = "from", .value = "FORMAT", .choices = "raw npy lines csv jsonl",
     .help = "it is lines, csv, jsonl, raw or npy", .modes = reading, .apply = set_input_format},
    {.name = "first-header", .help = "keep the first header, if they differ", .modes = reading,
     .apply = set_flag<&Options::first_header>},
    {.letter = 'o', .name = "output", .value = "FILE",
     .help = "write here, whole or not at all", .modes = jobs & ~any_of(Mode::check),
     .apply = [](Command& c, Value v) { c.output = v.text; }},
    {.name = "compress", .value = "CODEC", .help = "gzip, zstd, xz or none, with :LEVEL", .modes = writing,
     .apply = [](Command& c, Value v) { parse_compression(c.options.compress = v.text); }},
    {.letter = 'r', .name = "reverse", .help = "flip the direction of every key",
     .modes = ordering | any_of(Mode::generate), .apply = set_flag<&Options::reverse>},
    {.letter = 'u', .name = "unique", .help = "keep the first record of each key", .modes = ordering,
     .apply = set_flag<&Options::unique>},
    {.name = "count", .help = "add each group's size, as uniq -c does", .modes = ordering,
     .apply = set_flag<&Options::count>},
    {.name = "sum", .value = "FIELD", .help = "as -u, and total this field; repeatable", .modes = ordering,
     .repeat = Repeat::adds, .apply = [](Command& c, Value v) { c.options.sums.push_back(v.text); }},
    {.name = "min-count", .value = "N", .help = "keep keys that occur N times or more", .modes = sorting,
     .apply = [](Command& c, Value v) { c.options.min_count = v.count(); }},
    {.name = "max-count", .value = "N", .help = "keep keys that occur N times or fewer", .modes = sorting,
     .apply = [](Command& c, Value v) { c.options.max_count = v.count(1); }},
    {.name = "intersect", .value = "FILE", .help = "keep keys that are in FILE; repeatable", .modes = sorting,
     .repeat = Repeat::adds, .apply = [](Command& c, Value v) { c.options.intersect.push_back(v.text); }},
    {.name = "except", .value = "FILE", .help = "drop keys that are in FILE; repeatable", .modes = sorting,
     .repeat = Repeat::adds, .apply = [](Command& c, Value v) { c.options.except.push_back(v.text); }},
    {.name = "shuffle", .help = "a random order; with --limit, a sample", .modes = sorting,
     .apply = set_flag<&Options::shuffle>},
    {.name = "seed", .value = "N", .help = "the seed of --shuffle or --generate",
     .modes = sorting | any_of(Mode::generate), .apply = set_seed},
    {.name = "split", .value = "N", .help = "write N parts, as in -o 'part-{}.csv'", .modes = sorting,
     .apply = [](Command& c, Value v) { c.options.split = v.count(1, max_parts); }},
    {.name = "split-size", .value = "SIZE", .help = "write parts of about SIZE bytes", .modes = sorting,
     .apply = [](Command& c, Value v) { c.options.split_size = v.bytes(1); }},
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

    {.heading = "Instead of sorting", .letter = 'c', .name = "check", .value = "WORD", .value_is_optional = true,
     .choices = "diagnose-first quiet silent", .help = "exit 1 at the first disorder, and name it",
     .modes = any_of(Mode::check), .selects = Mode::check, .repeat = Repeat::judged, .apply = set_check_style},
    {.letter = 'C', .name = "check-quietly", .help = "or --check=quiet: as -c, but print nothing",
     .modes = any_of(Mode::check), .selects = Mode::check,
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
    {.name = "distribution", .value = "NAME",
     .choices = "uniform normal zipf few equal sorted reversed nearly-sorted",
     .help = "uniform, normal, zipf, few, equal, sorted, reversed or nearly-sorted",
     .modes = any_of(Mode::generate),
     .apply = [](Command& c, Value v) { c.generate.distribution = static_cast<Distribution>(v.choice()); }},
    {.name = "list-devices", .help = "list the OpenCL devices", .selects = Mode::list_devices},
    {.name = "help", .help = "print this help", .selects = Mode::help},
    {.name = "version", .help = "print the version", .selects = Mode::version},

    {.heading = "Resources", .letter = 'S', .name = "buffer-size", .value = "SIZE",
     .help = "cap host memory: 512M, 1.5G, 50%", .modes = jobs, .repeat = Repeat::overrides,
     .apply = [](Command& c, Value v) { c.options.buffer_size = v.host_memory_size(); }},
    {.letter = 'T', .name = "temporary-directory", .value = "DIR",
     .help = "put temporary files here; repeatable", .modes = jobs, .repeat = Repeat::adds,
     .apply = [](Command& c, Value v) { c.options.temporary_directories.push_back(v.text); }},
    {.name = "compress-temp", .help = "compress temporary runs", .modes = any_of(Mode::sort, Mode::permute),
     .apply = set_flag<&Options::compress_temp>},
    {.name = "compress-program", .value = "NAME", .help = "as --compress-temp; NAME is not run", .modes = ordering,
     .apply = set_flag<&Options::compress_temp>},
    {.name = "batch-size", .value = "N", .help = "merge at most N runs or inputs at once", .modes = ordering,
     .repeat = Repeat::overrides, .apply = [](Command& c, Value v) { c.options.batch_size = v.count(2); }},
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
