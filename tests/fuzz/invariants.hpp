// What must hold for any format that the parsers accept, and for any message.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "format/binary/npy_header.hpp"
#include "format/file_format.hpp"

namespace vastsort {

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline void require_one_line(std::string_view text) {
  require(std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; }));
}

inline std::string take_line(std::string_view& rest) {
  std::string line(rest.substr(0, rest.find('\n')));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

/// `bytes` come after the magic.
inline NpyHeader parse_npy(std::string_view bytes) {
  return read_npy_header([&](std::size_t size) {
    std::string part(bytes.substr(0, size));
    bytes.remove_prefix(part.size());
    return part;
  });
}

/// `noise` fills a record.
inline void require_sound(const InputFormat& format, Options options, std::string_view noise) {
  const Layout& layout = format.layout;
  const auto fits = [&](const auto& value) {
    return value.offset < value.end() && value.end() <= layout.record_size;
  };
  require(layout.record_size <= max_record_size && !layout.fields.empty());
  require(std::ranges::all_of(layout.fields, fits) && std::ranges::all_of(layout.keys, fits) &&
          std::ranges::all_of(layout.sums, fits));
  const std::size_t output_size = (options.index ? 8 : layout.record_size) + (options.count ? 8 : 0);
  if (output_size > 1000) return;  // Slow, and no different.

  options.to = Format::npy;
  const std::string header = output_format(format, options, "-").header(3);
  const NpyHeader written = parse_npy(std::string_view(header).substr(npy_magic.size()));
  require(written.rows == 3 && written.row.size() == output_size);
  if (format.npy && !options.index && !options.count) require(written.row == *format.npy);

  options.to = Format::text;
  const OutputFormat output = output_format(format, options, "-");
  std::vector<std::byte> record(output_size);
  for (std::size_t i = 0; i < output_size; ++i)
    record[i] = static_cast<std::byte>(noise[noise.size() - 1 - i % noise.size()]);
  std::string line;
  output.text(record.data(), 1, line);
  require(line.size() <= output.longest_line && line.find('\n') == line.size() - 1);
}

}  // namespace vastsort
