collsim_sources(sources)
collsim_library(measurements ${sources})
target_link_libraries(collsim_measurements PUBLIC collsim_runner)

collsim_tests(measurements LIBRARIES collsim_measurements)
