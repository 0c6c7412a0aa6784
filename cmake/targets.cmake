# Each folder is visible only through its own target's include path. So a file that includes a
# header from a layer that it does not link fails to compile.
function(collsim_library name)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(view "${PROJECT_BINARY_DIR}/include/${folder}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${view}/${folder}" SYMBOLIC)
  add_library(collsim_${name} STATIC ${ARGN})
  target_include_directories(collsim_${name} PUBLIC "${view}")
endfunction()

# One test program for the folder, from files in its tests/.
function(collsim_tests name)
  if(NOT COLLSIM_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND tests/)
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE COLLSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries, and compile faster with less optimisation.
  target_compile_options(${name}_tests PRIVATE -O1)
  gtest_discover_tests(${name}_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()
