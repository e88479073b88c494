find_package(cxxopts REQUIRED)

# Everything but main, for the tests and for other programs with the same options.
add_library(vastsort_cli STATIC
  arguments.cpp command.cpp completions.cpp help.cpp option_table.cpp option_value.cpp process.cpp
  progress_bar.cpp reports.cpp run.cpp unlisted_driver.cpp)
target_include_directories(vastsort_cli PUBLIC .)
target_compile_definitions(vastsort_cli PRIVATE VASTSORT_VERSION="${PROJECT_VERSION}")
target_link_libraries(vastsort_cli PUBLIC vastsort_ops PRIVATE cxxopts::cxxopts)

add_executable(vastsort_tool main.cpp)
target_link_libraries(vastsort_tool PRIVATE vastsort_cli)
set_target_properties(vastsort_tool PROPERTIES OUTPUT_NAME vastsort RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(write_completions write_completions.cpp)
target_link_libraries(write_completions PRIVATE vastsort_cli)
add_custom_command(OUTPUT vastsort.bash _vastsort vastsort.fish COMMAND write_completions DEPENDS write_completions)
add_custom_target(vastsort_completions ALL DEPENDS vastsort.bash _vastsort vastsort.fish)

if(TARGET vastsort_cluster)
  add_subdirectory(mpi)
endif()
