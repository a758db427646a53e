# The CUDA back end needs only the toolkit's headers: the driver and NVRTC are loaded at run time.
# Sets SATEEN_HAS_CUDA and cuda_sources.
if(SATEEN_CUDA)
  find_path(SATEEN_CUDA_INCLUDE_DIR cudaTypedefs.h
            HINTS ENV CUDA_HOME ENV CUDA_PATH ${CUDAToolkit_ROOT} /usr/local/cuda /opt/cuda
            PATH_SUFFIXES include nvidia/cu13/include) # The second is where pip puts them.
endif()

set(SATEEN_HAS_CUDA OFF)
if(SATEEN_CUDA AND EXISTS ${SATEEN_CUDA_INCLUDE_DIR}/nvrtc.h)
  file(STRINGS ${SATEEN_CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
  if(cuda_version GREATER_EQUAL 11080)
    set(SATEEN_HAS_CUDA ON)
  endif()
endif()

if(NOT SATEEN_HAS_CUDA)
  message(NOTICE "CUDA back end: off (it needs SATEEN_CUDA=ON and a toolkit from 11.8 on)")
  set(cuda_sources src/runtime/cuda/absent.c)
  return()
endif()
message(STATUS "CUDA back end: on, with the headers in ${SATEEN_CUDA_INCLUDE_DIR}")
math(EXPR SATEEN_CUDA_MAJOR "${cuda_version} / 1000")
find_library(SATEEN_NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.${SATEEN_CUDA_MAJOR} NAMES_PER_DIR
             HINTS ${SATEEN_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
set(toolkit_libraries /usr/local/cuda/lib64)
if(SATEEN_NVRTC_LIBRARY AND NOT SKBUILD) # A wheel keeps no path of the machine that built it.
  get_filename_component(toolkit_libraries ${SATEEN_NVRTC_LIBRARY} DIRECTORY)
endif()

add_library(sateen_cuda_headers INTERFACE)
target_include_directories(sateen_cuda_headers SYSTEM INTERFACE ${SATEEN_CUDA_INCLUDE_DIR})
target_compile_definitions(sateen_cuda_headers
                           INTERFACE SATEEN_TOOLKIT_LIBRARIES="${toolkit_libraries}")

file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS src/*)
list(FILTER kernel_files INCLUDE REGEX "/kernels/[^.][^/]*\\.(h|cu|cuh|inc)$")
set(embedded ${PROJECT_BINARY_DIR}/embedded_kernels.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${kernel_files}"
          -DPREFIX=sateen_embedded -DHEADER=runtime/cuda/compiler.h
          -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
  DEPENDS ${kernel_files} ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
  VERBATIM)

file(GLOB cuda_sources CONFIGURE_DEPENDS src/runtime/cuda/*.c)
list(FILTER cuda_sources EXCLUDE REGEX "/absent\\.c$")
list(APPEND cuda_sources ${embedded})
