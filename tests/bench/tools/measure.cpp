// Runs a command and writes its seconds, peak resident bytes, peak temporary bytes and disk traffic to
// REPORT. A child inherits its parent's peak memory, so the parent has to be a program as small as this one.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <fstream>
#include <set>

#include "support.hpp"

namespace {
namespace fs = std::filesystem;

/// Disk space of the files that a process holds open in a folder, nameless ones included.
std::int64_t space_in_use(pid_t process, const fs::path& folder) {
  std::int64_t bytes = 0;
  std::set<ino_t> seen;
  std::error_code gone;  // Files close, and the process ends, while we look.
  for (fs::directory_iterator link("/proc/" + std::to_string(process) + "/fd", gone), end; link != end;
       link.increment(gone)) {
    struct stat file {};
    if (fs::read_symlink(*link, gone).parent_path() == folder && stat(link->path().c_str(), &file) == 0 &&
        seen.insert(file.st_ino).second) {
      bytes += file.st_blocks * 512;
    }
  }
  return bytes;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace bench;
  if (argc < 4) fail("usage: measure REPORT TEMP_DIR|- COMMAND...");
  const fs::path watched = argv[2] == std::string("-") ? fs::path() : fs::canonical(argv[2]);
  int status = 0;
  rusage usage{};
  std::int64_t space = 0;
  const double seconds = seconds_of([&] {
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) require(execvp(argv[3], argv + 3) == 0, argv[3]);
    while (wait4(child, &status, watched.empty() ? 0 : WNOHANG, &usage) == 0) {
      space = std::max(space, space_in_use(child, watched));
      usleep(2000);
    }
  });
  std::ofstream(argv[1]) << seconds << ' ' << usage.ru_maxrss * 1024 << ' ' << space << ' '
                         << (usage.ru_inblock + usage.ru_oublock) * 512 << '\n';
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
