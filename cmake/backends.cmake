# Finds the optional parts of collsim-run, and sets COLLSIM_HAS_<PART> for each.
option(COLLSIM_WITH_MPI "Build the mpi back end, if MPI is found" ON)
option(COLLSIM_WITH_GLOO "Build the gloo back end, if Gloo is found" ON)
option(COLLSIM_WITH_CUDA "Build the cuda device, if nvcc is found" ON)
option(COLLSIM_WITH_NCCL "Build the nccl back end, if nvcc and nccl.h are found" ON)

if(COLLSIM_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  set(COLLSIM_HAS_MPI ${MPI_CXX_FOUND})
endif()

if(COLLSIM_WITH_GLOO)
  find_package(Gloo QUIET CONFIG)
  set(COLLSIM_HAS_GLOO ${Gloo_FOUND})
endif()

if(COLLSIM_WITH_CUDA)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(COLLSIM_WITH_CUDA AND CMAKE_CUDA_COMPILER)
  # `native` fails where there is no GPU. Later GPUs than these compile the PTX of 9.0.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "GPUs to compile for")
  # CMake 3.25 cannot ask nvcc 13 for C++20.
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(COLLSIM_HAS_CUDA ON)
  find_path(COLLSIM_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME
    PATH_SUFFIXES include)
  if(COLLSIM_WITH_NCCL AND COLLSIM_NCCL_INCLUDE_DIR)
    set(COLLSIM_HAS_NCCL ON)
  endif()
endif()
