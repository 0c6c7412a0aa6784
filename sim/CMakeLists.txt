collsim_sources(sources)
collsim_library(sim ${sources})
target_link_libraries(collsim_sim PUBLIC collsim_bounds PRIVATE PkgConfig::SimGrid)
# Alone, so that no other file sees SimGrid's headers and macros.
set_source_files_properties(network/simgrid.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

collsim_tests(sim LIBRARIES collsim_sim)
