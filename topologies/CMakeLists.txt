collsim_library(topologies
  clusters.cpp error.cpp fabric.cpp fabric_json.cpp hardware.cpp json_reader.cpp load_fabric.cpp
  machine_presets.cpp max_flow.cpp min_cut.cpp nccl_xml.cpp options.cpp routing.cpp shape_presets.cpp text.cpp
  text_file.cpp units.cpp xml_reader.cpp)
target_link_libraries(collsim_topologies
  PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml)

collsim_tests(topologies SOURCES graph_test.cpp load_fabric_test.cpp units_test.cpp
  LIBRARIES collsim_topologies)
