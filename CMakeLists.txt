cmake_minimum_required(VERSION 3.24...3.31)
project(collage_engine LANGUAGES CXX)

option(COLLAGE_CUDA "Compile the CUDA kernels if nvcc is found" ON)
option(COLLAGE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS csrc/*/*.cpp)
# NO_EXTRAS leaves out link-time optimisation, which gains nothing here and does not mix with nvcc.
pybind11_add_module(_native NO_EXTRAS ${sources})
target_include_directories(_native PRIVATE csrc)

if(NOT MSVC)
  # No fused multiply-add, here or in nvcc: every instruction set then rounds alike.
  target_compile_options(_native PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -fopenmp-simd -ffp-contract=off -fno-math-errno -fno-trapping-math>
    # Jamming two taps together moves the filters' sums from registers to the stack.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-loop-unroll-and-jam>)
endif()

if(COLLAGE_SANITIZE)
  target_compile_options(_native PRIVATE
    -O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_link_options(_native PRIVATE -fsanitize=address,undefined)
elseif(COLLAGE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()

if(COLLAGE_CUDA AND CMAKE_CUDA_COMPILER AND NOT COLLAGE_SANITIZE)
  enable_language(CUDA)
  # Turing to Blackwell. Later cards, and those that this nvcc predates, compile the PTX.
  set(architectures 75 80-real 86-real)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.8)
    list(APPEND architectures 90-real)
  endif()
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  target_sources(_native PRIVATE csrc/cuda.cu)
  target_compile_definitions(_native PRIVATE COLLAGE_WITH_CUDA)
  target_compile_options(_native PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
  # The static runtime loads the driver on first use, so the module imports on a machine without one.
  set_target_properties(_native PROPERTIES
    CUDA_ARCHITECTURES "${architectures}" CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
endif()

install(TARGETS _native LIBRARY DESTINATION collage_engine)
