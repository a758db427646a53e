/* Input files, which scripts/input.lua runs and checks. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lua/bridge.h"
#include "sateen/graph.h"

struct sateen_input {
    lua_State *L;
    int count;
    sateen_input_field *fields; /* These, and all that they point to, belong to the state. */
};

/* The arguments and results of any of the calls below. */
typedef struct {
    sateen_input *input;
    int field;
    const char *key;
    int count;
    const sateen_parameter *settings;
    double *numbers;
    const char *text;
    const sateen_lua_options *options;
    sateen_function *function;
    sateen_lua_report *report;
} query;

static void ask(lua_State *L, const char *question, int field, const char *key)
{
    sateen_lua_push_script(L, "input", question);
    lua_pushinteger(L, field);
    lua_pushstring(L, key);
    lua_call(L, 2, 1);
}

/* As sateen_lua_check(), with the key's place in front. */
static void check_at(lua_State *L, int field, const char *key, sateen_status status)
{
    if (status == SATEEN_OK) return;
    ask(L, "place", field, key);
    lua_pushstring(L, sateen_last_error());
    lua_concat(L, 2);
    sateen_lua_raise(L, status, lua_tostring(L, -1));
}

/* Pops a value, and keeps it until the state is closed. */
static void pin(lua_State *L)
{
    luaL_ref(L, LUA_REGISTRYINDEX);
}

static void *allocate(lua_State *L, size_t bytes)
{
    void *memory = memset(lua_newuserdata(L, bytes), 0, bytes);
    pin(L);
    return memory;
}

static const char *pop_text(lua_State *L)
{
    if (lua_type(L, -1) != LUA_TSTRING) {
        lua_pop(L, 1);
        return NULL;
    }
    const char *text = lua_tostring(L, -1);
    pin(L);
    return text;
}

static const char *read_text(lua_State *L, int field, const char *key)
{
    ask(L, "get", field, key);
    return pop_text(L);
}

/* Returns their count. With NULL `numbers` it only counts. */
static int read_numbers(lua_State *L, int field, const char *key, int most, double *numbers)
{
    ask(L, "get", field, key);
    bool is_list = lua_istable(L, -1);
    int count = is_list ? (int)lua_objlen(L, -1) : !lua_isnil(L, -1);
    if (numbers && count > most)
        check_at(
            L, field, key,
            sateen_fail(SATEEN_INVALID, "%s has %d numbers, but may have %d", key, count, most));
    for (int i = 0; i < count && numbers; i++) {
        if (is_list) lua_rawgeti(L, -1, i + 1);
        if (lua_type(L, -1) != LUA_TNUMBER && !lua_isboolean(L, -1))
            check_at(L, field, key, sateen_fail(SATEEN_INVALID, "%s must hold numbers", key));
        numbers[i] = lua_isboolean(L, -1) ? lua_toboolean(L, -1) : lua_tonumber(L, -1);
        if (is_list) lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return count;
}

static int to_int(double count)
{
    return (int)fmin(count, INT_MAX);
}

static int read_int(lua_State *L, int field, const char *key, int otherwise)
{
    double value;
    return read_numbers(L, field, key, 1, &value) ? to_int(value) : otherwise;
}

static void read_grid(lua_State *L, int field, sateen_grid *grid)
{
    double cells[SATEEN_MAX_DIM];
    grid->ndim = read_numbers(L, field, "cells", SATEEN_MAX_DIM, cells);
    read_numbers(L, field, "lower", SATEEN_MAX_DIM, grid->lower);
    read_numbers(L, field, "upper", SATEEN_MAX_DIM, grid->upper);
    bool rises = true;
    for (int j = 0; j < grid->ndim; j++) {
        grid->cells[j] = (int64_t)cells[j];
        rises &= grid->lower[j] < grid->upper[j];
    }
    check_at(L, field, rises ? "cells" : "upper", sateen_grid_check(grid));
}

static void read_field(lua_State *L, int field, sateen_input_field *out)
{
    ask(L, "name", field, "");
    out->name = pop_text(L);
    out->species = read_text(L, field, "species");
    read_grid(L, field, &out->grid);

    out->basis = (sateen_basis){.ndim = out->grid.ndim,
                                .order = read_int(L, field, "polyOrder", 1),
                                .cdim = read_int(L, field, "cdim", 0)};
    const char *type = read_text(L, field, "basis"), *rule = read_text(L, field, "quadrature");
    if (type && strcmp(type, "spline") == 0)
        out->basis = (sateen_basis){0};
    else if (type)
        check_at(L, field, "basis", sateen_basis_type_from_name(type, &out->basis.type));
    if (!out->species && out->basis.ndim > 0)
        check_at(L, field, type ? "basis" : "polyOrder", sateen_basis_check(&out->basis));
    if (rule && strcmp(rule, "lobatto") == 0) out->quadrature = SATEEN_QUADRATURE_LOBATTO;
    out->nodal = read_int(L, field, "nodal", 0);
    double points[SATEEN_MAX_DIM];
    int count = read_numbers(L, field, "numQuad", SATEEN_MAX_DIM, points);
    for (int j = 0; j < out->grid.ndim && count > 0; j++)
        out->points[j] = to_int(points[count > 1 ? j : 0]);

    count = read_numbers(L, field, "times", 0, NULL);
    out->is_series = count > 0;
    out->time_count = out->is_series ? count : 1;
    double *times = allocate(L, (size_t)out->time_count * sizeof *times);
    read_numbers(L, field, out->is_series ? "times" : "time", (int)out->time_count, times);
    out->times = times;
}

static int open_input(lua_State *L)
{
    const query *job = lua_touserdata(L, 1);
    sateen_lua_push_script(L, "input", "open");
    lua_pushstring(L, job->text);
    lua_newtable(L);
    for (int i = 0; i < job->count; i++) {
        lua_pushnumber(L, job->settings[i].value);
        lua_setfield(L, -2, job->settings[i].name);
    }
    lua_pushinteger(L, SATEEN_MAX_INPUT_BYTES);
    lua_call(L, 3, 1);
    sateen_input *input = job->input;
    input->count = (int)lua_tointeger(L, -1);
    input->fields = allocate(L, (size_t)input->count * sizeof *input->fields);
    for (int field = 0; field < input->count; field++) read_field(L, field, &input->fields[field]);
    return 0;
}

sateen_status sateen_input_open(const char *path, int setting_count,
                                const sateen_parameter *settings, sateen_input **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!path) return sateen_fail(SATEEN_INVALID, "path is NULL");
    for (int i = 0; i < setting_count; i++)
        if (!settings || !settings[i].name)
            return sateen_fail(SATEEN_INVALID, "setting %d has no name", i);
    sateen_input *input = calloc(1, sizeof *input);
    if (input) input->L = sateen_lua_new_state();
    query job = {input, .count = setting_count, .settings = settings, .text = path};
    sateen_status status = input && input->L
                               ? sateen_lua_protect(input->L, open_input, &job)
                               : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a Lua state");
    if (status == SATEEN_OK)
        *out = input;
    else
        sateen_input_close(input);
    return status;
}

void sateen_input_close(sateen_input *input)
{
    if (input && input->L) lua_close(input->L);
    free(input);
}

const sateen_input_field *sateen_input_describe(const sateen_input *input, int field)
{
    return input && field >= 0 && field < input->count ? &input->fields[field] : NULL;
}

static sateen_status answer(lua_CFunction body, query *job, const void *out)
{
    if (!job->key || !out) return sateen_fail(SATEEN_INVALID, "the key or an output is NULL");
    if (!sateen_input_describe(job->input, job->field))
        return sateen_fail(SATEEN_INVALID, "the input has no field %d", job->field);
    return sateen_lua_protect(job->input->L, body, job);
}

static int answer_numbers(lua_State *L)
{
    query *job = lua_touserdata(L, 1);
    job->count = read_numbers(L, job->field, job->key, job->count, job->numbers);
    return 0;
}

sateen_status sateen_input_numbers(sateen_input *input, int field, const char *key, int most,
                                   double *values, int *count)
{
    query job = {input, field, key, .count = most, .numbers = values};
    SATEEN_TRY(answer(answer_numbers, &job, values ? count : NULL));
    *count = job.count;
    return SATEEN_OK;
}

static int answer_text(lua_State *L)
{
    query *job = lua_touserdata(L, 1);
    job->text = read_text(L, job->field, job->key);
    return 0;
}

sateen_status sateen_input_text(sateen_input *input, int field, const char *key, const char **out)
{
    query job = {input, field, .key = key};
    sateen_status status = answer(answer_text, &job, out);
    if (out) *out = job.text;
    return status;
}

static sateen_status make_constant(const query *job, const double *values, int count,
                                   sateen_function **out)
{
    sateen_lua_options opt;
    SATEEN_TRY(sateen_read_options(job->options, &opt, sizeof opt));
    if (opt.components && opt.components != count)
        return sateen_fail(SATEEN_INVALID, "%s has %d numbers, but needs %d", job->key, count,
                           opt.components);
    sateen_graph *graph;
    SATEEN_TRY(sateen_graph_create(&graph));
    sateen_node nodes[SATEEN_MAX_COMPONENTS];
    for (int c = 0; c < count; c++) nodes[c] = sateen_graph_constant(graph, values[c]);
    sateen_status status = sateen_function_from_graph(graph, opt.ndim, count, nodes, out);
    sateen_graph_destroy(graph);
    return status;
}

static int answer_function(lua_State *L)
{
    query *job = lua_touserdata(L, 1);
    ask(L, "get", job->field, job->key);
    if (lua_isfunction(L, -1)) {
        sateen_lua_convert(L, job->options, true, &job->function, job->report);
    } else if (!lua_isnil(L, -1)) {
        double values[SATEEN_MAX_COMPONENTS];
        int count = read_numbers(L, job->field, job->key, SATEEN_MAX_COMPONENTS, values);
        check_at(L, job->field, job->key, make_constant(job, values, count, &job->function));
    }
    return 0;
}

sateen_status sateen_input_function(sateen_input *input, int field, const char *key,
                                    const sateen_lua_options *options, sateen_function **out,
                                    sateen_lua_report *report)
{
    if (report) *report = (sateen_lua_report){.mode = SATEEN_LUA_TRACED};
    query job = {input, field, key, .options = options, .report = report};
    sateen_status status = answer(answer_function, &job, out);
    if (out) *out = job.function;
    return status;
}
