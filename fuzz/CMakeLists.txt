collsim_sources(sources main.cpp)
collsim_library(fuzz ${sources})
target_link_libraries(collsim_fuzz PUBLIC collsim_calibration collsim_validation)

collsim_tests(fuzz LIBRARIES collsim_fuzz)

# Any build compiles it, so that it cannot go stale. Only libFuzzer can give it a `main`.
add_library(fuzz_main OBJECT main.cpp)
target_link_libraries(fuzz_main PUBLIC collsim_fuzz)
target_precompile_headers(fuzz_main REUSE_FROM source_headers)
if(COLLSIM_FUZZ)
  add_executable(collsim-fuzz)
  target_link_libraries(collsim-fuzz PRIVATE fuzz_main)
  target_link_options(collsim-fuzz PRIVATE -fsanitize=fuzzer)
endif()
