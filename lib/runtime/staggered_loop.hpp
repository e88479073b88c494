// A loop for stores whose addresses come from memory, as in a histogram or a scatter.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

namespace vastsort {

/// For each number below `count`, calls `store(i, place_of(i, find(i)))`. Each step keeps its order, but is
/// taken for a few numbers before the next step is.
///
/// Many virtual machines and containers forbid a load to pass a store whose address is not known yet
/// (Speculative Store Bypass Disable). A plain loop then waits for a load or two in every turn, and this one
/// only once for `at_once` of them, whose places must fit in registers.
template <std::size_t at_once = 8, class Find, class PlaceOf, class Store>
[[gnu::always_inline]] inline void staggered_loop(std::size_t count, Find find, PlaceOf place_of,
                                                  Store store) {
  std::size_t first = 0;
  for (; first + at_once <= count; first += at_once) {
    [&]<std::size_t... i>(std::index_sequence<i...>) __attribute__((always_inline)) {
      const std::array found{find(first + i)...};
      const std::array places{place_of(first + i, found[i])...};
      (store(first + i, places[i]), ...);
    }
    (std::make_index_sequence<at_once>());
  }
  for (; first < count; ++first) store(first, place_of(first, find(first)));
}

/// The same, with nothing between the two steps.
template <class Find, class Store>
[[gnu::always_inline]] inline void staggered_loop(std::size_t count, Find find, Store store) {
  staggered_loop(
      count, find, [](std::size_t, auto found) { return found; }, store);
}

}  // namespace vastsort
