// The formats' own programs, which are the oracle, and data to give them.
#pragma once

#include <malloc.h>

#include <cstdlib>
#include <optional>
#include <random>
#include <string>

#include "io/sink.hpp"
#include "runtime/bytes.hpp"
#include "support/scratch_files.hpp"

using vastsort::mib;

/// What a shell command prints, or nothing if it fails. It runs in a folder of its own, where the file "in"
/// is also its standard input.
inline std::optional<std::string> try_program(const std::string& command, const std::string& input) {
  const ScratchFiles files;
  files.file("in", input);
  const std::string line = "cd '" + files.path("") + "' && (" + command + ") <in >out 2>messages";
  if (std::system(line.c_str()) != 0) return std::nullopt;
  return contents_of(files.path("out"));
}

inline std::string run_program(const std::string& command, const std::string& input) {
  std::optional<std::string> output = try_program(command, input);
  if (!output) throw std::runtime_error("this failed: " + command);
  return *output;
}

/// Sorted lines of BED, cut at exactly `size` bytes.
inline std::string some_text(std::size_t size, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::string text;
  for (unsigned start = 0; text.size() < size; start += random() % 9) {
    text += "chr1\t" + std::to_string(start) + "\t" + std::to_string(start + 1 + random() % 99) + "\tread\n";
  }
  return text.substr(0, size);
}

inline std::string some_noise(std::size_t size) {
  std::mt19937 random(2);
  std::string noise(size, 0);
  for (char& byte : noise) byte = static_cast<char>(random());
  return noise;
}

inline vastsort::ConstBytes view_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

/// What malloc() has given out. Under a sanitizer, it does not change.
inline std::size_t allocated_bytes() {
  const auto counts = ::mallinfo2();
  return counts.uordblks + counts.hblkhd;
}
