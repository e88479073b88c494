// Decides each input's format from its first bytes, and checks its length against what they declare.
#pragma once

#include <optional>
#include <string>

#include "format/file_format.hpp"
#include "input/lookahead.hpp"

namespace vastsort {

/// What an input's header says of the bytes that follow it.
struct Contents {
  std::optional<std::uint64_t> records{};
  bool fortran_order = false;
  std::string first_bytes{};  // Of the records: they were read while looking for a header.
};

class HeaderReader {
 public:
  HeaderReader(Options options, std::string_view raw_type);

  /// The first call sets format(). Later ones only compare with it, and may run side by side.
  Contents read(const std::string& path, Lookahead input);

  const InputFormat& format() const { return format_; }

  /// Fails unless the `bytes` after the header are whole records, as many as it declared.
  void check_length(const std::string& path, std::optional<std::uint64_t> declared,
                    std::uint64_t bytes) const;

  /// For a pipe, whose surplus is not worth counting.
  [[noreturn]] void fail_for_surplus(const std::string& path, std::uint64_t declared) const;

 private:
  Contents read_npy(const std::string& path, Lookahead& input);
  Contents read_raw(const std::string& path, Lookahead& input);
  void require_same_header(const std::string& path, std::string_view header) const;

  Options options_;
  std::string raw_type_;
  InputFormat format_;
  std::string first_name_;  // Empty until the first input has been read.
};

}  // namespace vastsort
