# A tour of the whole library, short of memory, with a failing GPU or MPI, and on two threads.
# Also a failing disk.
add_compile_definitions($<$<BOOL:${SATEEN_HAS_CUDA}>:FAULTS_HAVE_CUDA>)

file(GLOB tour_sources CONFIGURE_DEPENDS tour*.c)
list(FILTER tour_sources EXCLUDE REGEX "/tour_lua\\.c$")
add_library(test_tour STATIC ${tour_sources})
target_link_libraries(test_tour PUBLIC $<TARGET_NAME_IF_EXISTS:sateen_lua_static> test_support)
if(TARGET sateen_lua_static)
  target_sources(test_tour PRIVATE tour_lua.c)
  target_compile_definitions(test_tour PRIVATE TOUR_HAS_LUA)
endif()

add_library(test_shortage OBJECT shortage.c)
target_link_libraries(test_shortage PUBLIC test_tour
                      PRIVATE $<TARGET_NAME_IF_EXISTS:sateen_cuda_headers>)
set(names malloc calloc strdup realloc reallocarray posix_memalign free fopencookie
          msgpack_zone_init)
list(TRANSFORM names PREPEND -Wl,--wrap=)
target_link_options(test_shortage INTERFACE ${names})

add_executable(faults_allocations allocations.c)
target_link_libraries(faults_allocations PRIVATE test_shortage)
add_executable(faults_threads threads.c)
target_link_libraries(faults_threads PRIVATE test_tour)
foreach(program faults_allocations faults_threads)
  sateen_add_test(${program}.cpu cpu ${program})
  sateen_add_test(${program}.cuda cuda ${program})
endforeach()
if(emulated IN_LIST backends)
  add_executable(faults_driver driver.c)
  target_link_libraries(faults_driver PRIVATE test_shortage sateen_cuda_headers)
  # Only stages that compile few kernels of their own.
  foreach(program faults_allocations faults_driver)
    sateen_add_test(${program}.emulated emulated ${program} context files stencils)
  endforeach()
endif()

if(TARGET test_ranks)
  add_executable(faults_on_ranks allocations_on_ranks.c)
  target_link_libraries(faults_on_ranks PRIVATE test_shortage test_ranks)
  sateen_add_mpi_test(faults_on_ranks.cpu cpu 2 $<TARGET_FILE:faults_on_ranks>)
  sateen_add_mpi_test(faults_on_ranks.cuda cuda 2 $<TARGET_FILE:faults_on_ranks>)
  add_executable(faults_messages messages.c)
  target_link_libraries(faults_messages PRIVATE test_shortage test_ranks)
  sateen_add_mpi_test(faults_messages cpu 2 $<TARGET_FILE:faults_messages>)
endif()

add_executable(faults_disk disk.c)
set(names open write fdatasync linkat rename close)
list(TRANSFORM names PREPEND -Wl,--wrap=)
target_link_libraries(faults_disk PRIVATE test_support ${names})
sateen_add_test(faults_disk cpu faults_disk)
