// Bytes to write, and ways to append them.
#pragma once

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "runtime/pipeline.hpp"

/// No stretch of them occurs twice.
inline std::string counting_bytes(std::size_t size, std::uint32_t first = 0) {
  std::vector<std::uint32_t> numbers(size / 4 + 1);
  std::iota(numbers.begin(), numbers.end(), first);
  return {reinterpret_cast<const char*>(numbers.data()), size};
}

inline std::string string_of(vastsort::ConstBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline vastsort::Bytes room_in(std::string& text) {
  return std::as_writable_bytes(std::span(text));
}

/// Runs the deferred writes last first, after all have been given their places.
inline void append_in_pieces(vastsort::Sink& sink, std::string_view bytes, std::size_t piece) {
  std::vector<vastsort::Deferred> writes;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    const std::string_view part = bytes.substr(at, piece);
    writes.push_back(sink.append(std::as_bytes(std::span(part))));
  }
  for (; !writes.empty(); writes.pop_back()) writes.back()();
}

/// As a sort does: from several threads, in pieces of any size, out of buffers that are used again at once.
inline void append_from_lanes(vastsort::Sink& sink, std::string_view bytes, std::size_t largest_piece) {
  constexpr std::size_t slots = 4;
  std::mt19937 random(1);
  std::vector<std::string> pieces(slots);
  std::vector<vastsort::Deferred> writes(slots);
  const auto start = [&](std::size_t slot) {
    if (bytes.empty()) return false;
    pieces[slot] = bytes.substr(0, random() % (random() % 2 == 0 ? largest_piece : 100));
    bytes.remove_prefix(pieces[slot].size());
    writes[slot] = sink.append(room_in(pieces[slot]));
    return true;
  };
  vastsort::run_pipeline(slots, start, {vastsort::parallel_step([&](std::size_t slot) { writes[slot](); })});
}

/// How much of a file is in the page cache.
inline std::size_t cached_bytes(const std::string& path) {
  const auto file = vastsort::File::open_for_reading(path);
  const auto size = static_cast<std::size_t>(file.status().st_size);
  const auto page = static_cast<std::size_t>(::getpagesize());
  void* const pages = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  std::vector<unsigned char> states(size / page + 1);
  if (::mincore(pages, size, states.data()) != 0) file.fail_to("examine");
  ::munmap(pages, size);
  return page * std::ranges::count_if(states, [](unsigned char state) { return (state & 1) != 0; });
}

/// There, the page cache is the file.
inline bool is_in_memory(const std::string& path) {
  struct statfs system {};
  return ::statfs(path.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}
