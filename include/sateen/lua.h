/** The optional library sateen_lua: functions from LuaJIT, and input files. See docs/lua.md. */
#ifndef SATEEN_LUA_H
#define SATEEN_LUA_H

#include "sateen/projection.h"

struct lua_State;

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    int ndim;       /**< Required: the length of `xn`. */
    int components; /**< Default: as many as the function returns. */
    /** Where the function may be called to check its trace. Default: [-1, 1] in each direction. */
    const double *lower, *upper;
    const sateen_function *map; /**< Optional: the bounds are its domain, and `xn` its values. */
    double time;                /**< A time at which the function may be called. */
} sateen_lua_options;
#define SATEEN_LUA_OPTIONS(...) SATEEN_OPTIONS(sateen_lua_options, __VA_ARGS__)

typedef enum {
    SATEEN_LUA_TRACED = 0,
    SATEEN_LUA_HOST_PARALLEL, /**< Each thread calls a copy, in a Lua state of its own. */
    SATEEN_LUA_HOST_SERIAL,   /**< The thread that runs a plan calls it, in the caller's state. */
} sateen_lua_mode;

typedef struct {
    sateen_lua_mode mode;
    /** It draws from the state's running generator. That starts alike in every process, so seed it
     *  differently on each rank. */
    bool is_random;
    /** One line. On the host: why, with the file and line. If traced: empty, or the error that the
     *  function would raise on a path where the trace gives NaN. */
    char note[512];
} sateen_lua_report;

/** Makes a function from the Lua function `function(t, xn)` at `index` of the stack, which is left
 *  as it was. The state needs its standard libraries. `report` may be NULL.
 *
 *  The state must outlive the function and its plans, and be idle while they run or are destroyed.
 *  If a value that a trace captured changes, its plans fail and say so. */
SATEEN_API sateen_status sateen_lua_function(struct lua_State *state, int index,
                                             const sateen_lua_options *options,
                                             sateen_function **out, sateen_lua_report *report);

/** Pushes the module `sateen`, with host(), table() and field(). It is a lua_CFunction. */
SATEEN_API int sateen_lua_open(struct lua_State *state);

/* ---- Input files ---- */

#define SATEEN_MAX_INPUT_BYTES (1 << 26)

/** An input file that has been run. It must outlive its functions and their plans. */
typedef struct sateen_input sateen_input;

/** Runs the file, with the caller's rights, and checks the keys of the table that it returns. Each
 *  setting replaces the value of a variable of the file. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_input_open(const char *path, int setting_count,
                                           const sateen_parameter *settings, sateen_input **out);
SATEEN_API void sateen_input_close(sateen_input *input);

/** One of the fields that a file describes. */
typedef struct {
    const char *name;    /**< Empty unless the file has `fields`. */
    const char *species; /**< NULL for a plain function. */
    sateen_grid grid;
    /** As written. It has been checked unless there is a species. Zeroed for splines. */
    sateen_basis basis;
    /** These three are as in sateen_projection_options. */
    sateen_quadrature quadrature;
    int points[SATEEN_MAX_DIM];
    bool nodal;
    bool is_series; /**< The file gives `times`, not one `time`. */
    int64_t time_count;
    const double *times;
} sateen_input_field;

/** The fields, in the order of their names, or NULL past the last. It lives as long as `input`. */
SATEEN_API const sateen_input_field *sateen_input_describe(const sateen_input *input, int field);

/* These read any key of a field. Dots reach into tables, as in "mapc2p_vel.mapping" or "a.1.b". */

/** Reads a number, a boolean as 0 or 1, or a list of numbers. `*count` is 0 if the key is absent.
 */
SATEEN_API sateen_status sateen_input_numbers(sateen_input *input, int field, const char *key,
                                              int most, double *values, int *count);
/** `*out` is NULL if the key is absent or not text. It lives as long as `input`. */
SATEEN_API sateen_status sateen_input_text(sateen_input *input, int field, const char *key,
                                           const char **out);
/** As sateen_lua_function(). A number, or a list of them, is a constant function. `*out` is NULL if
 *  the key is absent. */
SATEEN_API sateen_status sateen_input_function(sateen_input *input, int field, const char *key,
                                               const sateen_lua_options *options,
                                               sateen_function **out, sateen_lua_report *report);

#endif
