// Outputs in numbered parts.

#include "io/split_output.hpp"

#include <sys/resource.h>

#include "io/pieces.hpp"
#include "runtime/hand_over.hpp"
#include "support/error_text.hpp"
#include "support/scratch_files.hpp"

namespace {

void write_parts(vastsort::SplitOutput& output, std::size_t count) {
  for (std::size_t number = 0; number < count; ++number) {
    const auto part = output.open_part();
    append_in_pieces(*part, "part " + std::to_string(number), 3);
    part->commit();
  }
}

std::set<std::string> names_in(const ScratchFiles& files) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(files.path("")))
    names.insert(entry.path().filename());
  return names;
}

}  // namespace

TEST_CASE("parts appear together, padded to the last one's number") {
  const ScratchFiles files;
  vastsort::SplitOutput output(files.path("a{}.txt"), std::nullopt, false);
  write_parts(output, 3);
  output.restart();
  const std::size_t count = GENERATE(10, 11);
  write_parts(output, count);
  output.prepare();
  CHECK(names_in(files).empty());
  output.commit();
  CHECK(names_in(files).size() == count);
  CHECK(contents_of(files.path(count == 10 ? "a7.txt" : "a07.txt")) == "part 7");
}

TEST_CASE("there may be more parts than descriptors, and they keep the modes of those that they replace") {
  namespace fs = std::filesystem;
  const ScratchFiles files;
  fs::permissions(files.file("123", "old"), fs::perms(0604));
  rlimit limit{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &limit) == 0);
  const vastsort::AtExit restore{[&] { ::setrlimit(RLIMIT_NOFILE, &limit); }};
  const rlimit low{64, limit.rlim_max};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &low) == 0);

  const bool commits = GENERATE(false, true);
  {
    vastsort::SplitOutput output(files.path("{}"), 300, false);
    write_parts(output, 300);
    if (commits) output.commit();
  }
  CHECK(names_in(files).size() == (commits ? 300 : 1));
  CHECK(contents_of(files.path("123")) == (commits ? "part 123" : "old"));
  CHECK(fs::status(files.path("123")).permissions() == fs::perms(0604));
}

TEST_CASE("parts of an earlier job that would stay are refused") {
  const ScratchFiles files;
  const std::string stale = GENERATE("p-3.csv", "p-01.csv", "p-99999999999999999999999.csv");
  for (const std::string name : {stale.c_str(), "p-.csv", "p-x.csv", "p-1.csv"}) files.file(name, "old");
  const std::string pattern = files.path("p-{}.csv");
  check_error(stale, [&] { const vastsort::SplitOutput known(pattern, 3, false); });

  vastsort::SplitOutput output(pattern, std::nullopt, false);
  write_parts(output, 3);
  check_error(stale, [&] { output.commit(); });
  CHECK(contents_of(files.path("p-1.csv")) == "old");
  std::filesystem::remove(files.path(stale));
  output.commit();
  CHECK(names_in(files) == std::set<std::string>{"p-.csv", "p-x.csv", "p-0.csv", "p-1.csv", "p-2.csv"});
}

TEST_CASE("patterns that cannot name parts are refused at once") {
  const ScratchFiles files;
  const auto split = [&](const std::string& name) {
    const vastsort::SplitOutput output(files.path(name), 2, false);
  };
  for (const char* name : {"plain", "{}/part", "{}-{}"}) check_error("needs one {}", [&] { split(name); });
  check_error("No such file", [&] { split("absent/{}"); });
  std::filesystem::create_directory(files.path("1"));
  check_error("not a regular file", [&] { split("{}"); });
}
