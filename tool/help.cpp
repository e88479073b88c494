#include "help.hpp"

#include <fmt/format.h>

#include "option_table.hpp"

namespace vastsort {
namespace {

constexpr std::string_view examples = R"(Examples:
  vastsort -k1,1 -k2,2n --comment '#' reads.bed -o reads.bed
  vastsort --count words.txt | vastsort -rn --limit 20
  vastsort -k country -k price:desc -S 2G orders.csv -o sorted.csv
  vastsort -t u64 keys.bin -o sorted.bin
  vastsort -w 100 -k 0:bytes10 -T /scratch --verify in.dat -o out.dat
  vastsort -u edges.npy -o edges.npy

Usage: vastsort [OPTION]... [FILE]...
Sort lines, CSV, JSON Lines or binary records, however many, on the GPU or CPU.
With no FILE, or with -, read standard input.
)";

constexpr std::string_view ending = R"(
Lines sort as with LC_ALL=C sort, and their fields count from 1. A column's TYPE
is text, nocase, version, num, num-comma, date or date=FORMAT. A binary TYPE is
uint8, int8, uN or iN (N = 16, 24 ... 64 or 128 bits), f16, bf16, f32 or f64,
little-endian unless it ends in be; or bytesN. Offsets count from 0.
Exit status: 0 success, 1 disorder found by -c or -C, 2 error. See man vastsort.
)";

constexpr std::size_t help_column = 33;
constexpr std::size_t line_width = 80;

std::string option_lines(const OptionSpec& spec) {
  std::string line =
      fmt::format("  {}--{}", spec.letter != 0 ? fmt::format("-{}, ", spec.letter) : "    ", spec.name);
  if (!spec.value.empty()) {
    line += spec.value_is_optional ? fmt::format("[={}]", spec.value) : fmt::format(" {}", spec.value);
  }
  std::string text;
  line.resize(help_column - 1, ' ');
  for (const std::string_view word : words_of(spec.help)) {
    if (line.size() + 1 + word.size() > line_width) {
      text += line + '\n';
      line.assign(help_column - 1, ' ');
    }
    line.append(" ").append(word);
  }
  return text + line + '\n';
}

}  // namespace

std::string help_text() {
  std::string text(examples);
  for (const OptionSpec& spec : option_table()) {
    if (!spec.heading.empty()) text += fmt::format("\n{}:\n", spec.heading);
    text += option_lines(spec);
  }
  return text.append(ending);
}

}  // namespace vastsort
