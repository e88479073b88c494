# The target `archive` makes a .tar.gz in the build folder, which runs wherever it is unpacked.
add_executable(vastsort_portable EXCLUDE_FROM_ALL tool/main.cpp)
target_link_libraries(vastsort_portable PRIVATE vastsort_cli)

# Unlike a RUNPATH, an RPATH also serves the libraries that these load. Kubernetes and NVIDIA's images mount the
# GPU's driver in the second folder, and announce it only through LD_LIBRARY_PATH.
target_link_options(vastsort_portable PRIVATE LINKER:--disable-new-dtags)
set_target_properties(vastsort_portable PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib;/usr/local/nvidia/lib64")

add_custom_target(archive VERBATIM
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/archive.sh $<TARGET_FILE:vastsort_portable>
    ${PROJECT_BINARY_DIR}/vastsort-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}.tar.gz)
add_dependencies(archive vastsort_portable)
