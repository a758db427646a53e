# A test_*.c file runs once. A gpu_*.c file runs on CUDA and on the GPU emulator, and a backend_*.c
# file on each instruction set as well. All run in the project's root, and exit with 77 where their
# back end is absent.
pkg_check_modules(TEST_LIBRARIES REQUIRED IMPORTED_TARGET cmocka libcjson)
add_compile_options(-Wno-unused-parameter) # cmocka and CUDA fix many signatures.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC sateen_static sateen_internals PkgConfig::TEST_LIBRARIES)

set(backends baseline avx2 avx512 cuda)
if(SATEEN_HAS_CUDA AND SATEEN_NVRTC_LIBRARY AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_subdirectory(emulator)
  add_dependencies(test_support emulator)
  list(APPEND backends emulated)
endif()

# sateen_add_test(NAME BACKEND COMMAND...)
function(sateen_add_test name backend)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(changes SATEEN_TEST_BACKEND=set:${backend} OMP_WAIT_POLICY=set:passive
              SATEEN_CACHE_DIR=set:${PROJECT_BINARY_DIR}/tests/cache)
  if(backend STREQUAL emulated)
    # ASan misjudges the thread-local storage of loaded kernels, and then crashes in its leak check.
    list(APPEND changes LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/emulator
                        SATEEN_CACHE_DIR=set: ASAN_OPTIONS=path_list_append:intercept_tls_get_addr=0)
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                                          ENVIRONMENT_MODIFICATION "${changes}")
endfunction()

file(GLOB test_sources CONFIGURE_DEPENDS */test_*.c */backend_*.c)
if(SATEEN_HAS_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS */gpu_*.c)
endif()
foreach(source ${test_sources} ${gpu_sources})
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support $<TARGET_NAME_IF_EXISTS:sateen_cuda_headers>)
  if(program MATCHES "^test_")
    sateen_add_test(${program} cpu ${program})
    continue()
  endif()
  foreach(backend ${backends})
    if(program MATCHES "^backend_" OR backend MATCHES "cuda|emulated")
      sateen_add_test(${program}.${backend} ${backend} ${program})
    endif()
  endforeach()
endforeach()

target_link_options(backend_solvers PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)

add_subdirectory(function)
add_subdirectory(kinetic)
add_subdirectory(fuzz)
add_subdirectory(lua)
add_subdirectory(spline)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(cli)
endif()
include(mpi/ranks.cmake)
include(docs/docs.cmake)
include(python/tests.cmake)
add_subdirectory(faults)
add_subdirectory(refusals)
