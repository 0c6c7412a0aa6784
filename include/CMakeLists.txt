# collsim::collsim, which is all that another project needs to link.
add_library(collsim_all INTERFACE)
target_include_directories(collsim_all INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>")
target_link_libraries(collsim_all INTERFACE collsim_calibration collsim_validation)
set_target_properties(collsim_all PROPERTIES EXPORT_NAME collsim)
add_library(collsim::collsim ALIAS collsim_all)

if(COLLSIM_BUILD_TESTS)
  # So that it is linted. The tests build it apart, against an installed collsim.
  add_subdirectory("${PROJECT_SOURCE_DIR}/examples/custom-algorithm" relay EXCLUDE_FROM_ALL)
endif()
