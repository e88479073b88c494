# libFuzzer targets. Configure with Clang, -DVASTSORT_TESTS=ON and
# -DCMAKE_CXX_FLAGS="-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all", build one by
# name, and run it with -dict=tests/fuzz/words.dict. What they find becomes a case in the ordinary tests.
foreach(parser csv_rows json_rows line_keys npy_header options table_cells)
  add_executable(fuzz_${parser} EXCLUDE_FROM_ALL ${parser}.cpp)
  target_include_directories(fuzz_${parser} PRIVATE ..)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${parser} PRIVATE vastsort_format)
endforeach()
target_link_libraries(fuzz_options PRIVATE vastsort_cli)
