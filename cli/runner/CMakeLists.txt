collsim_sources(sources)
add_library(collsim_run_main OBJECT ${sources})
collsim_unity_by_folder(collsim_run_main ${sources})
target_link_libraries(collsim_run_main PUBLIC collsim_console collsim_runner)

add_executable(collsim-run)
target_link_libraries(collsim-run PRIVATE collsim_run_main collsim_backends)
set_target_properties(collsim-run PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# What scripts/gpu-check packs. MPI and Gloo would bring libraries that need this system's glibc.
if(COLLSIM_HAS_CUDA)
  collsim_backend_factory(collsim_gpu_backends cuda nccl)
  add_executable(collsim-run-gpu)
  target_link_libraries(collsim-run-gpu PRIVATE collsim_run_main collsim_gpu_backends)
endif()

collsim_tests(run LIBRARIES collsim_topologies)
if(COLLSIM_BUILD_TESTS)
  add_executable(collsim-run-stand-in)
  target_link_libraries(collsim-run-stand-in PRIVATE collsim_run_main collsim_stand_in_backends)
  add_dependencies(run_tests collsim-run)
  target_compile_definitions(run_tests PRIVATE COLLSIM_BINARY_DIR="${PROJECT_BINARY_DIR}")
endif()
