/* An operator runs as a program: a flat list of steps between numbered arrays. Building one never
 * returns a failure: the first is kept, makes later calls do nothing, and is given at the end. */
#ifndef SATEEN_LINALG_OPERATOR_PROGRAM_H
#define SATEEN_LINALG_OPERATOR_PROGRAM_H

#include <complex.h>

#include "linalg/operator/kernels/scaling.h"
#include "linalg/operator/kernels/sweep.h"
#include "linalg/space.h"
#include "runtime/arena.h"

typedef struct sateen_program sateen_program;
typedef struct sateen_step sateen_step;

typedef enum {
    SATEEN_ARRAY_TEMPORARY, /* In the program's workspace. */
    SATEEN_ARRAY_CALLERS,   /* A vector that is bound before each run. */
    SATEEN_ARRAY_FIXED,     /* Borrowed, and without ghosts. */
} sateen_array_home;

typedef struct {
    sateen_array_home home;
    sateen_space *space; /* NULL for an array between two factors, and for whole lines. */
    int begin[SATEEN_AXES], extent[SATEEN_AXES]; /* Counted from the first owned point. */
    double *data;                                /* At that point. */
    int64_t stride[SATEEN_AXES], part_stride;
    bool needs_vector; /* A temporary that a step takes as a vector, with ghosts. */
    sateen_vector *vector;

    /* What is known while steps are added. An array that was not written stands for zero. */
    bool written, ghosts_current;
    unsigned zero_faces;
    int staged; /* A copy that is a vector and has `staged_faces` masked, or -1. */
    unsigned staged_faces;

    int first_level, last_level, written_level, read_level;
    const sateen_step *writer;
    int64_t offset; /* In the workspace. */
} sateen_array;

/* An array with some faces masked: bit 2 axis is the lower face, and the next the upper one. */
typedef struct {
    int array;
    unsigned faces;
} sateen_masked;

typedef enum {
    SATEEN_STEP_PASS,
    SATEEN_STEP_SCALING,
    SATEEN_STEP_SWEEP,
    SATEEN_STEP_CALL
} sateen_step_kind;

typedef struct {
    sateen_status (*run)(sateen_program *program, const sateen_step *step);
    void *owner;
    unsigned flags;
    sateen_scalar alpha, beta;
    bool recordable;                          /* In a CUDA graph. */
    bool fences;                              /* It uses arrays that it does not list. */
    int64_t (*generation)(const void *owner); /* As for a leaf. May be NULL. */
} sateen_call;

struct sateen_step {
    sateen_step_kind kind;
    int x_count, y_count;
    int *x, *y; /* The arrays that it reads and writes. */
    int x_part, y_part;
    int axes[SATEEN_AXES]; /* The arrays' axis for each of a pass or a sweep. */
    int level, rank;       /* Steps run in the order of these. */
    bool continues;        /* It shares a GPU's threads with the step before it. */
    /* If not 0, the CPU runs so many steps from this one on for one slab of `slab_axis` after
     * another, so that what they hand on stays in its cache. */
    int chain_length, slab_axis;
    union {
        sateen_pass pass; /* A scaling's too. */
        sateen_scaling scaling;
        sateen_sweep sweep;
        sateen_call call;
    };
    sateen_cuda_module *module; /* Of a step that has a kernel of its own. */
    sateen_cuda_kernel kernel;
    int tile[SATEEN_AXES]; /* The rows of each thread of a pass's kernel. */
};

enum { SATEEN_MOST_SMALL_POINTS = 1 << 16 };

/* Over all ranks. */
static inline int64_t sateen_space_points(const sateen_space *space)
{
    return space->axes[0].points * space->axes[1].points * space->axes[2].points;
}

struct sateen_program {
    sateen_context *ctx;
    sateen_comm *comm;
    int parts;
    sateen_status status;
    bool is_small; /* Launches cost more than bytes, so independent passes share one. */
    sateen_array *arrays;
    sateen_step *steps;
    int array_count, step_count;
    sateen_arena arena;
    double *workspace;
    double *tiles;        /* For the CPU's sweeps. */
    int64_t tile_doubles; /* Of each thread. */
    sateen_cuda_module *module;
    sateen_cuda_kernel passes;
};

/* For arrays like those of `space`, of which none has more than `points` over all ranks. */
sateen_status sateen_program_create(const sateen_space *space, int64_t points,
                                    sateen_program **out);
/* Accepts NULL. */
void sateen_program_destroy(sateen_program *program);

/* Keeps the first failure, and says whether there was none. */
bool sateen_program_check(sateen_program *program, sateen_status status);

/* These give the new array's number. Adding one moves the others in memory. */
int sateen_program_add_array(sateen_program *program, sateen_array_home home, sateen_space *space);
int sateen_program_add_box(sateen_program *program, sateen_array_home home,
                           const int begin[SATEEN_AXES], const int extent[SATEEN_AXES]);
/* Makes an array the entries of a view. */
void sateen_array_take_view(sateen_array *array, const sateen_view *owned);
/* Lays an array out row-major at `memory`, with the imaginary parts `part_stride` further. */
void sateen_array_take_memory(sateen_array *array, double *memory, int64_t part_stride);

/* Appends a step and marks its outputs as written. Gives NULL after a failure. */
sateen_step *sateen_program_add_step(sateen_program *program, sateen_step_kind kind, int x_count,
                                     const int *x, int y_count, const int *y);
void sateen_program_add_call(sateen_program *program, sateen_call call, int x_count, const int *x,
                             int y_count, const int *y);

/* Orders the steps, allocates and compiles. Steps stay on their side of each of the rising
 * positions `cuts`. Collective. */
sateen_status sateen_program_finish(sateen_program *program, int cut_count, const int *cuts);

/* Makes consecutive arrays the caller's vectors. */
void sateen_program_bind(sateen_program *program, int first_array, int count,
                         sateen_vector *const *vectors);
/* Queues the steps begin <= k < end. */
sateen_status sateen_program_run(sateen_program *program, int begin, int end);

/* Which axis of its pass or sweep is this axis of the arrays. */
static inline int sateen_step_place_of(const sateen_step *step, int axis)
{
    return step->axes[0] == axis ? 0 : step->axes[1] == axis ? 1 : 2;
}

/* The kernel's arguments for the arrays as they are bound now. */
void sateen_step_locate_pass(const sateen_program *program, sateen_step *step);
void sateen_step_locate_scaling(const sateen_program *program, sateen_step *step);
sateen_sweep sateen_step_locate_sweep(const sateen_program *program, const sateen_step *step);

#endif
