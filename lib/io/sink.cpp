#include "io/sink.hpp"

#include "runtime/message.hpp"

namespace vastsort {

Deferred MemorySink::append(ConstBytes bytes) {
  if (bytes.size() > room_.size()) fail("internal error: more records came out than went in");
  std::byte* place = room_.data();
  room_ = room_.subspan(bytes.size());
  return [=] { copy_bytes(bytes, place); };
}

}  // namespace vastsort
