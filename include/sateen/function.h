/** Functions of time and position, as formula text or as users' C and CUDA code. */
#ifndef SATEEN_FUNCTION_H
#define SATEEN_FUNCTION_H

#include "sateen/grid.h"

#define SATEEN_MAX_COMPONENTS 4096
#define SATEEN_MAX_PARAMETERS 400
#define SATEEN_MAX_FORMULA_BYTES (1 << 20)
#define SATEEN_MAX_SOURCE_BYTES (1 << 24)
#define SATEEN_MAX_FORMULA_NESTING 256
#define SATEEN_MAX_OPERATIONS (1 << 18) /**< Distinct operations in one function. */

/** A function belongs to no context and never changes, so plans and threads may share it. */
typedef struct sateen_function sateen_function;

/** A named value of a function, which is given at each run. */
typedef struct {
    const char *name;
    double value;
} sateen_parameter;

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    int ndim;                    /**< Required: the formulas may use x0 to x(ndim - 1). */
    int components;              /**< The number of formulas. Default: 1. */
    const char *const *formulas; /**< Required. docs/functions.md gives the syntax. */
    int64_t parameter_count;
    const char *const *parameters; /**< Names whose values are given at each run. */
} sateen_formula_options;
#define SATEEN_FORMULA_OPTIONS(...) SATEEN_OPTIONS(sateen_formula_options, __VA_ARGS__)

/** Parses formulas. Nothing in `options` is kept. The message of a syntax error gives the column
 *  and, on two more lines, shows the place. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_function_from_formulas(const sateen_formula_options *options,
                                                       sateen_function **out);

/** Gkeyll's signature: writes all components at time `t` and position `x` to `out`. */
typedef void (*sateen_callback)(double t, const double *x, double *out, void *context);

/** Compiles the code that follows `name` for the host, and also defines `name` as its text, to be
 *  the `source` below. The text knows only the macros of math.h, and holds no directives. */
#define SATEEN_SOURCE(name, ...) \
    __VA_ARGS__                  \
    static const char name[] =   \
        "#line " SATEEN_TEXT(__LINE__) " " SATEEN_TEXT(__FILE__) "\n" #__VA_ARGS__;
#define SATEEN_TEXT(macro) SATEEN_TEXT_OF(macro)
#define SATEEN_TEXT_OF(words) #words

/** Many points at once: coordinate j of point i is x[j * stride + i], and its component c goes to
 *  out[c * stride + i]. For a device batch both are device memory, and the work must be queued on
 *  `stream`, a cudaStream_t, and must set every component. Anything but 0 means failure. */
typedef int (*sateen_batch_callback)(double t, int64_t count, int64_t stride, const double *x,
                                     double *out, void *context, void *stream);

/** Zero selects a field's default. At least one form of the code is required. A GPU plan takes the
 *  first of `source`, `device_batch`, `batch` and `callback` that is set, and a CPU plan the first
 *  of the last two. The contexts are borrowed for as long as the function or a plan of it lives. */
typedef struct {
    size_t struct_size;
    int ndim;                    /**< Required. */
    int components;              /**< Default: 1. */
    sateen_callback callback;    /**< Runs on the host. */
    sateen_batch_callback batch; /**< Runs on the host. */
    void *context;               /**< For those two. */
    int64_t thread_safe;         /**< Default: only the thread that runs a plan calls them. */

    /** Text, in the common subset of C and C++, that defines a function like `callback`. It is
     *  copied, and compiled into the GPU's kernels. */
    const char *source;
    const char *entry;       /**< Required with `source`: the function's name. */
    const char *source_name; /**< What the compiler's errors call the text. Default: "source". */
    /** Launches the caller's own kernel. SATEEN_DEVICE_BATCH() of sateen/cuda.cuh makes one. */
    sateen_batch_callback device_batch;
    void *device_context; /**< Device memory, for `source` and `device_batch`. */
    /** Instead: each GPU run copies this many bytes of `context`, which holds no pointers. */
    size_t context_bytes;

    /** Optional. Asked after each round of host calls: NULL, or the message to fail the run with.
     */
    const char *(*failure)(void *context);
    /** Optional. Gets `context` when this call fails, or else when the function and all that were
     *  made from it are gone. */
    void (*release)(void *context);
} sateen_callback_options;
#define SATEEN_CALLBACK_OPTIONS(...) SATEEN_OPTIONS(sateen_callback_options, __VA_ARGS__)

/** On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_function_from_callback(const sateen_callback_options *options,
                                                       sateen_function **out);

/** Copies a function, and has each run of a plan of the copy begin with a call of `guard`, which
 *  returns NULL, or the message to fail the run with. `release` is as for a callback. With a NULL
 *  guard it only copies. */
SATEEN_API sateen_status sateen_function_guard(const sateen_function *function,
                                               const char *(*guard)(void *context),
                                               void (*release)(void *context), void *context,
                                               sateen_function **out);

SATEEN_API void sateen_function_destroy(sateen_function *function);

SATEEN_API int sateen_function_ndim(const sateen_function *function);
SATEEN_API int sateen_function_components(const sateen_function *function);

/** Writes `values[point][component]` for `points[point][direction]`, both in host memory, on this
 *  thread. It is meant for a few points. The function may have no parameters, and nothing that only
 *  a GPU can read or run. */
SATEEN_API sateen_status sateen_function_evaluate(const sateen_function *function, double time,
                                                  int64_t count, const double *points,
                                                  double *values);

/** Whether two functions are the same graph over the same data and callbacks. */
SATEEN_API bool sateen_function_equal(const sateen_function *a, const sateen_function *b);

#endif
