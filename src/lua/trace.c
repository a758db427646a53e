/* The tracing engine as the scripts see it, and the conversion of a Lua function. */
#include <stdio.h>
#include <string.h>

#include "lua/bridge.h"
#include "sateen/trace.h"

/* Where a function is checked. Its environment keeps the handle of the map. */
typedef struct {
    sateen_trace_options options;
    double lower[SATEEN_MAX_DIM], upper[SATEEN_MAX_DIM];
} domain;

static sateen_graph *graph_at(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    return sateen_trace_graph(lua_touserdata(L, 1));
}

/* Gives nil if the graph has failed. */
static int push_node(lua_State *L, const sateen_graph *graph, sateen_node node)
{
    if (sateen_graph_status(graph) != SATEEN_OK) return 0;
    lua_pushinteger(L, node);
    return 1;
}

/* constant(trace, number) */
static int constant(lua_State *L)
{
    sateen_graph *graph = graph_at(L);
    return push_node(L, graph, sateen_graph_constant(graph, lua_tonumber(L, 2)));
}

/* argument(trace, j) gives xn[j], or the time for 0. */
static int argument(lua_State *L)
{
    sateen_graph *graph = graph_at(L);
    int j = (int)lua_tointeger(L, 2);
    return push_node(L, graph,
                     j ? sateen_graph_coordinate(graph, j - 1) : sateen_graph_time(graph));
}

/* apply(trace, operation, node...) */
static int apply(lua_State *L)
{
    sateen_graph *graph = graph_at(L);
    sateen_node operands[3];
    for (int i = 0; i < 3; i++) operands[i] = (sateen_node)lua_tointeger(L, 3 + i);
    return push_node(L, graph,
                     sateen_graph_apply(graph, lua_tostring(L, 2), lua_gettop(L) - 2, operands));
}

/* inline(trace, handle, nodes) gives a list of nodes. */
static int inline_function(lua_State *L)
{
    sateen_graph *graph = graph_at(L);
    const sateen_function *function = *sateen_lua_to_handle(L, 2);
    int count = sateen_function_ndim(function);
    if ((int)lua_objlen(L, 3) != count)
        sateen_lua_raise(
            L, SATEEN_INVALID,
            lua_pushfstring(L, "a table or field takes %d number%s", count, count > 1 ? "s" : ""));
    sateen_node arguments[SATEEN_MAX_DIM], results[SATEEN_MAX_COMPONENTS];
    for (int j = 0; j < count; j++) {
        lua_rawgeti(L, 3, j + 1);
        arguments[j] = (sateen_node)lua_tointeger(L, -1);
    }
    sateen_node time = sateen_graph_constant(graph, 0);
    if (sateen_graph_call(graph, function, time, count, arguments, results) != SATEEN_OK) return 0;
    lua_newtable(L);
    for (int c = 0; c < sateen_function_components(function); c++) {
        lua_pushinteger(L, results[c]);
        lua_rawseti(L, -2, c + 1);
    }
    return 1;
}

/* decide(trace, node) gives true, false, or nil to stop. */
static int decide(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    bool outcome;
    if (!sateen_trace_decide(lua_touserdata(L, 1), (sateen_node)lua_tointeger(L, 2), &outcome))
        return 0;
    lua_pushboolean(L, outcome);
    return 1;
}

/* sample(domain, number) gives the coordinates of a point. */
static int sample(lua_State *L)
{
    const domain *where = lua_touserdata(L, 1);
    double x[SATEEN_MAX_DIM];
    sateen_lua_check(L, sateen_trace_sample(&where->options, lua_tointeger(L, 2), x));
    for (int j = 0; j < where->options.ndim; j++) lua_pushnumber(L, x[j]);
    return where->options.ndim;
}

/* The arguments of trace(). */
enum { DOMAIN_INDEX = 1, COMPONENTS_INDEX, RUN_INDEX, CALL_INDEX };

static bool run_path(sateen_trace *trace, sateen_node *results, void *context)
{
    lua_State *L = context;
    lua_pushvalue(L, RUN_INDEX);
    lua_pushlightuserdata(L, trace);
    lua_pushlightuserdata(L, results);
    bool failed = lua_pcall(L, 2, 1, 0) != 0, succeeded = !failed && lua_toboolean(L, -1);
    if (failed && sateen_graph_status(sateen_trace_graph(trace)) == SATEEN_OK)
        sateen_trace_give_up(trace, sateen_lua_error_text(L));
    lua_pop(L, 1);
    return succeeded;
}

static bool call_directly(double t, const double *x, double *out, void *context)
{
    lua_State *L = context;
    int ndim = ((const domain *)lua_touserdata(L, DOMAIN_INDEX))->options.ndim;
    lua_pushvalue(L, CALL_INDEX);
    lua_pushlightuserdata(L, out);
    lua_pushnumber(L, t);
    for (int j = 0; j < ndim; j++) lua_pushnumber(L, x[j]);
    bool succeeded = lua_pcall(L, 2 + ndim, 1, 0) == 0 && lua_toboolean(L, -1);
    lua_pop(L, 1);
    return succeeded;
}

/* trace(domain, components, run, call) gives a handle, or nil and the reason. */
static int trace_function(lua_State *L)
{
    sateen_trace_options options = ((const domain *)lua_touserdata(L, DOMAIN_INDEX))->options;
    options.components = (int)lua_tointeger(L, COMPONENTS_INDEX);
    options.run = run_path;
    options.call = call_directly;
    options.context = L;
    sateen_status status = sateen_function_from_trace(&options, sateen_lua_push_handle(L));
    if (status == SATEEN_OK) return 1;
    if (status != SATEEN_UNTRACEABLE) sateen_lua_check(L, status);
    lua_pushnil(L);
    lua_pushstring(L, sateen_last_error());
    return 2;
}

/* equal(handle, handle) */
static int equal(lua_State *L)
{
    lua_pushboolean(
        L, sateen_function_equal(*sateen_lua_to_handle(L, 1), *sateen_lua_to_handle(L, 2)));
    return 1;
}

const luaL_Reg sateen_lua_trace_natives[] = {
    {"constant", constant}, {"argument", argument},      {"apply", apply},
    {"decide", decide},     {"inline", inline_function}, {"sample", sample},
    {"equal", equal},       {"trace", trace_function},   {NULL, NULL}};

static void push_domain(lua_State *L, const sateen_lua_options *opt)
{
    domain *where = lua_newuserdata(L, sizeof *where);
    *where = (domain){.options = *SATEEN_TRACE_OPTIONS(.ndim = opt->ndim, .lower = opt->lower,
                                                       .upper = opt->upper, .map = opt->map,
                                                       .time = opt->time)};
    double x[SATEEN_MAX_DIM];
    sateen_lua_check(L, sateen_trace_sample(&where->options, 0, x));
    size_t bytes = (size_t)(opt->map ? sateen_function_ndim(opt->map) : opt->ndim) * sizeof *x;
    if (opt->lower) where->options.lower = memcpy(where->lower, opt->lower, bytes);
    if (opt->upper) where->options.upper = memcpy(where->upper, opt->upper, bytes);
    if (!opt->map) return;
    lua_newtable(L);
    sateen_function **map = sateen_lua_push_handle(L);
    sateen_lua_check(L, sateen_function_guard(opt->map, NULL, NULL, NULL, map));
    where->options.map = *map;
    lua_rawseti(L, -2, 1);
    lua_setfenv(L, -2);
}

void sateen_lua_convert(lua_State *L, const sateen_lua_options *options, bool is_frozen,
                        sateen_function **out, sateen_lua_report *report)
{
    sateen_lua_options opt;
    sateen_lua_check(L, sateen_read_options(options, &opt, sizeof opt));
    if (opt.components < 0 || opt.components > SATEEN_MAX_COMPONENTS)
        luaL_error(L, "components is %d: it may be at most %d", opt.components,
                   SATEEN_MAX_COMPONENTS);
    sateen_lua_push_script(L, "functions", "convert");
    lua_insert(L, -2);
    push_domain(L, &opt);
    lua_pushinteger(L, opt.ndim);
    lua_pushinteger(L, opt.components);
    lua_pushnumber(L, opt.time);
    lua_pushboolean(L, is_frozen);
    lua_call(L, 6, 4);
    if (report) {
        report->mode = (sateen_lua_mode)lua_tointeger(L, -3);
        snprintf(report->note, sizeof report->note, "%s", lua_tostring(L, -2));
        report->is_random = lua_toboolean(L, -1);
        for (char *end; (end = strchr(report->note, '\n'));) *end = ' ';
    }
    sateen_function **handle = sateen_lua_to_handle(L, -4);
    *out = *handle;
    *handle = NULL;
    lua_pop(L, 4);
}

typedef struct {
    const sateen_lua_options *options;
    sateen_function **out;
    sateen_lua_report *report;
} conversion;

#define ARGUMENT_KEY "sateen.argument"

static int convert_argument(lua_State *L)
{
    const conversion *job = lua_touserdata(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, ARGUMENT_KEY);
    lua_pushnil(L);
    lua_setfield(L, LUA_REGISTRYINDEX, ARGUMENT_KEY);
    sateen_lua_convert(L, job->options, false, job->out, job->report);
    return 0;
}

sateen_status sateen_lua_function(lua_State *state, int index, const sateen_lua_options *options,
                                  sateen_function **out, sateen_lua_report *report)
{
    if (!state || !out) return sateen_fail(SATEEN_INVALID, "state or out is NULL");
    *out = NULL;
    if (!lua_isfunction(state, index))
        return sateen_fail(SATEEN_INVALID, "expected a Lua function, not %s",
                           luaL_typename(state, index));
    if (!lua_checkstack(state, LUA_MINSTACK))
        return sateen_fail(SATEEN_NO_MEMORY, "the Lua stack is full");
    lua_pushvalue(state, index);
    lua_setfield(state, LUA_REGISTRYINDEX, ARGUMENT_KEY);
    return sateen_lua_protect(state, convert_argument, &(conversion){options, out, report});
}
