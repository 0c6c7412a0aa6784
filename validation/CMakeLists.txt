# What a rank needs. It knows nothing of SimGrid.
file(GLOB runner CONFIGURE_DEPENDS backends/tcp_*.cpp runner/*.cpp team/*.cpp)
collsim_library(runner ${runner}
  memory/element.cpp memory/host_device.cpp memory/host_reduce.cpp memory/pattern.cpp
  FOLDERS backends memory runner team)
target_link_libraries(collsim_runner PUBLIC collsim_algorithms Threads::Threads)
set_source_files_properties(memory/host_reduce.cpp PROPERTIES
  COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)

# The back ends and devices that need other libraries, each a part of its own. Only collsim-run
# links these.
function(collsim_backend_part name)
  add_library(collsim_part_${name} STATIC ${ARGN})
  target_link_libraries(collsim_part_${name} PRIVATE collsim_runner)
  collsim_unity_by_folder(collsim_part_${name} ${ARGN})
endfunction()

# Makes the library `target`, whose make_backend and make_device offer the parts named after it,
# where those were built. A part's name begins with what it is, as in cuda_stand_in.
function(collsim_backend_factory target)
  add_library(${target} STATIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/backends/factory.cpp")
  target_link_libraries(${target} PUBLIC collsim_runner)
  foreach(kind mpi gloo cuda nccl)
    set(part ${ARGN})
    list(FILTER part INCLUDE REGEX "^${kind}")
    set(present 0)
    if(TARGET collsim_part_${part})
      set(present 1)
      target_link_libraries(${target} PRIVATE collsim_part_${part})
    endif()
    string(TOUPPER ${kind} kind)
    target_compile_definitions(${target} PRIVATE COLLSIM_HAS_${kind}=${present})
  endforeach()
endfunction()

if(COLLSIM_HAS_MPI)
  collsim_backend_part(mpi backends/mpi_backend.cpp backends/mpi_endpoints.cpp)
  target_link_libraries(collsim_part_mpi PRIVATE MPI::MPI_CXX)
endif()
if(COLLSIM_HAS_GLOO)
  collsim_backend_part(gloo backends/gloo_backend.cpp)
  target_link_libraries(collsim_part_gloo PRIVATE gloo)
endif()
if(COLLSIM_HAS_CUDA)
  collsim_backend_part(cuda memory/cuda_device.cpp memory/cuda_kernels.cu)
  target_link_libraries(collsim_part_cuda PRIVATE CUDA::cudart_static)
  target_compile_options(collsim_part_cuda PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-Wno-deprecated-gpu-targets>)
endif()
if(COLLSIM_HAS_NCCL)
  collsim_backend_part(nccl backends/nccl_backend.cpp)
  target_include_directories(collsim_part_nccl SYSTEM PRIVATE "${COLLSIM_NCCL_INCLUDE_DIR}")
  target_link_libraries(collsim_part_nccl PRIVATE CUDA::toolkit ${CMAKE_DL_LIBS})
endif()
collsim_backend_factory(collsim_backends mpi gloo cuda nccl)

collsim_tests(runner LIBRARIES collsim_backends)
if(COLLSIM_BUILD_TESTS)
  add_subdirectory(tests/stand_ins)
endif()

if(COLLSIM_RUNNER_ONLY)
  return()
endif()

file(GLOB validation CONFIGURE_DEPENDS emulation/*.cpp prediction/*.cpp)
collsim_library(validation ${validation} FOLDERS emulation prediction)
target_link_libraries(collsim_validation PUBLIC collsim_runner collsim_calibration)
add_subdirectory(prediction)
add_subdirectory(measurements)
add_subdirectory(calibration)
