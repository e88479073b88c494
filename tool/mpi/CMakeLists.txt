add_executable(vastsort_mpi main.cpp rank_report.cpp refusals.cpp)
target_link_libraries(vastsort_mpi PRIVATE vastsort_cli vastsort_cluster)
set_target_properties(vastsort_mpi PROPERTIES
  OUTPUT_NAME vastsort-mpi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(VASTSORT_INSTALL)
  install(TARGETS vastsort_mpi COMPONENT mpi)
endif()
