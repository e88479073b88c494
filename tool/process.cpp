#include "process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "io/file.hpp"
#include "io/output_file.hpp"
#include "unlisted_driver.hpp"

// Defined only in a build with a sanitizer, whose reports come from exit handlers.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __sanitizer_set_report_path(const char*);

namespace vastsort {
namespace {

void die_by(int signal_number) {
  remove_unfinished_outputs();
  std::signal(signal_number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal_number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal_number);
  // Linux drops such a signal for a container's first process. This is the status that a shell would show.
  ::_exit(128 + signal_number);
}

}  // namespace

void prepare_process() {
  // Opened the wrong way round, so that using a closed descriptor still fails.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int wrong_way = descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY;
    if (::fcntl(descriptor, F_GETFD) < 0 && ::open("/dev/null", wrong_way) != descriptor) leave(exit_error);
  }
  // NVIDIA's driver starts and stops sooner with one hardware queue, and a sort uses only one.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  adopt_unlisted_driver();
  // TBB throws where nothing can catch it when a worker cannot start another.
  std::set_terminate([] {
    if (!std::current_exception()) std::abort();
    remove_unfinished_outputs();  // First, since the message may go to the same file.
    try {
      throw;
    } catch (const std::exception&) {
      print_message(describe_failure());
    }
    leave(exit_error);
  });
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM,
        SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO, SIGPWR, SIGSYS}) {
    struct sigaction action {};
    if (::sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = die_by;
    sigfillset(&action.sa_mask);
    ::sigaction(number, &action, nullptr);
  }
}

void print_to(int descriptor, std::string_view text) {
  const File file(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                  descriptor == STDOUT_FILENO ? "standard output" : "standard error");
  if (file.descriptor() < 0) file.fail_to("write");
  file.write(std::as_bytes(std::span(text)));
}

void print_message(std::string_view message) noexcept {
  // Not print_to: the failure may be that no descriptor or memory is left.
  ::dprintf(STDERR_FILENO, "vastsort: %.*s\n", static_cast<int>(message.size()), message.data());
}

std::string describe_failure() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory; give a smaller -S or --parallel, or raise the process's limit";
  } catch (const FileError& error) {
    // The parent may have ignored or blocked the signal.
    if (error.error_number == EPIPE) die_by(SIGPIPE);
    return error.what();
  } catch (const std::exception& error) {
    return error.what();
  }
}

void leave(int status) {
  if (__sanitizer_set_report_path != nullptr) std::exit(status);
  ::_exit(status);
}

unsigned terminal_width(int descriptor) {
  winsize size{};
  return ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace vastsort
