/* Running a program on the arrays that are bound to it. */
#include "grid/share.h"
#include "linalg/operator/cpu.h"
#include "linalg/operator/launch.h"

void sateen_program_bind(sateen_program *program, int first_array, int count,
                         sateen_vector *const *vectors)
{
    for (int k = 0; k < count; k++) {
        sateen_array *array = &program->arrays[first_array + k];
        array->vector = vectors[k];
        sateen_array_take_view(array, &vectors[k]->owned);
    }
}

void sateen_step_locate_pass(const sateen_program *program, sateen_step *step)
{
    const sateen_array *y = &program->arrays[step->y[0]];
    const sateen_array *x = step->x_count ? &program->arrays[step->x[0]] : y;
    step->pass.x = x->data + step->x_part * x->part_stride;
    step->pass.y = y->data + step->y_part * y->part_stride;
    for (int k = 0; k < SATEEN_AXES; k++) {
        step->pass.axes[k].x_stride = x->stride[step->axes[k]];
        step->pass.axes[k].y_stride = y->stride[step->axes[k]];
    }
}

void sateen_step_locate_scaling(const sateen_program *program, sateen_step *step)
{
    sateen_step_locate_pass(program, step);
    step->scaling.x_part_stride = program->arrays[step->x[0]].part_stride;
    step->scaling.y_part_stride = program->arrays[step->y[0]].part_stride;
}

sateen_sweep sateen_step_locate_sweep(const sateen_program *program, const sateen_step *step)
{
    const sateen_array *x = &program->arrays[step->x[0]], *y = &program->arrays[step->y[0]];
    sateen_sweep sweep = step->sweep;
    sweep.x = x->data + step->x_part * x->part_stride;
    sweep.y = y->data + step->y_part * y->part_stride;
    sweep.x_part_stride = x->part_stride;
    sweep.y_part_stride = y->part_stride;
    sateen_sweep_axis *axes[] = {&sweep.slow, &sweep.fast, &sweep.line};
    for (int k = 0; k < SATEEN_AXES; k++) {
        axes[k]->x_stride = x->stride[step->axes[k]];
        axes[k]->y_stride = y->stride[step->axes[k]];
    }
    return sweep;
}

typedef struct {
    const sateen_program *program;
    const sateen_step *steps;
    int slab_rows;
} chain;

/* An array between two factors keeps only a thread's current slab, where its first one belongs. */
static int64_t slab_shift(const sateen_array *array, int axis, int64_t rows_done)
{
    return array->home == SATEEN_ARRAY_TEMPORARY && !array->space ? rows_done * array->stride[axis]
                                                                  : 0;
}

static void run_slabs(const void *task, int thread, int64_t begin, int64_t end)
{
    const chain *work = task;
    const sateen_program *program = work->program;
    int axis = work->steps->slab_axis;
    for (int64_t row = begin; row < end; row += work->slab_rows) {
        int rows = (int)sateen_min(work->slab_rows, end - row);
        for (const sateen_step *step = work->steps; step < work->steps + work->steps->chain_length;
             step++) {
            int k = sateen_step_place_of(step, axis);
            if (step->kind == SATEEN_STEP_PASS) {
                sateen_pass pass = step->pass;
                pass.axes[k].first_row = (int)row;
                pass.axes[k].rows = rows;
                pass.x -= slab_shift(&program->arrays[step->x[0]], axis, row - begin);
                pass.y -= slab_shift(&program->arrays[step->y[0]], axis, row - begin);
                SATEEN_ISA_SELECT(program->ctx->isa, sateen_pass_cpu)(&pass, 1);
                continue;
            }
            sateen_sweep sweep = sateen_step_locate_sweep(program, step);
            sateen_sweep_axis *cut = k == 0 ? &sweep.slow : &sweep.fast;
            cut->extent = rows;
            sweep.x += row * cut->x_stride;
            sweep.y += row * cut->y_stride;
            SATEEN_ISA_SELECT(program->ctx->isa, sateen_sweep_cpu)
            (&sweep, program->tiles + thread * program->tile_doubles, 1);
        }
    }
}

/* Gives false, and does nothing, if the arrays are small or the slabs too few for the threads. */
static bool run_chain(sateen_program *program, sateen_step *steps)
{
    enum { SLAB_DOUBLES = 1 << 14, LEAST_DOUBLES = 1 << 13, LEAST_ROWS_FOR_A_THREAD = 2 };
    const int *extent = program->arrays[steps[steps->chain_length - 1].y[0]].extent;
    int64_t rows = extent[steps->slab_axis], doubles = (int64_t)extent[0] * extent[1] * extent[2];
    int threads = sateen_threads_for(program->ctx->threads, 4 * steps->chain_length * doubles);
    if (doubles < LEAST_DOUBLES || rows < LEAST_ROWS_FOR_A_THREAD * threads) return false;
    for (int k = 0; k < steps->chain_length; k++)
        if (steps[k].kind == SATEEN_STEP_PASS) sateen_step_locate_pass(program, &steps[k]);
    chain work = {program, steps, (int)sateen_ceil_div(SLAB_DOUBLES, doubles / rows)};
    sateen_share(threads, rows, run_slabs, &work);
    return true;
}

static void scale_entries(const void *task, int thread, int64_t begin, int64_t end)
{
    (void)thread;
    const sateen_scaling scaling = *(const sateen_scaling *)task;
    for (int64_t item = begin; item < end;) {
        int64_t i = item, first = sateen_divide(&i, scaling.pass.rows[1]);
        int64_t j = sateen_divide(&i, scaling.pass.rows[0]);
        int64_t count = sateen_min(end - item, scaling.pass.rows[1].value - first);
        sateen_scale_entries(&scaling, (int)i, (int)j, (int)first, (int)(first + count));
        item += count;
    }
}

/* Gives the number of steps that it ran. */
static int run_on_cpu(sateen_program *program, sateen_step *step)
{
    const sateen_context *ctx = program->ctx;
    if (step->chain_length && run_chain(program, step)) return step->chain_length;
    if (step->kind == SATEEN_STEP_PASS) {
        sateen_step_locate_pass(program, step);
        SATEEN_ISA_SELECT(ctx->isa, sateen_pass_cpu)(&step->pass, ctx->threads);
    } else if (step->kind == SATEEN_STEP_SCALING) {
        sateen_step_locate_scaling(program, step);
        int64_t entries = step->pass.threads;
        sateen_share(sateen_threads_for(ctx->threads, 4 * entries), entries, scale_entries,
                     &step->scaling);
    } else {
        sateen_sweep sweep = sateen_step_locate_sweep(program, step);
        SATEEN_ISA_SELECT(ctx->isa, sateen_sweep_cpu)(&sweep, program->tiles, ctx->threads);
    }
    return 1;
}

sateen_status sateen_program_run(sateen_program *program, int begin, int end)
{
    for (int k = begin; k < end;) {
        sateen_step *step = &program->steps[k];
        int done = 1;
        if (step->kind == SATEEN_STEP_CALL)
            SATEEN_TRY(step->call.run(program, step));
        else if (program->ctx->cuda)
            SATEEN_TRY(sateen_comm_defer(program->comm, program->ctx,
                                         sateen_launch_steps(program, step, end - k, &done)));
        else
            done = run_on_cpu(program, step);
        k += done;
    }
    return SATEEN_OK;
}
