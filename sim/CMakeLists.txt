collsim_sources(sources)
collsim_library(sim ${sources})
target_link_libraries(collsim_sim PUBLIC collsim_bounds PRIVATE PkgConfig::SimGrid)

collsim_tests(sim LIBRARIES collsim_sim)
