collsim_sources(sources)
collsim_library(base ${sources})
target_link_libraries(collsim_base
  PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml)
# What a program in another project must share with the libraries.
target_compile_features(collsim_base INTERFACE cxx_std_20)
if(COLLSIM_SANITIZE)
  target_link_options(collsim_base INTERFACE -fsanitize=${COLLSIM_SANITIZE})
endif()
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS COLLSIM_VERSION="${PROJECT_VERSION}")

collsim_tests(base LIBRARIES collsim_base)
