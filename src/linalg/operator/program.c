/* Collecting a program's arrays and steps, ordering them and giving them memory. */
#include "linalg/operator/program.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "linalg/operator/cpu.h"
#include "linalg/operator/launch.h"
#include "runtime/integer.h"

enum { ALIGNMENT = 32 };

sateen_status sateen_program_create(const sateen_space *space, int64_t points, sateen_program **out)
{
    sateen_program *program = *out = calloc(1, sizeof *program);
    if (!program) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate an operator's program");
    program->ctx = space->ctx;
    program->comm = space->options.comm;
    program->parts = space->shape.parts;
    bool alone = !program->comm || sateen_comm_describe(program->comm)->size == 1;
    program->is_small = space->ctx->cuda && alone && points <= SATEEN_MOST_SMALL_POINTS;
    return SATEEN_OK;
}

void sateen_program_destroy(sateen_program *program)
{
    if (!program) return;
    for (int k = 0; k < program->array_count; k++)
        if (program->arrays[k].home == SATEEN_ARRAY_TEMPORARY)
            sateen_vector_destroy(program->arrays[k].vector);
    if (program->ctx->cuda) sateen_launch_release(program);
    sateen_free(program->ctx, program->workspace);
    free(program->tiles);
    sateen_arena_free(&program->arena);
    free(program->arrays);
    free(program->steps);
    free(program);
}

bool sateen_program_check(sateen_program *program, sateen_status status)
{
    if (program->status == SATEEN_OK) program->status = status;
    return program->status == SATEEN_OK;
}

/* Makes room for one more in a list whose capacity is its count, rounded up to a power of two. */
static bool grow(sateen_program *program, void *list, int count, size_t size)
{
    if (program->status != SATEEN_OK) return false;
    if (count & (count - 1)) return true;
    void *grown = realloc(*(void **)list, size * (count ? 2 * (size_t)count : 1));
    if (!grown)
        return sateen_program_check(
            program, sateen_fail(SATEEN_NO_MEMORY, "cannot allocate an operator's steps"));
    *(void **)list = grown;
    return true;
}

int sateen_program_add_box(sateen_program *program, sateen_array_home home,
                           const int begin[SATEEN_AXES], const int extent[SATEEN_AXES])
{
    if (!grow(program, &program->arrays, program->array_count, sizeof(sateen_array))) return 0;
    sateen_array *array = &program->arrays[program->array_count];
    *array = (sateen_array){.home = home, .staged = -1, .first_level = INT_MAX};
    memcpy(array->begin, begin, sizeof array->begin);
    memcpy(array->extent, extent, sizeof array->extent);
    return program->array_count++;
}

int sateen_program_add_array(sateen_program *program, sateen_array_home home, sateen_space *space)
{
    int begin[SATEEN_AXES] = {0}, extent[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        extent[axis] = (int)(space->axes[axis].end - space->axes[axis].begin);
    int array = sateen_program_add_box(program, home, begin, extent);
    if (program->status == SATEEN_OK) program->arrays[array].space = space;
    return array;
}

void sateen_array_take_view(sateen_array *array, const sateen_view *owned)
{
    array->data = owned->data;
    memcpy(array->stride, owned->stride, sizeof array->stride);
    array->part_stride = 1;
}

void sateen_array_take_memory(sateen_array *array, double *memory, int64_t part_stride)
{
    int64_t stride = 1;
    for (int axis = SATEEN_AXES - 1; axis >= 0; axis--) {
        array->stride[axis] = stride;
        memory -= array->begin[axis] * stride;
        stride *= array->extent[axis];
    }
    array->data = memory;
    array->part_stride = part_stride;
}

sateen_step *sateen_program_add_step(sateen_program *program, sateen_step_kind kind, int x_count,
                                     const int *x, int y_count, const int *y)
{
    int *lists = NULL;
    if (!grow(program, &program->steps, program->step_count, sizeof(sateen_step)) ||
        !sateen_program_check(program,
                              sateen_arena_array(&program->arena, x_count + y_count + 1, &lists)))
        return NULL;
    sateen_step *step = &program->steps[program->step_count];
    memset(step, 0, sizeof *step);
    step->kind = kind;
    step->rank = program->step_count++;
    step->x = lists;
    step->y = lists + x_count;
    for (; step->x_count < x_count; step->x_count++) step->x[step->x_count] = x[step->x_count];
    for (; step->y_count < y_count; step->y_count++) {
        step->y[step->y_count] = y[step->y_count];
        program->arrays[y[step->y_count]].written = true;
    }
    return step;
}

void sateen_program_add_call(sateen_program *program, sateen_call call, int x_count, const int *x,
                             int y_count, const int *y)
{
    sateen_step *step = sateen_program_add_step(program, SATEEN_STEP_CALL, x_count, x, y_count, y);
    if (step) step->call = call;
}

/* Passes into one array need no barrier between them if each entry stays with one thread. */
static bool shares_threads(const sateen_step *step, const sateen_step *earlier)
{
    return earlier && step->kind == SATEEN_STEP_PASS && earlier->kind == SATEEN_STEP_PASS &&
           step->pass.lane_bits == earlier->pass.lane_bits;
}

/* The first level, from `least` on, at which all that the step needs is done. */
static int earliest_level(const sateen_program *program, const sateen_step *step, int least)
{
    int64_t level = least;
    for (int k = 0; k < step->x_count; k++)
        level = sateen_max(level, program->arrays[step->x[k]].written_level + 1);
    for (int k = 0; k < step->y_count; k++) {
        const sateen_array *y = &program->arrays[step->y[k]];
        level = sateen_max(level, y->read_level + 1);
        level = sateen_max(level, y->written_level + !shares_threads(step, y->writer));
    }
    return (int)level;
}

static void note_use(sateen_array *array, int level)
{
    array->first_level = (int)sateen_min(array->first_level, level);
    array->last_level = (int)sateen_max(array->last_level, level);
}

static void assign_levels(sateen_program *program, int cut_count, const int *cuts)
{
    int least = 1, latest = 0, cut = 0;
    for (int k = 0; k < program->step_count; k++) {
        sateen_step *step = &program->steps[k];
        bool fences = !program->is_small || (step->kind == SATEEN_STEP_CALL && step->call.fences);
        for (; cut < cut_count && cuts[cut] <= k; cut++) least = latest + 1;
        step->level = fences ? latest + 1 : earliest_level(program, step, least);
        latest = (int)sateen_max(latest, step->level);
        if (fences) least = latest + 1;
        for (int i = 0; i < step->x_count; i++) {
            sateen_array *x = &program->arrays[step->x[i]];
            x->read_level = (int)sateen_max(x->read_level, step->level);
            note_use(x, step->level);
        }
        for (int i = 0; i < step->y_count; i++) {
            sateen_array *y = &program->arrays[step->y[i]];
            y->written_level = step->level;
            y->writer = step;
            note_use(y, step->level);
        }
    }
}

/* Within a level, passes come first, and those into one part of one array follow each other. */
static int compare_steps(const void *first, const void *second)
{
    const sateen_step *a = first, *b = second;
    if (a->level != b->level) return a->level - b->level;
    if (a->kind != b->kind) return (int)a->kind - (int)b->kind;
    if (a->kind == SATEEN_STEP_PASS && a->y[0] != b->y[0]) return a->y[0] - b->y[0];
    return a->y_part != b->y_part ? a->y_part - b->y_part : a->rank - b->rank;
}

/* The arrays of a chain are all in use at once. */
static void prolong_chain(sateen_program *program, const sateen_step *first)
{
    const sateen_step *last = first + first->chain_length - 1;
    for (const sateen_step *step = first; step <= last; step++) {
        note_use(&program->arrays[step->x[0]], last->level);
        note_use(&program->arrays[step->y[0]], first->level);
        note_use(&program->arrays[step->y[0]], last->level);
    }
}

static void order_steps(sateen_program *program, int cut_count, const int *cuts)
{
    assign_levels(program, cut_count, cuts);
    qsort(program->steps, program->step_count, sizeof(sateen_step), compare_steps);
    for (int k = 0; k < program->step_count; k++)
        if (program->steps[k].chain_length) prolong_chain(program, &program->steps[k]);
    for (int k = 1; k < program->step_count; k++) {
        sateen_step *step = &program->steps[k], *before = step - 1;
        step->continues = step->level == before->level && shares_threads(step, before) &&
                          step->y[0] == before->y[0] && step->y_part == before->y_part;
    }
}

static bool needs_workspace(const sateen_array *array)
{
    return array->home == SATEEN_ARRAY_TEMPORARY && array->first_level != INT_MAX;
}

static int64_t doubles_in_a_part(const sateen_array *array)
{
    return sateen_round_up(array->needs_vector
                               ? sateen_view_entries(&array->space->shape)
                               : (int64_t)array->extent[0] * array->extent[1] * array->extent[2],
                           ALIGNMENT);
}

/* Gives each temporary the lowest offset that is free while it lives. Returns the total. */
static int64_t place_temporaries(sateen_program *program)
{
    int64_t total = 0;
    for (int k = 0; k < program->array_count; k++) {
        sateen_array *array = &program->arrays[k];
        if (!needs_workspace(array)) continue;
        int64_t size = program->parts * doubles_in_a_part(array);
        for (int other = 0; other < k; other++) {
            const sateen_array *placed = &program->arrays[other];
            if (!needs_workspace(placed) || placed->last_level < array->first_level ||
                placed->first_level > array->last_level)
                continue;
            int64_t end = placed->offset + program->parts * doubles_in_a_part(placed);
            if (end <= array->offset || placed->offset >= array->offset + size) continue;
            array->offset = end;
            other = -1;
        }
        total = sateen_max(total, array->offset + size);
    }
    return total;
}

static sateen_status allocate_temporaries(sateen_program *program)
{
    size_t bytes = (size_t)place_temporaries(program) * sizeof(double);
    if (bytes == 0) return SATEEN_OK;
    SATEEN_TRY(sateen_alloc(program->ctx, bytes, (void **)&program->workspace));
    SATEEN_TRY(sateen_zero(program->ctx, program->workspace, bytes));
    for (int k = 0; k < program->array_count; k++) {
        sateen_array *array = &program->arrays[k];
        if (!needs_workspace(array)) continue;
        double *memory = program->workspace + array->offset;
        if (array->needs_vector) {
            SATEEN_TRY(sateen_vector_wrap(array->space, memory, NULL, &array->vector));
            sateen_array_take_view(array, &array->vector->owned);
        } else {
            sateen_array_take_memory(array, memory, doubles_in_a_part(array));
        }
    }
    return SATEEN_OK;
}

static sateen_status allocate_tiles(sateen_program *program)
{
    int64_t elements = 0;
    for (int k = 0; k < program->step_count; k++) {
        const sateen_sweep *sweep = &program->steps[k].sweep;
        if (program->steps[k].kind == SATEEN_STEP_SWEEP)
            elements = sateen_max(elements, sweep->lu.elements);
    }
    if (elements == 0) return SATEEN_OK;
    program->tile_doubles = elements * SATEEN_SWEEP_MOST_LINES;
    return sateen_host_alloc(program->tile_doubles * program->ctx->threads * sizeof(double),
                             (void **)&program->tiles);
}

static sateen_status finish(sateen_program *program, int cut_count, const int *cuts)
{
    SATEEN_TRY(program->status);
    order_steps(program, cut_count, cuts);
    SATEEN_TRY(allocate_temporaries(program));
    return program->ctx->cuda ? sateen_launch_prepare(program) : allocate_tiles(program);
}

sateen_status sateen_program_finish(sateen_program *program, int cut_count, const int *cuts)
{
    return sateen_comm_agree(program->comm, finish(program, cut_count, cuts));
}
