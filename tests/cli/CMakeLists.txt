add_library(shim MODULE shim.cpp)
target_link_libraries(shim PRIVATE ${CMAKE_DL_LIBS})
# It runs before a sanitizer has started.
target_compile_options(shim PRIVATE -fno-sanitize=all)
target_link_options(shim PRIVATE -fno-sanitize=all)

foreach(name devices disks limits output sweep pipes kinds changes lines device_text tables compressed layouts modes
    compressed_memory operations recipes)
  add_test(NAME cli_${name} COMMAND ${VASTSORT_PYTHON} -B -m unittest ${name}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli_${name} PROPERTIES
    ENVIRONMENT "VASTSORT=$<TARGET_FILE:vastsort_tool>;VASTSORT_SHIM=$<TARGET_FILE:shim>")
endforeach()
set_tests_properties(cli_devices cli_limits cli_lines cli_device_text cli_operations cli_compressed_memory
  PROPERTIES LABELS no_sanitizers)
# The longest start first, so that no core idles at the end.
set_tests_properties(cli_devices cli_limits cli_operations cli_sweep PROPERTIES COST 100)
