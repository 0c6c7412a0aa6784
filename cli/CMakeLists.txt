# The code that both collsim and collsim-run use.
set(console command.cpp completion.cpp console.cpp installation.cpp output.cpp output_file.cpp
  program.cpp progress.cpp recorded_inputs.cpp flags/common_flags.cpp flags/fabric_flags.cpp
  flags/group_flags.cpp flags/run_flags.cpp tables/table.cpp tables/wrapping.cpp)
collsim_library(console ${console})
target_link_libraries(collsim_console PUBLIC collsim_runner PRIVATE Boost::program_options)

add_subdirectory(runner)
if(COLLSIM_RUNNER_ONLY)
  return()
endif()

collsim_sources(sources ${console} main.cpp)
list(FILTER sources EXCLUDE REGEX "^runner/")
collsim_library(cli ${sources})
target_link_libraries(collsim_cli
  PUBLIC collsim_console collsim_sim collsim_calibration collsim_validation)

add_executable(collsim main.cpp)
target_link_libraries(collsim PRIVATE collsim_cli)
add_dependencies(collsim collsim-run)
set_target_properties(collsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

collsim_tests(cli LIBRARIES collsim_cli)
if(COLLSIM_BUILD_TESTS)
  add_dependencies(cli_tests collsim)
  target_compile_definitions(cli_tests PRIVATE COLLSIM_BINARY_DIR="${PROJECT_BINARY_DIR}")
endif()
