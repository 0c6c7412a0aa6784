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

# Compiles the target's sources in each folder as one file, so that the templates that they share
# are compiled once. File-local names must therefore differ within a folder.
function(collsim_unity_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${COLLSIM_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    get_filename_component(folder "${source}" ABSOLUTE)
    get_filename_component(folder "${folder}" DIRECTORY)
    get_filename_component(folder "${folder}" NAME)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

# Lets `target` and its users include the named headers or folders, by their path from the root.
# Nothing else of ours is on the include path, so a use of a layer that is not linked fails to
# compile.
function(collsim_expose target)
  set(view "${PROJECT_BINARY_DIR}/views/${target}")
  foreach(path IN LISTS ARGN)
    get_filename_component(path "${path}" ABSOLUTE)
    file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${path}")
    get_filename_component(parent "${view}/${name}" DIRECTORY)
    file(MAKE_DIRECTORY "${parent}")
    file(CREATE_LINK "${path}" "${view}/${name}" SYMBOLIC)
  endforeach()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${view}>")
endfunction()

# collsim_library(NAME SOURCE... [FOLDERS FOLDER...]) makes collsim::NAME. Its headers are those in
# FOLDERS, or else in the current folder.
function(collsim_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FOLDERS)
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS .)
  endif()
  add_library(collsim_${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  collsim_expose(collsim_${name} ${arg_FOLDERS})
  collsim_unity_by_folder(collsim_${name} ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(collsim_${name} PROPERTIES EXPORT_NAME ${name})
  add_library(collsim::${name} ALIAS collsim_${name})
  target_precompile_headers(collsim_${name} REUSE_FROM source_headers)
endfunction()

# One test program for the folder, from all the files in its tests/. Tests may include any header,
# so that they can share their helpers.
function(collsim_tests name)
  if(NOT COLLSIM_BUILD_TESTS OR (COLLSIM_RUNNER_ONLY AND NOT name MATCHES "^run"))
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  file(GLOB sources CONFIGURE_DEPENDS tests/*_test.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE COLLSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries, and compile faster with less optimisation.
  target_compile_options(${name}_tests PRIVATE -O1)
  target_precompile_headers(${name}_tests REUSE_FROM test_headers)
  gtest_discover_tests(${name}_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()
