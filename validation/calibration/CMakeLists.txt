collsim_sources(sources)
file(GLOB triage CONFIGURE_DEPENDS ../triage/*.cpp)
collsim_library(calibration ${sources} ${triage} FOLDERS . ../triage)
target_link_libraries(collsim_calibration PUBLIC collsim_measurements collsim_sim
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)

collsim_tests(calibration LIBRARIES collsim_calibration)
