# The command. It sees the public headers alone, and links statically so that it starts at once.
file(GLOB command_sources CONFIGURE_DEPENDS *.c)
if(TARGET sateen_lua_static)
  list(FILTER command_sources EXCLUDE REGEX "/input_absent\\.c$")
else()
  list(FILTER command_sources EXCLUDE REGEX "[/_]input\\.c$")
endif()
add_executable(sateen_command ${command_sources})
set_target_properties(sateen_command PROPERTIES OUTPUT_NAME sateen
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(sateen_command PRIVATE $<TARGET_NAME_IF_EXISTS:sateen_lua_static>
                                             sateen_static m)
if(TARGET sateen_mpi)
  # Loaded under a launcher alone.
  add_dependencies(sateen_command sateen_mpi)
  target_compile_definitions(sateen_command
                             PRIVATE SATEEN_MPI_LIBRARY="$<TARGET_SONAME_FILE_NAME:sateen_mpi>")
  set_target_properties(sateen_command PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/src/mpi)
  if(SATEEN_SANITIZE) # Its dlopen() honours only the older kind of run path.
    target_link_options(sateen_command PRIVATE -Wl,--disable-new-dtags)
  endif()
endif()
install(TARGETS sateen_command)
