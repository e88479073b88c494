// Outputs that are warmed up, written out of order, and started again.

#include "io/output_file.hpp"
#include "io/pieces.hpp"
#include "support/error_text.hpp"
#include "support/live_pipes.hpp"
#include "support/scratch_files.hpp"

namespace {

/// A file as a shell opens it for a group of commands, the first of which has written "before".
class Redirection {
 public:
  explicit Redirection(int flags = 0)
      : file_(::open(files_.path("out").c_str(), O_WRONLY | O_CREAT | flags, S_IRUSR | S_IWUSR), "out") {
    write("before");
  }

  std::unique_ptr<vastsort::OutputFile> open(bool direct) const {
    auto output = vastsort::open_output("/dev/fd/" + std::to_string(file_.descriptor()), true, false);
    output->allow_mapping(12 << 20);
    if (direct) output->bypass_cache(1 << 20);
    return output;
  }

  void write(std::string_view text) const { file_.write(std::as_bytes(std::span(text))); }
  void rewind() const { ::lseek(file_.descriptor(), 0, SEEK_SET); }
  std::string contents() const { return contents_of(files_.path("out")); }

 private:
  ScratchFiles files_;
  vastsort::File file_;
};

}  // namespace

TEST_CASE("a mapped output crosses segments, restarts, and ends short of what was expected") {
  const ScratchFiles files;
  const std::string bytes = counting_bytes(135'000'000);
  const auto output = vastsort::open_output(files.path("out"), true, false);
  output->expect(bytes.size() + 5'000'000);
  output->allow_mapping(12 << 20);
  output->warm_up(2, GENERATE(vastsort::Warmth::clean, vastsort::Warmth::dirty));
  append_in_pieces(*output, std::string_view(bytes).substr(1, 9'000'000), 1'000'001);
  output->restart();
  append_in_pieces(*output, bytes, 777'777);
  CHECK(!std::filesystem::exists(files.path("out")));
  output->commit();
  CHECK((contents_of(files.path("out")) == bytes));
}

TEST_CASE("a pipe that is restarted gets no byte twice") {
  LivePipe pipe;
  const std::string bytes = counting_bytes(4000);
  const auto output = vastsort::open_output(pipe.collect(), true, false);
  append_in_pieces(*output, std::string_view(bytes).substr(0, 1234), 100);
  output->restart();
  append_in_pieces(*output, bytes, 333);
  output->commit();
  CHECK(pipe.collected() == bytes);
}

TEST_CASE("a file that appears during the job is replaced, with its mode") {
  namespace fs = std::filesystem;
  const ScratchFiles files;
  const auto output = vastsort::open_output(files.path("out"), true, false);
  append_in_pieces(*output, "new", 2);
  fs::permissions(files.file("out", "old"), fs::perms(0604));
  output->commit();
  CHECK(contents_of(files.path("out")) == "new");
  CHECK(fs::status(files.path("out")).permissions() == fs::perms(0604));
}

TEST_CASE("a direct output takes appends of any size, restarts, and has its start overwritten") {
  const ScratchFiles files;
  const std::size_t size = GENERATE(0, 5, 8192, 9'000'001);
  const std::size_t memory = GENERATE(100'000, 16 << 20);
  std::string bytes = counting_bytes(size);
  const auto output = vastsort::open_output(files.path("out"), true, false);
  output->bypass_cache(memory);
  if (GENERATE(false, true)) output->expect(size);
  append_in_pieces(*output, counting_bytes(size / 2, 77), 1'000'001);
  output->append(room_in(bytes).first(size / 9));  // Its work never runs.
  output->restart();
  append_from_lanes(*output, bytes, 700'000);
  std::fill_n(bytes.begin(), std::min<std::size_t>(size, 128), 'h');
  output->overwrite_start(room_in(bytes).first(std::min<std::size_t>(size, 128)));
  output->commit();
  if (size > 1'000'000 && !is_in_memory(files.path("out"))) CHECK(cached_bytes(files.path("out")) < size / 2);
  CHECK((contents_of(files.path("out")) == bytes));
}

TEST_CASE("a pipe with buffers gets each byte once, though work is dropped at a restart") {
  LivePipe pipe;
  std::string bytes = counting_bytes(30'000'001);
  const auto output = vastsort::open_output(pipe.collect(), true, false);
  output->allow_buffers(GENERATE(6 << 20, 64 << 20));
  append_in_pieces(*output, std::string_view(bytes).substr(0, 15'000'000), 1'000'001);
  output->append(room_in(bytes).subspan(15'000'000, 500'000));
  output->append(room_in(bytes).subspan(15'500'000, 500'000))();
  output->restart();
  append_from_lanes(*output, bytes, 3'000'000);
  output->commit();
  CHECK((pipe.collected() == bytes));
}

TEST_CASE("a pipe with buffers gets its bytes before the commit") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const vastsort::File outlet(ends[0], "outlet");
  const vastsort::File inlet(ends[1], "inlet");
  const auto output = vastsort::open_output("/dev/fd/" + std::to_string(ends[1]), true, false);
  output->allow_buffers(16 << 20);
  for (const std::size_t size : {1, 5'000'000, 1, 100'000}) {
    const std::string bytes = counting_bytes(size, size);
    std::string got(size, 0);
    append_in_pieces(*output, bytes, size);
    outlet.read(room_in(got));
    CHECK((got == bytes));
  }
}

TEST_CASE("a redirected file is left at its end for the next writer") {
  const Redirection shell(GENERATE(0, O_APPEND));
  const std::string bytes = counting_bytes(GENERATE(1000, 12'000'001));
  const auto output = shell.open(GENERATE(false, true));
  output->expect(GENERATE_COPY(std::size_t{0}, bytes.size(), 2 * bytes.size()));
  append_in_pieces(*output, std::string_view(bytes).substr(0, bytes.size() / 2), 1'000'001);
  output->restart();
  append_from_lanes(*output, bytes, 700'000);
  output->commit();
  shell.write("after");
  CHECK((shell.contents() == "before" + bytes + "after"));
}

TEST_CASE("a redirected file that is not committed holds a start of the output, and nothing else") {
  const Redirection shell;
  const std::string bytes = counting_bytes(12'000'000);
  auto output = shell.open(GENERATE(false, true));
  output->expect(GENERATE(0, 200'000'000));
  output->warm_up(GENERATE(0, 1), vastsort::Warmth::dirty);
  append_from_lanes(*output, bytes, 700'000);
  output.reset();
  shell.write("after");
  const std::string contents = shell.contents();
  CHECK((contents == "before" + bytes.substr(0, contents.size() - 11) + "after"));
}

TEST_CASE("other writers to a redirected file lose nothing") {
  const std::string bytes = counting_bytes(12'000'000);
  const std::string_view first = std::string_view(bytes).substr(0, 8'000'000);
  const std::string_view rest = std::string_view(bytes).substr(first.size());
  const auto interleave = [&](const Redirection& shell, std::size_t expected) {
    const auto output = shell.open(false);
    output->expect(expected);
    append_in_pieces(*output, first, 1'000'000);
    shell.write("other");
    append_in_pieces(*output, rest, 1'000'000);
    output->commit();
  };
  SECTION("under O_APPEND, all bytes go in the order of their writing") {
    const Redirection shell(O_APPEND);
    interleave(shell, bytes.size());
    CHECK((shell.contents() == "before" + std::string(first) + "other" + std::string(rest)));
  }
  SECTION("theirs follow an output of known size") {
    const Redirection shell;
    interleave(shell, bytes.size());
    CHECK((shell.contents() == "before" + bytes + "other"));
  }
  SECTION("an output of unknown size fails") {
    const Redirection shell;
    check_error("another process wrote", [&] { interleave(shell, 0); });
    CHECK(shell.contents().find("other") != std::string::npos);
  }
  SECTION("old bytes beyond the output stay") {
    const Redirection shell;
    shell.write(std::string(bytes.size(), 'x'));
    shell.rewind();
    interleave(shell, bytes.size());
    CHECK((shell.contents() == std::string(first) + "other" + std::string(rest) + "x"));
  }
}
