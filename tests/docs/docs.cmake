# The manual's examples. A test includes the Nth C block of docs/PAGE.md as "manual/PAGE_N.inc".
find_package(Python3 REQUIRED)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
execute_process(COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/blocks.py
                        ${CMAKE_CURRENT_BINARY_DIR}/manual COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_BINARY_DIR})

sateen_add_test(test_layers cpu ${Python3_EXECUTABLE} tests/docs/test_layers.py)

if(TARGET sateen_lua_static)
  add_executable(lua_manual docs/lua_manual.c)
  target_link_libraries(lua_manual PRIVATE sateen_lua_static test_support PkgConfig::LUAJIT)
  sateen_add_test(lua_manual cpu lua_manual)
endif()

if(TARGET sateen_lua AND TARGET sateen_mpi AND NOT CMAKE_CROSSCOMPILING)
  sateen_add_test(test_manual cpu ${CMAKE_COMMAND} -E env PYTHONDONTWRITEBYTECODE=1
                  SATEEN_COMMAND=$<TARGET_FILE:sateen_command> tests/mpi/launch.sh
                  ${Python3_EXECUTABLE} tests/docs/test_manual.py)
endif()
