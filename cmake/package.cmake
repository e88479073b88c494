# `cpack` in the build folder makes vastsort_*.deb, and vastsort-mpi_*.deb if that program was built.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The vastsort project")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
# Unless they are listed, CPack treats a single component as none.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME vastsort)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS opencl-icd)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "An external sort for binary records, NumPy arrays, lines, CSV and JSON Lines: the program and its C++ library.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "vastsort (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "The program that shares one sort among several machines, through MPI.")
include(CPack)
