add_test(NAME mpi COMMAND ${VASTSORT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/cluster_test.py
  ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:vastsort_mpi> $<TARGET_FILE:vastsort_tool>)
# Open MPI does not free all that it allocates.
set_tests_properties(mpi PROPERTIES LABELS no_sanitizers COST 100)
