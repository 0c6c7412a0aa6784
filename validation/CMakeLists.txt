# What a rank needs. It knows nothing of SimGrid.
file(GLOB runner CONFIGURE_DEPENDS backends/tcp_*.cpp runner/*.cpp team/*.cpp)
collsim_library(runner ${runner}
  memory/element.cpp memory/host_device.cpp memory/host_reduce.cpp memory/pattern.cpp
  FOLDERS backends memory runner team)
target_link_libraries(collsim_runner PUBLIC collsim_algorithms Threads::Threads)
set_source_files_properties(memory/host_reduce.cpp PROPERTIES
  COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)

# The back ends and devices that need other libraries. Only collsim-run links these.
collsim_library(backends backends/factory.cpp FOLDERS backends)
target_link_libraries(collsim_backends PUBLIC collsim_runner)
target_compile_definitions(collsim_backends PRIVATE
  COLLSIM_HAS_MPI=$<BOOL:${COLLSIM_HAS_MPI}> COLLSIM_HAS_GLOO=$<BOOL:${COLLSIM_HAS_GLOO}>
  COLLSIM_HAS_CUDA=$<BOOL:${COLLSIM_HAS_CUDA}> COLLSIM_HAS_NCCL=$<BOOL:${COLLSIM_HAS_NCCL}>)
if(COLLSIM_HAS_MPI)
  target_sources(collsim_backends PRIVATE backends/mpi_backend.cpp backends/mpi_endpoints.cpp)
  target_link_libraries(collsim_backends PRIVATE MPI::MPI_CXX)
endif()
if(COLLSIM_HAS_GLOO)
  target_sources(collsim_backends PRIVATE backends/gloo_backend.cpp)
  target_link_libraries(collsim_backends PRIVATE gloo)
endif()
if(COLLSIM_HAS_CUDA)
  target_sources(collsim_backends PRIVATE memory/cuda_device.cpp memory/cuda_kernels.cu)
  target_link_libraries(collsim_backends PRIVATE CUDA::cudart_static)
endif()
if(COLLSIM_HAS_NCCL)
  target_sources(collsim_backends PRIVATE backends/nccl_backend.cpp)
  target_include_directories(collsim_backends SYSTEM PRIVATE "${COLLSIM_NCCL_INCLUDE_DIR}")
  target_link_libraries(collsim_backends PRIVATE ${CMAKE_DL_LIBS})
endif()

collsim_tests(runner LIBRARIES collsim_backends)

if(COLLSIM_RUNNER_ONLY)
  return()
endif()

file(GLOB validation CONFIGURE_DEPENDS emulation/*.cpp prediction/*.cpp)
collsim_library(validation ${validation} FOLDERS emulation prediction)
target_link_libraries(collsim_validation PUBLIC collsim_runner collsim_calibration)
add_subdirectory(prediction)
add_subdirectory(measurements)
add_subdirectory(calibration)
