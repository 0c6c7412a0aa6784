# The Debian package, which scripts/package makes.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The collsim project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "bounds, simulation and real runs of collectives on GPU fabrics")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "collsim tells how fast a collective can run on a GPU fabric, which algorithm
gets there, and which links hold it back.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
# Naming the component keeps CPack off the manifest of `cmake --install`, which root may own.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};collsim;Unspecified;/")

# Shared libraries are found from the programs, so they follow the back ends that were built.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(recommended bash-completion)
if(COLLSIM_HAS_MPI)
  list(APPEND recommended openmpi-bin)
endif()
if(COLLSIM_RUNNER_ONLY)
  set(CPACK_PACKAGE_NAME collsim-run)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS collsim)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.11), python3-matplotlib, graphviz, iproute2")
  # Only programs that link the library need these.
  list(APPEND recommended pkgconf libboost-dev libfmt-dev nlohmann-json3-dev libpugixml-dev
    libyaml-cpp-dev coinor-libclp-dev zlib1g-dev libsimgrid-dev)
endif()
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
include(CPack)
