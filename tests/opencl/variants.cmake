# Oclgrind simulates a device and reports races and stray accesses, but leaves the exit status alone.
find_program(OCLGRIND oclgrind)
if(OCLGRIND)
  add_test(NAME opencl_races COMMAND ${OCLGRIND} --data-races $<TARGET_FILE:opencl_tests> [races])
  set_tests_properties(opencl_races PROPERTIES LABELS no_sanitizers
    ENVIRONMENT "VASTSORT_TEST_SCALE=0.03;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache"
    FAIL_REGULAR_EXPRESSION "data race;Invalid (read|write);divergence;Unaligned;OCLGRIND FATAL")
else()
  message(WARNING "Oclgrind is not installed, so the kernels are not checked for races")
endif()

# Mesa's driver for the CPU has little local memory, and cuts long loops short without a word.
find_file(RUSTICL_ICD rusticl.icd PATHS /etc/OpenCL/vendors)
if(RUSTICL_ICD)
  set(vendors ${CMAKE_CURRENT_BINARY_DIR}/rusticl)
  file(COPY ${RUSTICL_ICD} DESTINATION ${vendors})
  add_test(NAME opencl_rusticl COMMAND opencl_tests [long_loops],[buffers])
  set_tests_properties(opencl_rusticl PROPERTIES LABELS no_sanitizers
    ENVIRONMENT "RUSTICL_ENABLE=llvmpipe;OCL_ICD_VENDORS=${vendors};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
else()
  message(WARNING "Mesa's rusticl is not installed, so the kernels are not tested on it")
endif()
