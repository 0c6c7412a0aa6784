# Stand-ins for the CUDA runtime and for NCCL, and the real CUDA and NCCL sources built on them.
# They need no CUDA Toolkit. scripts/tests/gpu_path_test.py runs them.
add_library(cuda_stand_in SHARED cuda_runtime.cpp)
target_include_directories(cuda_stand_in PUBLIC include "${PROJECT_SOURCE_DIR}")

add_library(nccl_stand_in SHARED nccl.cpp)
target_link_libraries(nccl_stand_in PRIVATE cuda_stand_in)
set_target_properties(nccl_stand_in PROPERTIES OUTPUT_NAME nccl SOVERSION 2)

set_source_files_properties(../../memory/cuda_kernels.cu PROPERTIES LANGUAGE CXX)
add_library(collsim_part_cuda_stand_in STATIC
  ../../memory/cuda_device.cpp ../../memory/cuda_kernels.cu)
add_library(collsim_part_nccl_stand_in STATIC ../../backends/nccl_backend.cpp)
foreach(kind cuda nccl)
  target_link_libraries(collsim_part_${kind}_stand_in PRIVATE
    collsim_runner cuda_stand_in ${CMAKE_DL_LIBS})
endforeach()
# The kernel reads elements as packs, as CUDA code does.
target_compile_options(collsim_part_cuda_stand_in PRIVATE -fno-strict-aliasing)
add_dependencies(collsim_part_nccl_stand_in nccl_stand_in)
collsim_backend_factory(collsim_stand_in_backends gloo cuda_stand_in nccl_stand_in)
