/* Functions in a program's own Lua state: what is traced, what is not, and that both are right. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sateen/lua.h"
#include "support/projection.h"

static const sateen_grid grid = {2, {-1, -1}, {1, 1}, {50, 7}};
static const sateen_basis basis = {SATEEN_BASIS_SERENDIPITY, 2, 1, 0};
static const sateen_box cells = {2, {0}, {50, 7}};
enum { VALUES = 50 * 7 * 4 };

static void run_lua(lua_State *L, const char *code, int results)
{
    if (luaL_loadbuffer(L, code, strlen(code), "@user.lua") || lua_pcall(L, 0, results, 0))
        fail_msg("%s", lua_tostring(L, -1));
}

static int compiled_square(lua_State *L)
{
    lua_pushnumber(L, luaL_checknumber(L, 1) * luaL_checknumber(L, 1));
    return 1;
}

/* Leaves a function of x, y and t on the stack. `setup` is line 1, and `body` starts on line 2. */
static lua_State *open_function(const char *setup, const char *body)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "square", compiled_square);
    sateen_lua_open(L);
    lua_setglobal(L, "sateen");
    char code[2048];
    snprintf(code, sizeof code, "%s\nfunction f(t, xn) local x, y = xn[1], xn[2]; %s end return f",
             setup, body);
    run_lua(L, code, 1);
    return L;
}

static lua_State *reference_state;

static void call_reference(double t, const double *x, double *out, void *context)
{
    lua_State *L = reference_state;
    lua_pushvalue(L, 1);
    lua_pushnumber(L, t);
    lua_newtable(L);
    for (int j = 0; j < 2; j++) {
        lua_pushnumber(L, x[j]);
        lua_rawseti(L, -2, j + 1);
    }
    lua_call(L, 2, LUA_MULTRET);
    for (int c = 0; c < lua_gettop(L) - 1; c++) out[c] = lua_tonumber(L, c + 2);
    lua_settop(L, 1);
}

static sateen_function *convert(lua_State *L, sateen_lua_report *report)
{
    sateen_function *function;
    assert_ok(sateen_lua_function(L, -1, SATEEN_LUA_OPTIONS(.ndim = 2), &function, report));
    assert_int_equal(lua_gettop(L), 1);
    return function;
}

static sateen_projection *plan_of(sateen_context *ctx, sateen_function *function)
{
    sateen_projection *plan;
    assert_ok(sateen_projection_create(
        ctx, SATEEN_PROJECTION_OPTIONS(.grid = &grid, .basis = &basis, .function = function),
        &plan));
    sateen_function_destroy(function);
    return plan;
}

typedef struct {
    const char *setup, *body;
    sateen_lua_mode mode;
    const char *note;
    bool has_no_reference; /* Its values depend on the order of the calls. */
} sample;

/* The reference is the same text in a state that Sateen never converts anything in. */
static void check_samples(sateen_context *ctx, const sample *samples, size_t count)
{
    for (const sample *s = samples; s < samples + count; s++) {
        lua_State *L = open_function(s->setup, s->body);
        sateen_lua_report report;
        sateen_function *function = convert(L, &report);
        if (report.mode != s->mode || (s->note && !strstr(report.note, s->note)))
            fail_msg("%s\nhas mode %d and the note: %s", s->body, report.mode, report.note);
        int components = sateen_function_components(function);
        sateen_projection *plan = plan_of(ctx, function);
        double *got = test_run(ctx, plan, (sateen_run_options){.range = &cells, .time = 0.7},
                               4L * components);
        if (s->has_no_reference) {
            bool varies = false;
            for (int i = 4; i < VALUES; i += 4) varies |= got[i] != got[0];
            assert_true(varies);
        } else {
            reference_state = open_function(s->setup, s->body);
            double *expected =
                plain_projection(&grid, &basis, NULL, &cells, call_reference, components, 0.7);
            assert_close(s->body, got, expected, (int64_t)VALUES * components, 1e-13);
            lua_close(reference_state);
            free(expected);
        }
        free(got);
        sateen_projection_destroy(plan);
        lua_close(L);
    }
}

#define TRACED(setup_text, body_text)              \
    {                                              \
        .setup = (setup_text), .body = (body_text) \
    }

static void usual_lua_is_traced(void **state)
{
    /* clang-format off */
    static const sample samples[] = {
        TRACED("", "return 1, 2"),
        TRACED("local exp, m = math.exp, {cos = math.cos}; sin = math.sin", "return exp(x) * m.cos(y) + sin(t)"),
        TRACED("local exp = math.exp; function g(a) return exp(a) end for i = 1, 1e4 do g(0) end",
               "local s = 0; for i = 1, 200 do s = s + g(x / i) end return s"),
        TRACED("", "return math.pow(2, x) + 3 ^ y + x % 0.3 + -y % -0.7 + math.fmod(x, 0.3) + '2' * x"),
        TRACED("", "local a, b = math.modf(3 * x); return a, b, math.log(2 + x, 3), math.deg(y), math.atan2(x, y)"),
        TRACED("", "return math.max(x, y, 0.1), math.min(0, x), math.max(math.sqrt(x), 0.5), math.min(math.sqrt(x), y)"),
        TRACED("", "if math.floor(4 * x) == 1 then return 5 elseif 2 ~= math.ceil(3 * y) then return x end return y"),
        TRACED("", "if x == nil or x == 'a' or type(x) ~= 'number' then return 0 end return tonumber(x)"),
        TRACED("", "if x * x < 0.25 then return math.sqrt(0.25 - x * x) end return 0"),
        TRACED("", "return t > 0.5 and x or y"),
        TRACED("", "local r; if x < y then r = 1 elseif x >= y then r = 2 end return r"),
        TRACED("", "local r; if x < 0 then r = 1 elseif x > 0 then r = 2 end return r"),
        TRACED("", "assert(x < 5, 'far'); return x"),
        TRACED("", "math.randomseed(3); return math.random() * x + math.random(10) * y"),
        TRACED("", "local s = 1ULL; s = s * 6364136223846793005ULL + 1; return x * tonumber(s % 1000)"),
        TRACED("", "scratch = x * y; if x > 0 then other = 2 else other = y end return scratch + other"),
        TRACED("local work = {}", "work[1], work.b = x, y; return work[1] * work.b"),
        TRACED("data = {[0] = 4, 7, 1, 9}", "return data[math.floor(2 * (x + 1))]"),
        TRACED("data = {}; for i = 1, 1e5 do data[i] = i % 7 end", "return data[math.floor(4e4 * x + 50000.123)]"),
        TRACED("", "local sparse = {[0] = 0, 5}; return (sparse[math.floor(10 * t) - 6] or 1) + x"),
        TRACED("", "return ({3, 4})[math.floor(9 * x)] or y"),
        TRACED("", "local list = {1, 2, 3}; return list[math.ceil(x + 2)] * y"),
        TRACED("parts = {a = 1, b = 2}", "for _, a in pairs(parts) do y = y + a end return y"),
        TRACED("data = {1e19, 1e-3}", "return math.log(data[math.ceil(x + 1)])"),
        TRACED("V = setmetatable({}, {__mod = function(a) return 2 * a end})", "return x % V"),
        TRACED("", "local root = math.sqrt(x); if root ~= root then return y end return root"),
        TRACED("setfenv(1, setmetatable({}, {__index = _G})); a = 2", "work = x; return a * math.exp(work)"),
        TRACED("a1, a2 = 3, 4", "local s = 0; for i = 1, 2 do s = s * x + _G['a' .. i] end return s"),
        TRACED("g = sateen.table{x = {0, 1}, values = {1, 5}}", "return x > 0 and math.max(g(x), 2) or y"),
        TRACED("data = {4, 7}", "return data[math.floor(40 * x)] or -1"),
        TRACED("V = setmetatable({k = 2}, {__mul = function(a, v) return a * v.k end})", "return x * V"),
        TRACED("", "local v = {x, y, 0.2}; table.sort(v); return v[2]"),
        TRACED("", "local s = 0; for k = 1, 20 do if (x - k / 11 + 1) ^ 2 + y ^ 2 < 1e-3 or math.abs(x + 9) < 1 then s = s + k end end return s + 1"),
        TRACED("", "local r = {}; for c = 1, 120 do r[c] = c * x end return unpack(r)"),
        TRACED("g = sateen.host(function(a) while a < 9 do a = a + 0.37 end return a, -a end)", "local a, b = g(x); return a * y + b"),
        TRACED("local k = 2; g = sateen.host(function(a) work = k * a; return work end)", "other = k; return g(x) * g(3) + other"),
        TRACED("g = sateen.table{x = {-1, 0.2, 1}, values = {1, 5, 2}}", "return g(x) * g(y) + g(0)"),
    };
    /* clang-format on */
    check_samples(*state, samples, SATEEN_LENGTH(samples));
}

#define PARALLEL SATEEN_LUA_HOST_PARALLEL
#define SERIAL SATEEN_LUA_HOST_SERIAL
#define LOOP "for i = 1, 3 + x do y = y + i end "

static void the_rest_runs_on_the_host_and_says_why(void **state)
{
    /* clang-format off */
    static const sample samples[] = {
        {"", "\n" LOOP "return y", PARALLEL, "user.lua:3: 'for' limit", false},
        {"", "\nwhile x < 5 do x = x + 0.7 end return x", PARALLEL, "user.lua:3: the function loops until", false},
        {"", "local s = 0\nfor k = 1, 30 do if math.sin(k * x) > y then s = s + k end end return s", PARALLEL,
         "user.lua:3: the function has too many paths, so it runs on the host, on all threads", false},
        {"setfenv(1, setmetatable({}, {__index = _G}))", LOOP "return math.exp(y)", PARALLEL, "all threads", false},
        {"", "return #('' .. x) > 0 and y", PARALLEL, "makes text", false},
        {"", "local sparse = {[17] = 5}; return sparse[math.floor(50 * x)] or 1", PARALLEL, "indexes a table", false},
        {"", "local list = {[x] = 2}; return list[x + 0] * y", PARALLEL, "tracing cannot see", false},
        {"parts = {1, 2}", LOOP "for _, a in pairs(parts) do y = y * a + 1 end return y", PARALLEL, "all threads", false},
        {"parts = {a = 1, b = 2}", LOOP "for _, a in pairs(parts) do y = y + a end return y", SERIAL, "keys in no fixed order", false},
        {"local random = math.random; spike = sateen.host(function(p) return random() < p and 1 or 0 end)",
         "return spike(0.01)", SERIAL, "running random", true},
        {"g = sateen.host(function(t, xn) return xn[1] end)", "return g(0, xn)", PARALLEL, "gives a table to a host part", false},
        {"g = sateen.host(function(a, b) return a + (b or 0) end)", "return g(x) + g(x, y)", PARALLEL, "differing numbers", false},
        {"g = sateen.host(math.max)", "return g(x, y, x, y, x, y, t)", PARALLEL, "needs 1 to 6 numbers", false},
        {"rows = {{1}, {2}}", "return rows[math.ceil(x + 1)][1]", PARALLEL, "indexes a table", false},
        {"", "if pcall(string.format, '%d', x) then return 1 end return 2", PARALLEL, "catches an error", false},
        {"", "math.randomseed(math.floor(9 * x)); return math.random()", PARALLEL, "randomseed", false},
        {"", "scratch = x; " LOOP "return scratch * y", PARALLEL, "all threads", false},
        {"local n, big = 0, 2^53 + 2; function put(a) n = a end function get() return n end k = 7LL",
         "put(x); " LOOP "return get() + y + big % 7 + tonumber(k)", PARALLEL, "all threads", false},
        {"g = sateen.table{x = {-1, 1}, values = {1, 5}}; h = sateen.host(math.sin)", LOOP "return g(x) + h(y)", PARALLEL, "all threads", false},
        {"", LOOP "local r = {}; for c = 1, 120 do r[c] = c * y end return unpack(r)", PARALLEL, "all threads", false},
        {"", LOOP "if x > 0.97 then return square(y) end return y", PARALLEL, "all threads", false},
        {"", "\nlocal a = square(x); return a", SERIAL, "user.lua:3: the function uses 'square', which is compiled code", false},
        {"ffi = require('ffi'); ffi.cdef('double erf(double);')", "return ffi.C.erf(x)", SERIAL, "uses 'ffi.C'", false},
        {"cache = {}", "cache[x] = cache[x] or x * x; return cache[x]", SERIAL, "keeps state between calls in 'cache'", false},
        {"", "\nlocal r = math.random(); return r", SERIAL,
         "user.lua:3: the function draws from a running random generator, so it runs on the host, on one thread", true},
        {"local random = math.random", "return x > 0.9 and random() or 0", SERIAL, "running random", true},
        {"local seed = 1", "seed = seed * 16807 % 2147483647; return seed", SERIAL, "keeps state between calls in 'seed'", true},
        {"calls = 0", "calls = calls + 1; return calls > 1000 and 1 or 0", SERIAL, "keeps state between calls in 'calls'", true},
        {"on = true", "on = not on; return on and x or 0", SERIAL, "keeps state between calls in 'on'", true},
        {"", "if x > 0.9 then seen = true end if x < 0 and seen then return 9 end return x", SERIAL, "'seen'", true},
    };
    /* clang-format on */
    check_samples(*state, samples, SATEEN_LENGTH(samples));
}

/* Only the quadrature points of one column of cells have these, so no random check finds them. */
#define KEY "(math.floor(1e6 * x) - 31546)"
#define RARELY "math.sin(1e-3 * (" KEY " - 1)) == 0"

static void what_happens_at_one_point_alone_is_not_missed(void **state)
{
    /* clang-format off */
    static const sample samples[] = {
        TRACED("", "local kinds = {7, 8}; if kinds[" KEY "] == 7 then return 1 end return 2"),
        TRACED("spikes = setmetatable({5, 6}, {__index = function() return 0 end})", "return spikes[" KEY "]"),
        TRACED("spikes = setmetatable({}, {__index = {5, 6}})", "return spikes[" KEY "] or y"),
        TRACED("Spikes = {}; function Spikes:at(k) return self[k] or 0 end",
               "local s = setmetatable({5, 6}, Spikes); Spikes.__index = Spikes; assert(getmetatable(s) == Spikes); return s:at(" KEY ")"),
        TRACED("", "if " RARELY " then work = x; return work end return getmetatable(x) and 1 or 2"),
        {"", "local r = {0, 0}; r[" KEY "] = 1; return r[1]", PARALLEL, "writes to a table", false},
        {"", "return xn[" KEY "] or 0", PARALLEL, "indexes a table", false},
        {"spikes = {5, 6}", "return rawget(spikes, " KEY ") or 0", PARALLEL, "rawget", false},
        {"", "return rawequal(" KEY ", 1) and 1 or 0", PARALLEL, "rawequal", false},
        {"", "if " RARELY " and pcall(bit.tobit, x) then return 1 end return 2", PARALLEL, "catches an error", false},
        {"scale = 1; g = sateen.host(function(a) return scale * a end)",
         "if " RARELY " then scale = 5 end local r = g(y); scale = 1; return r", PARALLEL, "shares 'scale' with a host part", false},
        {"local p = {scale = 1}; g = sateen.host(function(a) return p.scale * a end)",
         "p.scale = " RARELY " and 5 or 1; return g(y)", PARALLEL, "shares 'p.scale'", false},
        {"local r; g = sateen.host(function(x) r = " RARELY " and 5 or nil; return x end)",
         "return g(x) + (r or 0)", PARALLEL, "shares 'r'", false},
        {"local n = 0; spike = sateen.host(function(period) n = n + 1; return n % period == 0 and 1 or 0 end)",
         "return spike(997)", SERIAL, "constant arguments to a host part that keeps state between calls in 'n'", true},
        {"local random = math.random; spike = sateen.host(function(p) return random() < p and 1 or 0 end, 1)",
         "return " RARELY " and spike(0.5) or 0", SERIAL, "running random", true},
        {"calls = {}", "calls[#calls + 1] = x; return #calls > 1000 and 1 or 0", SERIAL, "keeps state between calls in 'calls'", true},
        {"n = 0", "if " RARELY " then n = n + 1; return n end return 0", SERIAL, "keeps state between calls in 'n'", true},
        {"first = true", "if " RARELY " and first then first = false; return 1 end return 0", SERIAL, "'first'", true},
    };
    /* clang-format on */
    check_samples(*state, samples, SATEEN_LENGTH(samples));
}

/* Copies of a generator would give each thread the same draws. */
static void state_that_no_probe_meets_is_not_split_among_threads(void **state)
{
    static double out[VALUES];
    const char *setups[] = {
        "local n = 0; function count() n = n + 1 end function total() return n end",
        "local all = {}; function count() table.insert(all, 1) end function total() return #all "
        "end"};
    for (size_t i = 0; i < SATEEN_LENGTH(setups); i++) {
        lua_State *L = open_function(setups[i], "if " RARELY " then count() end " LOOP
                                                "work = y; return work");
        sateen_lua_report report;
        sateen_projection *plan = plan_of(*state, convert(L, &report));
        assert_int_equal(report.mode, PARALLEL);
        assert_ok(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out)));
        run_lua(L, "assert(total() == 14, total())", 0);
        sateen_projection_destroy(plan);
        lua_close(L);
    }
}

static void scratch_space_keeps_a_function_on_its_copies(void **state)
{
    static double out[VALUES];
    lua_State *L = open_function("work = {}",
                                 "for i = 1, " RARELY
                                 " and 9 or 3 + x do work[i] = y end last = work[1]; return last");
    sateen_projection *plan = plan_of(*state, convert(L, NULL));
    assert_ok(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out)));
    run_lua(L, "assert(last == nil and #work == 0)", 0);
    sateen_projection_destroy(plan);
    lua_close(L);
}

static void paths_merge_into_the_formula_that_one_would_write(void **state)
{
    static const char *const cases[][2] = {
        {"local T = 3; if x < 0 then T = 5 end return math.exp(-(x + y) / T) * y",
         "exp(-(x0 + x1)/(x0 < 0 ? 5 : 3)) * x1"},
        {"local f = math.exp(x * y); if x < 0 and y < 0 then return f end return f * 0.1",
         "exp(x0*x1) * (x0 < 0 && x1 < 0 ? 1 : 0.1)"},
        {"if x < 0 or y < 0 then return 2 end return 3", "x0 < 0 || x1 < 0 ? 2 : 3"},
        {"if x < 0 then return math.exp(3 * y) end return math.exp(5 * y)",
         "x0 < 0 ? exp(3*x1) : exp(5*x1)"},
    };
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        lua_State *L = open_function("", cases[i][0]);
        sateen_function *traced = convert(L, NULL), *written = test_parse(2, 1, &cases[i][1]);
        if (!sateen_function_equal(traced, written)) fail_msg("%s", cases[i][0]);
        sateen_function_destroy(traced);
        sateen_function_destroy(written);
        lua_close(L);
    }
}

static void errors_name_the_line_and_the_component(void **state)
{
    static const char *const cases[][2] = {
        {"return x, undefined, y", "user.lua:2: component 2 of the result is nil"},
        {"", "component 1 of the result is nil"},
        {"return x > 0", "component 1 of the result is a boolean"},
        {"return {x, y}", "returns a table"},
        {"\n\nreturn x * Te", "user.lua:4: attempt to perform arithmetic on global 'Te'"},
        {"\nerror('my own words')", "user.lua:3: my own words"},
    };
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        lua_State *L = open_function("", cases[i][0]);
        sateen_function *function;
        assert_fails(sateen_lua_function(L, 1, SATEEN_LUA_OPTIONS(.ndim = 2), &function, NULL),
                     SATEEN_INVALID, cases[i][1]);
        assert_int_equal(lua_gettop(L), 1);
        lua_close(L);
    }
}

static void an_error_at_a_few_points_fails_the_run(void **state)
{
    static double out[2 * VALUES];
    const char *bodies[] = {"if x > 0.99 then return 1 end return 1, 2",
                            LOOP "if x > 0.99 then return 1 end return 1, y"};
    for (int on_host = 0; on_host < 2; on_host++) {
        lua_State *L = open_function("", bodies[on_host]);
        sateen_lua_report report;
        sateen_projection *plan = plan_of(*state, convert(L, &report));
        sateen_status status = sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out));
        assert_int_equal(status, on_host ? SATEEN_INVALID : SATEEN_NOT_FINITE);
        assert_non_null(strstr(on_host ? sateen_last_error() : report.note,
                               "user.lua:2: component 2 of the result is nil"));
        assert_ok(sateen_projection_run(
            plan, SATEEN_RUN_OPTIONS(.out = out, .range = &(sateen_box){2, {0}, {40, 7}})));
        sateen_projection_destroy(plan);
        lua_close(L);
    }
}

static void a_captured_value_is_never_silently_stale(void **state)
{
    static double out[VALUES];
    const char *setup = "local a = 1; p = {b = 1}; function set(value) a = value end "
                        "times_a = sateen.host(function(b) return a * b end)";
    const char *bodies[] = {"return a * p.b", "return times_a(1)", LOOP "return a * p.b",
                            "return times_a(1 + 0 * x)"};
    for (size_t i = 0; i < SATEEN_LENGTH(bodies); i++) {
        bool on_host = i >= 2;
        lua_State *L = open_function(setup, bodies[i]);
        sateen_projection *plan = plan_of(*state, convert(L, NULL));
        for (int a = 1; a <= 3; a++) {
            run_lua(L, a == 1 ? "p.unused = 5" : a == 2 ? "set(2)" : "set(3)", 0);
            sateen_status status = sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out));
            if (!on_host && a > 1) {
                assert_fails(status, SATEEN_INVALID,
                             "user.lua:2: 'a' has changed since the function was traced");
                sateen_projection_destroy(plan);
                plan = plan_of(*state, convert(L, NULL));
                status = sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out));
            }
            assert_ok(status);
            assert_true(fabs(out[0] - 2 * a) < 1e-14);
        }
        sateen_projection_destroy(plan);
        lua_close(L);
    }
}

static void a_new_metatable_is_a_change_too(void **state)
{
    static double out[VALUES];
    lua_State *L = open_function("p = setmetatable({}, {__index = {a = 1}})", "return p.a");
    sateen_projection *plan = plan_of(*state, convert(L, NULL));
    run_lua(L, "setmetatable(p, {__index = {a = 2}})", 0);
    assert_fails(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out)), SATEEN_INVALID,
                 "'p' has changed");
    sateen_projection_destroy(plan);
    lua_close(L);
}

static void the_state_is_left_as_it_was(void **state)
{
    lua_State *L = open_function(
        "local exp = math.exp; list = {1, 2}; kept = {math.sin, type, print}; scratch = 4; "
        "function alias() return exp end",
        "scratch, fresh = x, y; list[1] = x; if x > 2 then print(x) end return exp(x) + "
        "math.sin(y) + #type(x)");
    sateen_function_destroy(convert(L, NULL));
    run_lua(L,
            "assert(alias() == math.exp and math.sin == kept[1] and type == kept[2] and print == "
            "kept[3]) "
            "assert(scratch == 4 and fresh == nil and list[1] == 1 and not getmetatable(list)) "
            "assert(not getmetatable(math) and not pcall(math.exp, {}))",
            0);
    lua_close(L);
}

static int three_threads(void **state)
{
    *state = test_context_create(3);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_lua_is_traced),
        cmocka_unit_test(the_rest_runs_on_the_host_and_says_why),
        cmocka_unit_test(what_happens_at_one_point_alone_is_not_missed),
        cmocka_unit_test(state_that_no_probe_meets_is_not_split_among_threads),
        cmocka_unit_test(scratch_space_keeps_a_function_on_its_copies),
        cmocka_unit_test(paths_merge_into_the_formula_that_one_would_write),
        cmocka_unit_test(errors_name_the_line_and_the_component),
        cmocka_unit_test(an_error_at_a_few_points_fails_the_run),
        cmocka_unit_test(a_captured_value_is_never_silently_stale),
        cmocka_unit_test(a_new_metatable_is_a_change_too),
        cmocka_unit_test(the_state_is_left_as_it_was),
    };
    return cmocka_run_group_tests(tests, three_threads, test_context_teardown);
}
