find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenCL REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libdeflate libxxhash libzstd zlib)
pkg_check_modules(STREAM_CODECS REQUIRED IMPORTED_TARGET libisal liblzma>=5.4)

# Each folder is a static library that links only the folders it may include.
function(vastsort_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(vastsort_${folder} STATIC ${sources})
  target_include_directories(vastsort_${folder} PUBLIC . include ../kernels)
  target_link_libraries(vastsort_${folder} PUBLIC ${ARGN})
endfunction()

vastsort_layer(runtime fmt::fmt TBB::tbb)
vastsort_layer(record vastsort_runtime hwy::hwy PkgConfig::CODECS)
vastsort_layer(io vastsort_record)
vastsort_layer(compress vastsort_io PkgConfig::STREAM_CODECS)
vastsort_layer(format vastsort_compress simdjson::simdjson)
vastsort_layer(input vastsort_format)
vastsort_layer(cpu vastsort_record hwy::hwy_contrib)
vastsort_layer(opencl vastsort_cpu vastsort_format OpenCL::OpenCL)
vastsort_layer(plan vastsort_format)
vastsort_layer(stages vastsort_plan)
vastsort_layer(merge vastsort_stages vastsort_cpu)
vastsort_layer(spill vastsort_merge)
vastsort_layer(filter vastsort_spill)
vastsort_layer(chunk vastsort_merge vastsort_opencl)
vastsort_layer(sort vastsort_chunk vastsort_filter vastsort_input)
vastsort_layer(ops vastsort_sort)
if(VASTSORT_TOOL AND VASTSORT_MPI AND MPI_FOUND)
  vastsort_layer(cluster vastsort_ops MPI::MPI_CXX)
endif()
include(opencl/kernels.cmake)

include(CheckLibraryExists)
check_library_exists(xxhash XXH3_64bits_dispatch "${CODECS_libxxhash_LIBDIR}" VASTSORT_XXHASH_DISPATCHES)
target_compile_definitions(vastsort_spill PRIVATE $<$<BOOL:${VASTSORT_XXHASH_DISPATCHES}>:VASTSORT_XXHASH_DISPATCHES>)

# Highway includes these in themselves, once for each instruction set.
set_source_files_properties(
  cpu/column_sort.cpp cpu/vector_merge.cpp format/line_ends.cpp format/tables/csv_marks.cpp record/atom_loops.cpp
  record/record_hash.cpp record/word_loops.cpp spill/packed_differences.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# TBB's templates hand their own objects between threads where ThreadSanitizer cannot see; see hand_over.hpp.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  set_source_files_properties(runtime/pipeline.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()

# The public library is made of the objects that the program links. The public functions are in these
# two layers, and the linker takes what they need from the others.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(vastsort SHARED $<TARGET_OBJECTS:vastsort_ops> $<TARGET_OBJECTS:vastsort_opencl>)
add_library(vastsort::vastsort ALIAS vastsort)
target_compile_features(vastsort INTERFACE cxx_std_20)
target_include_directories(vastsort INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(vastsort PRIVATE vastsort_sort)
target_link_options(vastsort PRIVATE LINKER:--version-script=${exports})
set_target_properties(vastsort PROPERTIES
  LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
