#include <sstream>

#include "arguments.hpp"
#include "command.hpp"
#include "help.hpp"
#include "option_table.hpp"
#include "progress_bar.hpp"
#include "reports.hpp"
#include "runtime/resources.hpp"
#include "support/error_text.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;
using namespace std::string_literals;

namespace {

using Words = std::vector<std::string>;

Command parse(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  Command command = parse_command({words.begin(), words.end()});
  settle_inputs(command);
  return command;
}

void refused(const std::string& words, std::string_view line) {
  check_error(words, [&] { parse(line); });
}

/// Whether `text` has `word`, and not only as the start of a longer option.
bool mentions(const std::string& text, const std::string& word) {
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) {
    if ("abcdefghijklmnopqrstuvwxyz-\\"s.find(text[at + word.size()]) == std::string::npos) return true;
  }
  return false;
}

std::size_t longest_line(const std::string& text) {
  std::istringstream lines(text);
  std::size_t longest = 0;
  for (std::string line; std::getline(lines, line);) longest = std::max(longest, line.size());
  return longest;
}

}  // namespace

TEST_CASE("options cluster, attach their values and follow files") {
  const Command command = parse("a,b -urk0:u64 -w16 - -k 8:u32:desc -S1G -o -x --sum=-- -T -- -- -u --");
  CHECK(command.inputs == Words{"a,b", "-", "-u", "--"});
  CHECK(command.options.keys == Words{"0:u64", "8:u32:desc"});
  CHECK(command.options.sums == Words{"--"});
  CHECK(command.options.temporary_directories == Words{"--"});
  CHECK(command.output == "-x");
  CHECK((command.options.unique && command.options.reverse && command.options.record_size == 16));
  CHECK(parse("--histogram in").inputs == Words{"in"});
  CHECK(parse("--histogram=5 --range -1e3:+2.5").histogram.range.value_or(Range{}).low == -1000);
  CHECK(parse("--device cpu --device GPU").options.device == "gpu");
  CHECK(parse("--algorithm bitonic").options.algorithm == Algorithm::bitonic);
  CHECK(parse("--to text").options.to == Format::text);
  CHECK(parse("--generate 1 --distribution nearly-sorted").generate.distribution ==
        Distribution::nearly_sorted);
  CHECK(parse("-c -o x --help").mode == Mode::help);
  CHECK(parse("--fields=" + std::string(100'000, 'a')).options.fields.size() == 100'000);
}

TEST_CASE("any bytes pass as a value or a file name") {
  for (const std::string text :
       {"Z", "ZZ", "Z41", "-Z", "--Z=Z", "a,b", "=", "--=", "---", "\n\xFF", "-k0:u8"}) {
    const Command command = parse_command({"-T", text, "-uT" + text, "--sum=" + text, "--", text, ""});
    CHECK(command.options.temporary_directories == Words{text, text});
    CHECK(command.options.sums == Words{text});
    CHECK(command.inputs == Words{text, ""});
  }
  refused("'-,' in '-r,'", "-k0,1 -r,");
  refused("'-Z'; see", "-Z");
  refused("unknown option '--Z'", "--Z=a");
}

TEST_CASE("GNU sort's options") {
  const Options options =
      parse("-bfns -zt: -k2,2n --sort=v -n --locale de_DE --header-lines 2 --comment # --batch-size 9")
          .options;
  CHECK(options.ordering == "bfnV");
  CHECK((options.stable && options.zero_terminated && options.type.empty()));
  CHECK(options.field_separator == ':');
  CHECK((options.locale == "de_DE" && options.comment == "#"));
  CHECK((options.header_lines == 2 && options.batch_size == 9));
  CHECK(parse("-dghiMRV").options.ordering == "dghiMRV");
  CHECK(parse("--sort=n --sort=g --sort=h --sort=m --sort=v --sort=r").options.ordering == "nghMVR");
  CHECK(parse("-t\\t -t\t --field-separator=\\t").options.field_separator == '\t');
  CHECK(parse("-t\\0").options.field_separator == '\0');
  CHECK(parse("-tu16").options.type == "u16");
  CHECK(parse("--from lines").options.from == Format::lines);
  CHECK(parse("--from jsonl").options.from == Format::jsonl);
  CHECK(parse("-c --compress-program=lzop").options.compress_temp);
  CHECK(parse("-C --check=s --check=quiet").check_quietly);
  CHECK_FALSE(parse("-cu --check=diagnose-first").check_quietly);
  refused("cannot be used with", "-c --check=quiet");
  refused("given twice, as ':' and as ','", "-t: --field-separator ,");
  refused("given twice", "-tu16 -tu32");
  refused("given twice", "--random-source a --random-source b");
  refused("one byte", "--field-separator u16");
  refused("at least 2", "--batch-size 1");
  refused("month, version or random", "--sort=x");
  refused("cannot be used with --dump", "--dump -n");
}

TEST_CASE("abbreviations mean what they mean to GNU sort") {
  const auto meaning = [](const std::string& word) {
    return split_arguments({word, "1"}).options.at(0).spec->name;
  };
  CHECK(meaning("--ch") == "check");
  CHECK(meaning("--co") == "compress-program");
  CHECK(meaning("--field") == "field-separator");
  CHECK(meaning("--fields") == "fields");
  CHECK(meaning("--genera") == "general-numeric-sort");
  CHECK(meaning("--he") == "help");
  CHECK(meaning("--n") == "numeric-sort");
  CHECK(meaning("--p") == "parallel");
  CHECK(meaning("--re") == "reverse");
  CHECK(meaning("--sta") == "stable");
  CHECK(meaning("--t") == "temporary-directory");
  CHECK(meaning("--version") == "version");
  CHECK(meaning("--version-") == "version-sort");
  CHECK(parse("--k 2 --o=--k --u").options.keys == Words{"2"});
  refused("--debug is not supported", "--de");
  refused("ambiguous; write --merge or --month-sort", "--m");
}

TEST_CASE("sizes and counts") {
  const auto budget = [](const std::string& text) { return parse_command({"-S", text}).options.buffer_size; };
  for (const char* text : {"1.5G", "1536m", "1.5GB", "1.5GiB", "1.5 GiB", "1572864", "1610612736b"}) {
    CHECK(budget(text) == 3U << 29);
  }
  CHECK(budget("99999E") == UINT64_MAX);
  CHECK((budget("25%") > usable_memory() / 8 && budget("25%") < usable_memory() / 2));
  for (const char* text : {"0", "-1G", "G", "1X", "1GG", "1,5G", "nan", "inf", "0%", "101%", "5M%"}) {
    check_error("--buffer-size", [&] { budget(text); });
  }
  CHECK(parse("-w 1M").options.record_size == 1 << 20);
  CHECK(parse("--limit 0").options.limit == 0);
  CHECK(parse("--limit 2.5e9").options.limit == 2'500'000'000);
  CHECK(parse("--limit 18_446_744_073_709_551_615").options.limit == UINT64_MAX);
  for (const char* text : {"-1", "1.5", "10M", "18446744073709551616"})
    refused("whole number", "--limit "s + text);
}

TEST_CASE("no option is ignored") {
  refused("--output (-o) cannot be used with --check (-c)", "-c -o out");
  refused("cannot be used with", "-c -C");
  refused("cannot be used with", "--permute a --gather a");
  refused("cannot be used with", "--dump -u");
  refused("cannot be used with", "--checksum --to text");
  refused("cannot be used with", "--histogram --algorithm radix");
  refused("cannot be used with", "--list-devices -t u64");
  refused("--distribution only applies to --generate", "--distribution few");
  refused("--backwards only applies to --permute or --gather", "--backwards");
  refused("--range only applies to --histogram", "--range 0:1");
  refused("given twice, as 'a' and as 'b'", "-o a -o b");
  refused("use -o", "--generate 5 out");
  refused("--files0-from cannot be used", "--files0-from names in");
  refused("standard input cannot hold both", "--permute -");
}

TEST_CASE("mistyped options") {
  refused("did you mean --verify?", "--verif");
  refused("'-x' in '-rx'", "-rx");
  refused("'--\\x1b'", "--\x1b");
  refused("unknown option", "--=");
  refused("--output needs a value", "-ro");
  refused("takes no value", "--unique=false");
  refused("empty", "--stats=");
  refused("not text or json", "--stats=xml");
  refused("at least 1", "-w0");
  refused("from 1 to", "--parallel 0");
  refused("from 1 to", "--histogram=0");
  refused("LOW:HIGH", "--histogram --range 0:inf");
  refused("write --histogram=5", "--histogram 5");
  refused("write --stats=json", "--stats json in");
  refused("rising", "--histogram --range 2:1");
}

TEST_CASE("--files0-from") {
  const ScratchFiles scratch;
  const auto line = [&](const std::string& names) { return "--files0-from " + scratch.file("names", names); };
  CHECK(parse(line("a\nb\0c d\0"s)).inputs == Words{"a\nb", "c d"});
  CHECK(parse(line("a\0b"s)).inputs == Words{"a", "b"});
  refused("names no file", line(""));
  refused("name 2", line("a\0\0b"s));
  refused("-print0", line("a\nb\n"));
  refused("-print0", line(std::string(200'000, 'a')));
}

TEST_CASE("the manual, the help and the completions cover every option") {
  const std::string manual = contents_of(VASTSORT_MANUAL);
  for (const OptionSpec& spec : option_table()) {
    const std::string name(spec.name);
    CAPTURE(name);
    std::string item = spec.letter != 0 ? "\n.It Fl "s + spec.letter + " , \\-" : "\n.It Fl \\-";
    for (const char letter : name) item += letter == '-' ? "\\-" : std::string(1, letter);
    CHECK(mentions(manual, item));
    CHECK(mentions(help_text(), "--" + name));
    CHECK(mentions(bash_completions(), "--" + name));
    CHECK(mentions(zsh_completions(), "--" + name));
    CHECK(mentions(fish_completions(), "-l " + name));
  }
  CHECK(longest_line(help_text()) <= 80);
}

TEST_CASE("bars fit any terminal") {
  const Progress progress{"merging", 1 << 30, std::uint64_t{4} << 30};
  CHECK(progress_line(progress, 2, 60) == "merging  25% [#####----------------]  512.0 MiB/s  0:06 left");
  CHECK(progress_line(progress, 2, 30) == "merging  25%  0:06 left");
  CHECK(progress_line({"reading", 3 << 20}, 1, 80) == "reading 3.0 MiB    3.0 MiB/s");
  const Histogram histogram{.edges = {0, 0.5, 1}, .counts = {100, 1}, .nans = 50};
  CHECK(histogram_bars(histogram, 20) == "    0 100 #########\n  0.5   1 #\n  nan  50 #####\n");
  CHECK(histogram_lines(histogram) == "0\t0.5\t100\n0.5\t1\t1\nnan\tnan\t50\n");
  for (unsigned width = 0; width < 200; ++width) {
    CHECK(progress_line(progress, 1e5, width).size() <= width);
    CHECK(longest_line(histogram_bars(histogram, width)) <= std::max(width, 9U));
  }
}

TEST_CASE("a device's name stays text in JSON") {
  const std::string json = stats_report({.device = "a\"b\n\xFF"}, StatsStyle::json);
  CHECK(json.find(R"("device":"a\"b\\n\\xff")") != std::string::npos);
  CHECK(json.find('\n') == json.size() - 1);
}
