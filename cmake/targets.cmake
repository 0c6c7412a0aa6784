# Sets `result` to this folder's sources, at any depth, but for its tests and those named after it.
function(collsim_sources result)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  list(FILTER found EXCLUDE REGEX "(^|/)tests/")
  list(REMOVE_ITEM found "" ${ARGN})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# A target that only holds precompiled headers. -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON does without.
function(collsim_precompiled name)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
  add_library(${name} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_libraries(${name} PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(${name} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp" ${ARGN})
endfunction()

collsim_precompiled(source_headers)
if(COLLSIM_BUILD_TESTS)
  collsim_precompiled(test_headers <gtest/gtest.h>)
  target_link_libraries(test_headers PRIVATE GTest::gtest)
  target_compile_options(test_headers PRIVATE -O1)
endif()

# Each folder is visible only through its own target's include path. So a file that includes a
# header from a layer that it does not link fails to compile.
function(collsim_library name)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REGEX REPLACE "/.*" "" folder "${folder}")
  set(view "${PROJECT_BINARY_DIR}/include/${folder}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${view}/${folder}" SYMBOLIC)
  add_library(collsim_${name} STATIC ${ARGN})
  target_include_directories(collsim_${name} PUBLIC "$<BUILD_INTERFACE:${view}>")
  set_target_properties(collsim_${name} PROPERTIES EXPORT_NAME ${name})
  add_library(collsim::${name} ALIAS collsim_${name})
  if(NOT name STREQUAL "backends") # other libraries set its flags
    target_precompile_headers(collsim_${name} REUSE_FROM source_headers)
  endif()
endfunction()

# One test program for the folder, from the named files in its tests/, or else from all of them.
function(collsim_tests name)
  if(NOT COLLSIM_BUILD_TESTS OR (COLLSIM_RUNNER_ONLY AND NOT name MATCHES "^run"))
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND tests/)
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS tests/*_test.cpp)
  endif()
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE COLLSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries, and compile faster with less optimisation.
  target_compile_options(${name}_tests PRIVATE -O1)
  target_precompile_headers(${name}_tests REUSE_FROM test_headers)
  gtest_discover_tests(${name}_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()
