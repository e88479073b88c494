// A compressor in front of an output file.

#include "compress/compressed_output.hpp"

#include "compress/programs.hpp"
#include "io/pieces.hpp"
#include "support/catch.hpp"

TEST_CASE("a compressed output restarts, and appears whole") {
  const ScratchFiles files;
  const std::string text = some_text(GENERATE(0, 9'000'000));
  const auto output = vastsort::compressed(vastsort::open_output(files.path("out"), false, false),
                                           vastsort::parse_compression("gzip:1"), 16 << 20);
  if (GENERATE(false, true)) output->bypass_cache(300'000);
  output->expect(std::uint64_t{1} << 60);
  append_in_pieces(*output, some_noise(3'000'000), 500'000);
  output->restart();
  append_from_lanes(*output, text, 1'000'000);
  output->prepare();
  CHECK(!output->is_seekable());
  CHECK(!std::filesystem::exists(files.path("out")));
  output->commit();
  CHECK((run_program("gzip -dc", contents_of(files.path("out"))) == text));
}
