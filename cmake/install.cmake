include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

# The library's dependencies are private and linked already, so its exported target is the whole package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/vastsort)
install(TARGETS vastsort EXPORT vastsort INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY lib/include/ TYPE INCLUDE)
install(EXPORT vastsort NAMESPACE vastsort:: FILE vastsortConfig.cmake DESTINATION ${package_dir})
# Source that asks for an earlier release still builds. Binaries follow the SOVERSION.
write_basic_package_version_file(vastsortConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/vastsortConfigVersion.cmake DESTINATION ${package_dir})

if(VASTSORT_TOOL)
  set(completions ${PROJECT_BINARY_DIR}/tool)
  install(TARGETS vastsort_tool)
  install(FILES man/vastsort.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${completions}/vastsort.bash RENAME vastsort
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${completions}/_vastsort DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(FILES ${completions}/vastsort.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

  # Laid out as in the repository, so that the pages' links hold.
  file(GLOB pages CONFIGURE_DEPENDS *.md)
  install(FILES ${pages} TYPE DOC)
  install(DIRECTORY docs samples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN quickstart.sh EXCLUDE)
endif()

if(PROJECT_IS_TOP_LEVEL AND VASTSORT_TOOL)
  include(cmake/archive.cmake)
  include(cmake/package.cmake)
endif()
