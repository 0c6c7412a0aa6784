collsim_library(cli
  bound.cpp command.cpp compare.cpp comparison_table.cpp list.cpp output.cpp problem_flags.cpp
  progress.cpp synth.cpp table.cpp topo.cpp)
target_link_libraries(collsim_cli PUBLIC collsim_sim PRIVATE Boost::program_options)
target_sources(collsim_cli PRIVATE export.cpp msccl_summary.cpp verify.cpp)

add_executable(collsim main.cpp)
target_link_libraries(collsim PRIVATE collsim_cli)
set_target_properties(collsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

collsim_tests(cli SOURCES cli_test.cpp msccl_cli_test.cpp LIBRARIES collsim_topologies)
if(COLLSIM_BUILD_TESTS)
  add_dependencies(cli_tests collsim)
  target_include_directories(cli_tests PRIVATE "${PROJECT_BINARY_DIR}/include/cli")
  target_compile_definitions(cli_tests PRIVATE COLLSIM_BINARY_DIR="${PROJECT_BINARY_DIR}")
endif()
