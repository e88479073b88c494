#include "progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "process.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t shortest_bar = 10;
constexpr std::size_t longest_bar = 40;

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::min(std::ceil(seconds), 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

std::string progress_line(const Progress& progress, double seconds, unsigned width) {
  const auto done = static_cast<double>(progress.bytes_done);
  const auto total = static_cast<double>(progress.bytes_total.value_or(0));
  const double fraction = total > 0 ? std::min(done / total, 1.0) : 0;
  std::string line = fmt::format(
      "{} {}", progress.phase,
      total > 0 ? fmt::format("{:3}%", std::floor(100 * fraction)) : format_size(progress.bytes_done));
  std::string rate;
  std::string left;
  if (seconds > 0 && done > 0) {
    rate = fmt::format(" {:>10}/s", format_size(static_cast<std::uint64_t>(std::min(done / seconds, 1e18))));
    if (total > 0) left = fmt::format("  {} left", clock_time(seconds / fraction - seconds));
  }
  // A narrow terminal loses the bar first, then the rate.
  if (line.size() + rate.size() + left.size() > width) rate.clear();
  const std::size_t used = line.size() + rate.size() + left.size() + std::string_view(" []").size();
  if (total > 0 && used + shortest_bar <= width) {
    const std::size_t cells = std::min(width - used, longest_bar);
    const auto full = static_cast<std::size_t>(fraction * static_cast<double>(cells));
    line += " [" + std::string(full, '#') + std::string(cells - full, '-') + "]";
  }
  line += rate;
  if (line.size() + left.size() <= width) line += left;
  return line.substr(0, width);
}

ProgressBar::ProgressBar(bool at_once)
    : on_terminal_(::isatty(STDERR_FILENO) != 0), next_draw_(Clock::now() + (at_once ? 0s : 1s)) {}

void ProgressBar::update(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.phase != phase_ || progress.bytes_done < bytes_done_) {
    phase_ = progress.phase;
    phase_started_ = now;
  }
  bytes_done_ = progress.bytes_done;
  if (now < next_draw_) return;
  next_draw_ = now + (on_terminal_ ? 100ms : 1s);
  if (on_terminal_ && is_in_background()) return;
  const double seconds = std::chrono::duration<double>(now - phase_started_).count();
  // The last column stays free, as some terminals wrap on reaching it. A failed write must not end the job.
  const std::string line = progress_line(progress, seconds, terminal_width(STDERR_FILENO) - 1);
  ::dprintf(STDERR_FILENO, on_terminal_ ? "\r%s\033[K" : "%s\n", line.c_str());
  drawn_ = on_terminal_;
}

void ProgressBar::erase() {
  if (drawn_) ::dprintf(STDERR_FILENO, "\r\033[K");
  drawn_ = false;
}

}  // namespace vastsort
