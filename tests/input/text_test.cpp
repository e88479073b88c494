// Texts are made from rows, so the rows that must come back are known without any splitter.
#include <zlib.h>

#include <numeric>

#include "format/keyed_rows.hpp"
#include "input/reading.hpp"
#include "record/scan.hpp"
#include "support/error_text.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;

namespace {

using Rows = std::vector<std::string>;

std::string joined(std::span<const std::string> rows) {
  std::string text;
  for (const std::string& row : rows) text += row;
  return text;
}

std::string gzipped(const ScratchFiles& scratch, const std::string& text) {
  gzFile file = gzopen(scratch.path("packing").c_str(), "wb1");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return contents_of(scratch.path("packing"));
}

std::string drawn_text(std::mt19937& random, std::string_view letters, std::size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& letter : text) letter = letters[random() % letters.size()];
  return text;
}

/// The lengths change in stretches, which makes the reader's guesses wrong.
Rows drawn_rows(std::mt19937& random, bool is_csv) {
  constexpr std::array<std::size_t, 5> lengths{0, 3, 30, 300, 3000};
  Rows rows;
  for (unsigned stretches = random() % 5; stretches > 0; --stretches) {
    const std::size_t longest = lengths.at(random() % lengths.size());
    for (std::size_t count = random() % (10'000 / (longest + 10)); count > 0; --count) {
      std::string row = drawn_text(random, "ab", is_csv ? 2 : longest);
      if (is_csv && random() % 4 == 0) row += "x\"";
      if (is_csv) {
        row += ",\"";
        for (const char letter : drawn_text(random, "a,\"\n", longest))
          row.append(letter == '"' ? 2 : 1, letter);
        row += random() % 2 == 0 ? "\"\r" : "\"";
      }
      rows.push_back(row + '\n');
    }
  }
  return rows;
}

void append_payloads(Inputs& inputs, const Records& records, Rows& to) {
  const StringLayout& layout = inputs->format().rows->layout();
  for (std::size_t i = 0; i < records.count(); ++i) to.emplace_back(text_of(layout.payload(records[i])));
}

Rows read_rows(Inputs& inputs, Source& source, std::size_t capacity = 16 << 10, std::size_t in_flight = 5) {
  Rows rows;
  read_claims(source, capacity, in_flight, [&](const Claim&, const Records& records) {
    if (records.count() > capacity / weight_of_offset) FAIL("too many records");
    append_payloads(inputs, records, rows);
  });
  return rows;
}

Rows scan_rows(Inputs& inputs, std::size_t capacity, std::size_t slots) {
  Rows rows;
  std::vector<std::vector<std::byte>> rooms(slots, std::vector<std::byte>(capacity));
  scan(*inputs->open_all(), slots,
       {.room = [&](std::size_t slot, std::uint64_t) { return Bytes(rooms[slot]); },
        .in_order = [&](const Batch& batch) { append_payloads(inputs, batch.records, rows); }});
  return rows;
}

void refused_rows(const std::string& words, const Paths& paths, const Options& options,
                  Machine machine = {}) {
  check_error(words, [&] {
    Inputs inputs(paths, options, machine);
    read_rows(inputs, *inputs->open_all());
  });
}

const Options csv_options{.keys = {"k:text"}};

struct DrawnInputs {
  DrawnInputs(std::mt19937& random, bool is_csv, bool has_pipes) {
    for (unsigned file = 1 + random() % 3; file > 0; --file) {
      const Rows own = drawn_rows(random, is_csv);
      rows.insert(rows.end(), own.begin(), own.end());
      std::string text = (is_csv ? "k,v\n" : "") + joined(own);
      if (!own.empty() && own.back().size() > 1 && random() % 2 == 0) text.pop_back();
      if (random() % 4 == 0) text = gzipped(scratch, text);
      paths.push_back(has_pipes && random() % 2 == 0 ? scratch.pipe(text)
                                                     : scratch.file(std::to_string(file), text));
    }
  }

  ScratchFiles scratch;
  Paths paths;
  Rows rows;
};

}  // namespace

TEST_CASE("rows come whole and in order, wherever blocks fall") {
  std::mt19937 random(1);
  for (std::size_t trial = 0; trial < 900; ++trial) {
    CAPTURE(trial);
    const bool is_csv = trial % 3 == 0;
    const DrawnInputs drawn(random, is_csv, true);
    Options options = is_csv ? csv_options : trial % 3 == 1 ? Options{.keys = {"1.2"}} : Options{};
    options.merge = random() % 4 == 0;
    Inputs inputs(drawn.paths, options);
    const std::size_t capacity = 64 + random() % (std::size_t{64} << trial % 10);
    const std::size_t in_flight = 1 + random() % 8;
    const Rows rows = trial % 7 == 0 ? scan_rows(inputs, capacity, in_flight)
                                     : read_rows(inputs, *inputs->open_all(), capacity, in_flight);
    REQUIRE((rows == drawn.rows));
  }
}

TEST_CASE("shares hold each row once") {
  std::mt19937 random(2);
  for (std::size_t trial = 0; trial < 100; ++trial) {
    const bool is_csv = trial % 2 == 0;
    const DrawnInputs drawn(random, is_csv, false);
    Inputs inputs(drawn.paths, is_csv ? csv_options : Options{});
    Rows rows;
    const std::size_t ranks = 1 + random() % 9;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const Rows share = read_rows(inputs, *inputs->open_share(rank, ranks, 0));
      rows.insert(rows.end(), share.begin(), share.end());
    }
    REQUIRE((rows == drawn.rows));
  }
}

TEST_CASE("an index counts rows across inputs") {
  ScratchFiles scratch;
  Inputs inputs({scratch.file("a", std::string(3000, '\n')), scratch.pipe("a\nb")}, {.index = true});
  std::vector<std::uint64_t> positions(3002);
  std::iota(positions.begin(), positions.end(), 0);
  CHECK((joined(read_rows(inputs, *inputs->open_all())) == bytes_of(positions)));
  CHECK(read_rows(inputs, *inputs->open_one(0, 7))[0] == bytes_of<std::uint64_t>({7}));
}

TEST_CASE("claims are nearly full, and sizes are foreseen") {
  std::mt19937 random(3);
  std::string text;
  while (text.size() < 900'000) text += std::to_string(random()) + ' ' + drawn_text(random, "ab", 40) + '\n';
  constexpr std::size_t capacity = 64 << 10;
  ScratchFiles scratch;
  for (const Options& options :
       {Options{}, Options{.keys = {"2"}}, Options{.keys = {"1,1n"}, .index = true}}) {
    for (const std::string& path : {scratch.file("in", text), scratch.pipe(text)}) {
      Inputs inputs({path}, options);
      std::vector<std::size_t> weights;
      read_claims(*inputs->open_all(), capacity, 4,
                  [&](const Claim&, const Records& records) { weights.push_back(records.weight()); });
      const std::size_t total = std::reduce(weights.begin(), weights.end());
      CHECK(std::ranges::max(weights) < capacity / 20 * 21);
      CHECK(total > (weights.size() - 1) * capacity / 10 * 9);
      const SourceSize size = inputs->total_size();
      if (!inputs->is_rereadable()) continue;
      CHECK(size.input_bytes == text.size());
      CHECK((size.weight > total / 10 * 9 && size.weight < total / 10 * 11));
    }
  }
}

TEST_CASE("a long row is reported while it grows, and refused past an eighth of the budget") {
  const ScratchFiles scratch;
  const Rows rows{"a\n", std::string((128 << 10) - 1, 'x') + '\n', "b\n"};
  Inputs inputs({scratch.file("in", joined(rows))}, {}, {.budget = 1 << 20});
  const auto source = inputs->open_all();
  std::size_t heaviest = 0;
  Rows read;
  read_claims(*source, 16 << 10, 1, [&](const Claim&, const Records& records) {
    heaviest = std::max(heaviest, source->unfinished_weight());
    append_payloads(inputs, records, read);
  });
  CHECK((read == rows));
  CHECK(heaviest > 100 << 10);
  CHECK(source->unfinished_weight() == 0);

  const Paths paths{scratch.path("in"), scratch.file("long", "a\nb\nx" + rows[1] + rows[2])};
  for (const std::size_t capacity : {16 << 10, 1 << 20}) {
    Inputs longer(paths, {}, {.budget = 1 << 20});
    check_error("long', line 3: it is longer than 128", [&] { scan_rows(longer, capacity, 3); });
  }
}

TEST_CASE("the earliest error names its line") {
  ScratchFiles scratch;
  const Rows good(5000, "1,\"a\nb\"\n");
  const std::string text = "title\nk,v\n" + joined(good) + "x,\n" + joined(good) + "y,\n" + joined(good);
  const Paths paths{scratch.file("good", "k,v\n" + joined(good)), scratch.file("bad", text)};
  const Options options{.keys = {"k:num"}};
  refused_rows("bad', line 10003: ", paths, options);
  refused_rows("line 10003: ", {scratch.pipe(gzipped(scratch, text))}, options);
  Inputs inputs(paths, options);
  check_error("line 10003: ", [&] { scan_rows(inputs, 16 << 10, 16); });
  check_error("line 20004: ", [&] { read_rows(inputs, *inputs->open_share(2, 3, 0)); });
  refused_rows("line 10002: a quote", {scratch.file("open", "k,v\n" + joined(good) + "1,\"a\n2,b\n")},
               options);
}

TEST_CASE("a truncated stream is an error") {
  ScratchFiles scratch;
  std::mt19937 random(4);
  const std::string whole = gzipped(scratch, drawn_text(random, "abcdefg\n", 500'000));
  for (const std::size_t size : {whole.size() / 2, whole.size() - 1}) {
    refused_rows("truncated", {scratch.file("cut", whole.substr(0, size))}, {});
    refused_rows("truncated", {scratch.pipe(whole.substr(0, size))}, {});
  }
}

TEST_CASE("the whole input is checked once all of it has been read") {
  const ScratchFiles scratch;
  const Paths paths{scratch.file("a", "{\"a\":1}\n"), scratch.file("b", "{\"b\":1}\n")};
  Inputs found(paths, {.keys = {"b"}, .merge = true});
  CHECK(read_rows(found, *found->open_one(0)).size() == 1);
  CHECK(read_rows(found, *found->open_one(1)).size() == 1);
  refused_rows("no record has 'c'", paths, {.keys = {"c"}});
}

TEST_CASE("the options and the first bytes choose the format") {
  const ScratchFiles scratch;
  const auto format_of = [&](const std::string& text, const Options& options) {
    return Inputs({scratch.file("empty", ""), scratch.file("in", text)}, options)->format().text;
  };
  const std::string binary("a\0b\n", 4);
  CHECK(format_of("{}\n", {}) == Format::lines);
  CHECK(format_of(binary, {.keys = {"2"}}) == Format::lines);
  CHECK(format_of(binary, {.from = Format::lines}) == Format::lines);
  CHECK(format_of("\xEF\xBB\xBF {\"k\":1}\n", {.keys = {"k"}}) == Format::jsonl);
  CHECK(format_of("2024,k\n", {.keys = {"2024:num"}}) == Format::csv);
  const auto refused_as = [&](const std::string& words, const std::string& text, const Options& options) {
    check_error(words, [&] { format_of(text, options); });
  };
  refused_as("--type", binary, {});
  refused_as("--fields", binary, {.keys = {"price"}});
  refused_as("--record-size", "a\n", {.keys = {"0:u32"}});
  refused_as("iconv", std::string("\xFF\xFEz\0\n\0", 6), {.ordering = "n"});
  refused_as("--sum only", "a\n", {.sums = {"a"}});
  refused_as("--header only", "a\n", {.header = 1});
  refused_as("-n only", binary, {.type = "u16", .ordering = "n"});
  refused_as("--to raw", "1\n", {.type = "u16", .from = Format::lines});
}

TEST_CASE("parsed rows give claims of exact weight") {
  ScratchFiles scratch;
  std::mt19937 random(5);
  std::vector<std::int32_t> values;
  std::string text = "# edges\n";
  for (int row = 0; row < 20'000; ++row) {
    for (const char* end : {" \t", random() % 9 == 0 ? "\r\n\n" : "\n"})
      text += std::to_string(values.emplace_back(static_cast<std::int32_t>(random()) >> row / 700)) + end;
  }
  const Options options{.fields = "e:i32[2]", .from = Format::lines, .to = Format::raw, .comment = "#"};
  for (const std::size_t capacity : {8, 1000, 100'000}) {
    std::string read;
    read_claims(*Inputs({scratch.pipe(text)}, options)->open_all(), capacity, 3,
                [&](const Claim& claim, const Records& records) {
                  if (claim.weight != records.weight() || claim.weight > capacity) FAIL("a wrong weight");
                  read += text_of(records.bytes());
                });
    CHECK((read == bytes_of(values)));
  }
}
