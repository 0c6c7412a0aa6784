collsim_sources(sources)
collsim_library(calibration ${sources})
target_link_libraries(collsim_calibration PUBLIC collsim_sim PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)

collsim_tests(calibration LIBRARIES collsim_calibration)
