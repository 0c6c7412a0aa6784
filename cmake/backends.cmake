# Finds the optional parts of collsim-run, and sets COLLSIM_HAS_<PART> for each.
option(COLLSIM_WITH_MPI "Build the mpi back end, if MPI is found" ON)
option(COLLSIM_WITH_GLOO "Build the gloo back end, if Gloo is found" ON)
option(COLLSIM_WITH_CUDA "Build the cuda device, if a working nvcc is found" ON)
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

# Caches CMAKE_CUDA_COMPILER if an nvcc is found and works. Warns if one is found and does not.
function(collsim_find_working_nvcc)
  set(nvcc "$ENV{CUDACXX}")
  if(NOT nvcc)
    unset(nvcc)
    find_program(nvcc nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
  endif()
  if(NOT nvcc)
    return()
  endif()
  # check_language configures a separate project, which takes its settings from the environment.
  set(ENV{CUDACXX} "${nvcc}")
  set(ENV{CUDAARCHS} "${CMAKE_CUDA_ARCHITECTURES}")
  if(CMAKE_CUDA_HOST_COMPILER)
    set(ENV{CUDAHOSTCXX} "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  if(CMAKE_CUDA_FLAGS)
    set(ENV{CUDAFLAGS} "${CMAKE_CUDA_FLAGS}")
  endif()
  # check_language does nothing once it has cached a failure, and nvcc may have been mended since.
  unset(CMAKE_CUDA_COMPILER CACHE)
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    message(WARNING "Building without CUDA and NCCL: ${nvcc} cannot compile a test program. "
      "To see its error, add -DCMAKE_CUDA_COMPILER=${nvcc}. If it refuses the host compiler, name "
      "another with -DCMAKE_CUDA_HOST_COMPILER. -DCOLLSIM_WITH_CUDA=OFF silences this warning.")
  endif()
endfunction()

if(COLLSIM_WITH_CUDA)
  # `native` fails where there is no GPU. Later GPUs than these compile the PTX of 9.0.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "GPUs to compile for")
  # A compiler that the user names is not checked first, so that its failure is an error.
  if(NOT CMAKE_CUDA_COMPILER)
    collsim_find_working_nvcc()
  endif()
endif()
if(COLLSIM_WITH_CUDA AND CMAKE_CUDA_COMPILER)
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
