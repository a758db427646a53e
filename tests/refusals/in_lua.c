/* Bad calls of the Lua library. */
#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

#include "sateen/lua.h"
#include "support/folder.h"
#include "support/refusal.h"

DEFINE_OWNED(input, close)

static void functions(void **state)
{
#define NO_FUNCTION(words, state, ...)                                                       \
    REFUSED(words, sateen_lua_function(state, 1, SATEEN_LUA_OPTIONS(.ndim = 1, __VA_ARGS__), \
                                       &function, NULL))
    sateen_function *function;
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    NO_FUNCTION("state or out is NULL", NULL);
    lua_pushnumber(L, 1);
    NO_FUNCTION("not number", L);
    lua_pop(L, 1);
    assert_int_equal(luaL_loadstring(L, "return 1"), 0);
    NO_FUNCTION("components is 5000", L, .components = 5000);
    while (lua_checkstack(L, 1)) lua_pushnil(L);
    assert_fails(sateen_lua_function(L, 1, SATEEN_LUA_OPTIONS(.ndim = 1), &function, NULL),
                 SATEEN_NO_MEMORY, "stack is full");
    lua_close(L);
}

static void input_files(void **state)
{
    const char *text = "return {lower = {0, 0}, upper = {1, 1}, cells = {2, 2}, polyOrder = 1,\n"
                       "        basis = 'tensor', init = {1, 2}}";
    const char *path = folder_path("input.lua");
    file_save(path, text, strlen(text));
    REFUSED("out is NULL", sateen_input_open(path, 0, NULL, NULL));
    NOT_MADE("path is NULL", input, sateen_input_open, NULL, 0, NULL);
    NOT_MADE("setting 0 has no name", input, sateen_input_open, path, 1, NULL);

    OWNED(input, input);
    assert_ok(sateen_input_open(path, 0, NULL, &input));
    double value;
    int count;
    sateen_function *function;
    REFUSED("key or an output is NULL", sateen_input_numbers(input, 0, NULL, 1, &value, &count));
    REFUSED("no field 1", sateen_input_numbers(input, 1, "cells", 1, &value, &count));
    REFUSED("input.lua:1: cells has 2 numbers",
            sateen_input_numbers(input, 0, "cells", 1, &value, &count));
    REFUSED("input.lua:2: basis must hold numbers",
            sateen_input_numbers(input, 0, "basis", 1, &value, &count));
    REFUSED("init has 2 numbers, but needs 3",
            sateen_input_function(input, 0, "init", SATEEN_LUA_OPTIONS(.ndim = 2, .components = 3),
                                  &function, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(functions), cmocka_unit_test(input_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
