collsim_sources(sources)
collsim_library(topologies ${sources})
target_link_libraries(collsim_topologies
  PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml
  PRIVATE yaml-cpp)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS COLLSIM_VERSION="${PROJECT_VERSION}")

collsim_tests(topologies LIBRARIES collsim_topologies)
