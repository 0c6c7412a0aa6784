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
  if(CMAKE_CUDA_ARCHITECTURES)
    set(ENV{CUDAARCHS} "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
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

# Compiles for those of V100, T4, A100 and H100 that nvcc knows; nvcc 13 has dropped the V100. Later
# GPUs compile the PTX of the last. `native` would fail where there is no GPU.
function(collsim_choose_cuda_architectures)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-arch OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" chosen "${known}")
  list(FILTER chosen INCLUDE REGEX "^(70|75|80|90)$")
  if(NOT chosen)
    set(chosen 70 75 80) # an nvcc that is too old to list them
  endif()
  list(SORT chosen)
  list(JOIN chosen "-real;" chosen)
  set(CMAKE_CUDA_ARCHITECTURES "${chosen}" PARENT_SCOPE)
endfunction()

# A compiler that the user names is not checked first, so that its failure is an error.
if(COLLSIM_WITH_CUDA AND NOT CMAKE_CUDA_COMPILER)
  collsim_find_working_nvcc()
endif()
if(COLLSIM_WITH_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
    collsim_choose_cuda_architectures()
  endif()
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
