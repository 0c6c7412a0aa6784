collsim_library(sim
  bottlenecks.cpp compare.cpp flow_network.cpp isolation.cpp profile.cpp report.cpp simulate.cpp
  tuning.cpp)
target_sources(collsim_sim PRIVATE forest_report.cpp report_parts.cpp)
target_link_libraries(collsim_sim PUBLIC collsim_bounds PRIVATE PkgConfig::SimGrid)
target_sources(collsim_sim PRIVATE msccl_report.cpp)
set_source_files_properties(report.cpp PROPERTIES
  COMPILE_DEFINITIONS COLLSIM_VERSION="${PROJECT_VERSION}")

collsim_tests(msccl_sim SOURCES msccl_sim_test.cpp LIBRARIES collsim_sim)
collsim_tests(sim SOURCES closed_form_test.cpp compare_test.cpp max_min_test.cpp
  LIBRARIES collsim_sim)
