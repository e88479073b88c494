// Empties a pipe without holding its writer up.
#pragma once

#include <memory>

#include "io/byte_stream.hpp"
#include "io/file.hpp"

namespace vastsort {

/// read() keeps a pipe locked while it copies. Once a few MiB have come, this moves the pages to pipes of its
/// own, and the claims' fills copy from those, in parallel. It takes two descriptors for each MiB of
/// `memory`, up to four MiB, and a fill that never runs keeps its share. With less memory, for other kinds of
/// file, and wherever Linux refuses, it is plain read(). `file` must outlive it, and may have been read from
/// before.
std::unique_ptr<ByteStream> read_pipe(const File& file, std::uint64_t memory);

}  // namespace vastsort
