cmake_minimum_required(VERSION 3.22)
project(collsim VERSION 0.1.0 LANGUAGES CXX)

option(COLLSIM_BUILD_TESTS "Build the tests" ON)
option(COLLSIM_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Fused multiply-add would make reports differ from one processor to another.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off
  $<$<BOOL:${COLLSIM_WERROR}>:-Werror>)

find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Clp REQUIRED IMPORTED_TARGET clp)
pkg_check_modules(SimGrid REQUIRED IMPORTED_TARGET simgrid>=3.32)

if(COLLSIM_BUILD_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()

include(cmake/targets.cmake)
add_subdirectory(topologies)
add_subdirectory(algorithms)
add_subdirectory(sim)
add_subdirectory(validation)
add_subdirectory(cli)
