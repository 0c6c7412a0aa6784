collsim_sources(sources)
collsim_library(topologies ${sources})
target_link_libraries(collsim_topologies PUBLIC collsim_base PRIVATE yaml-cpp)

collsim_tests(topologies LIBRARIES collsim_topologies)
