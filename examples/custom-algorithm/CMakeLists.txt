cmake_minimum_required(VERSION 3.22)
project(relay LANGUAGES CXX)

set(COLLSIM_GIT_URL "" CACHE STRING "Build collsim from this repository, and not use an installed one")
if(COLLSIM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(collsim GIT_REPOSITORY "${COLLSIM_GIT_URL}" GIT_TAG HEAD)
  FetchContent_MakeAvailable(collsim)
elseif(NOT TARGET collsim::collsim)
  find_package(collsim 0.2 REQUIRED)
endif()

add_executable(relay relay.cpp)
target_link_libraries(relay PRIVATE collsim::collsim)
