file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/plot.py" "${PROJECT_BINARY_DIR}/collsim-plot" SYMBOLIC)

if(COLLSIM_BUILD_TESTS)
  # Debian's Python comes first, as no other sees Debian's matplotlib and jsonschema.
  find_program(COLLSIM_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
  file(GLOB python_tests CONFIGURE_DEPENDS tests/*_test.py)
  foreach(file IN LISTS python_tests)
    get_filename_component(name "${file}" NAME_WE)
    add_test(NAME ${name} COMMAND "${COLLSIM_TEST_PYTHON}" "${file}" --verbose)
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "COLLSIM_BINARY_DIR=${PROJECT_BINARY_DIR}" TIMEOUT 900)
  endforeach()
endif()
