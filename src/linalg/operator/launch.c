#include "linalg/operator/launch.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/integer.h"

enum { SOURCE_BYTES = 512, WARP = 32, LEAST_LARGE_ROWS = 1 << 16, MOST_UNROLLED_SLOTS = 128 };

sateen_status sateen_launch_load(sateen_program *program, sateen_step *step, const char *source,
                                 const char *name, int threads, int shared_bytes)
{
    sateen_cuda *cuda = program->ctx->cuda;
    SATEEN_TRY(sateen_cuda_module_acquire(cuda, source, &step->module));
    return sateen_cuda_kernel_find(cuda, step->module, name, threads, shared_bytes, &step->kernel);
}

static bool suits_large_kernel(const sateen_pass *pass)
{
    int64_t slots = 1;
    for (int k = 0; k < SATEEN_AXES; k++) {
        if (pass->axes[k].row_shift != 1 || pass->axes[k].column_shift != 1) return false;
        slots *= pass->axes[k].slots;
    }
    return pass->lane_bits == 0 && pass->threads > LEAST_LARGE_ROWS && slots <= MOST_UNROLLED_SLOTS;
}

/* The rows that a thread makes along each axis, and the blocks that share a multiprocessor. */
typedef struct {
    int rows[SATEEN_AXES], blocks;
} tiling;

/* Rows along a banded axis share columns, and those along another share values. */
static tiling choose_tiling(const sateen_pass_axis *axes)
{
    static const tiling by_banded_axes[] = {
        {{1, 4, 1}, 4}, {{1, 8, 1}, 3}, {{1, 8, 1}, 4}, {{4, 2, 1}, 2},
        {{8, 1, 1}, 4}, {{2, 4, 1}, 2}, {{2, 4, 2}, 2},
    };
    int kind = 4 * (axes[0].slots > 1) + 2 * (axes[1].slots > 1) + (axes[2].slots > 1);
    tiling chosen = by_banded_axes[kind];
    for (int k = 0; k < 2; k++) chosen.rows[k] = (int)sateen_min(chosen.rows[k], axes[k].rows);
    if (axes[2].value_stride != 0 || axes[2].rows < WARP * chosen.rows[2]) chosen.rows[2] = 1;
    return chosen;
}

/* The shared memory for the values of a block's tiles, or 0 if they are better read in place. */
static int stage_bytes(const sateen_pass_axis *axes, const int *rows)
{
    enum { MOST_BYTES = 48 << 10 };
    int64_t doubles = 1,
            tiles =
                sateen_ceil_div(SATEEN_PASS_THREADS, sateen_ceil_div(axes[2].rows, rows[2])) + 1;
    for (int k = 0; k < 2; k++) doubles *= axes[k].slots * (axes[k].value_stride ? rows[k] : 1);
    int64_t bytes = tiles * (doubles | 1) * (int64_t)sizeof(double);
    bool pays = axes[2].value_stride == 0 && axes[0].slots * axes[1].slots > 1;
    return pays && bytes <= MOST_BYTES ? (int)bytes : 0;
}

static sateen_status prepare_large_pass(sateen_program *program, sateen_step *step)
{
    const sateen_pass *pass = &step->pass;
    const sateen_pass_axis *axes = pass->axes;
    tiling tile = choose_tiling(axes);
    const int *rows = tile.rows;
    for (int k = 0; k < SATEEN_AXES; k++) step->tile[k] = rows[k];
    int bytes = stage_bytes(axes, rows);
    char source[SOURCE_BYTES];
    snprintf(source, sizeof source,
             "enum { ROWS0 = %d, ROWS1 = %d, ROWS2 = %d, SLOTS0 = %d, SLOTS1 = %d, SLOTS2 = %d, "
             "HAS_VALUES = %d, BLOCKS = %d, VARIES0 = %d, VARIES1 = %d, STAGED = %d };\n"
             "#include \"linalg/operator/kernels/large_pass.cu\"\n",
             rows[0], rows[1], rows[2], axes[0].slots, axes[1].slots, axes[2].slots,
             pass->values != NULL, tile.blocks, axes[0].value_stride != 0,
             axes[1].value_stride != 0, bytes > 0);
    return sateen_launch_load(program, step, source, "large_pass", SATEEN_PASS_THREADS, bytes);
}

sateen_status sateen_launch_prepare(sateen_program *program)
{
    sateen_cuda *cuda = program->ctx->cuda;
    SATEEN_TRY(sateen_cuda_module_acquire(cuda, "#include \"linalg/operator/kernels/passes.cu\"\n",
                                          &program->module));
    SATEEN_TRY(sateen_cuda_kernel_find(cuda, program->module, "passes", SATEEN_PASS_THREADS, 0,
                                       &program->passes));
    for (int k = 0; k < program->step_count; k++) {
        sateen_step *step = &program->steps[k];
        if (step->kind == SATEEN_STEP_SWEEP) SATEEN_TRY(sateen_launch_prepare_sweep(program, step));
        if (step->kind == SATEEN_STEP_SCALING)
            SATEEN_TRY(sateen_launch_load(program, step,
                                          "#include \"linalg/operator/kernels/scaling.cu\"\n",
                                          "scale", SATEEN_PASS_THREADS, 0));
        if (step->kind == SATEEN_STEP_PASS && !program->is_small && suits_large_kernel(&step->pass))
            SATEEN_TRY(prepare_large_pass(program, step));
    }
    return SATEEN_OK;
}

void sateen_launch_release(sateen_program *program)
{
    for (int k = 0; k < program->step_count; k++) {
        const sateen_step *step = &program->steps[k];
        if (step->kind == SATEEN_STEP_SWEEP) sateen_free(program->ctx, step->sweep.scratch);
        sateen_cuda_module_release(program->ctx->cuda, step->module);
    }
    sateen_cuda_module_release(program->ctx->cuda, program->module);
}

/* Whether the offsets in its arrays, as they are bound now, suit the kernel for large passes. */
static bool has_short_offsets(const sateen_pass *pass)
{
    int64_t x = 0, y = 0, values = 0;
    for (const sateen_pass_axis *axis = pass->axes; axis < pass->axes + SATEEN_AXES; axis++) {
        x += llabs(axis->x_stride) * sateen_max(axis->column_end - axis->column_begin - 1, 0);
        y += llabs(axis->y_stride) * (axis->rows - 1);
        values += llabs(axis->value_stride) * axis->rows + axis->slot_stride * axis->slots;
    }
    return sateen_max(x, sateen_max(y, values)) < SATEEN_LARGE_PASS_SPAN;
}

static sateen_status launch_large_pass(sateen_cuda *cuda, const sateen_step *step)
{
    sateen_pass pass = step->pass;
    pass.threads = sateen_ceil_div(pass.axes[0].rows, step->tile[0]);
    for (int k = 0; k < 2; k++) {
        pass.rows[k] =
            sateen_divisor_make(sateen_ceil_div(pass.axes[k + 1].rows, step->tile[k + 1]));
        pass.threads *= pass.rows[k].value;
        /* Columns that only the rows past the end would read may lie outside the array. */
        sateen_pass_axis *axis = &pass.axes[k];
        int end = axis->first_row + axis->rows + axis->offset + axis->slots - 1;
        if (axis->period == 0) axis->column_end = (int)sateen_min(axis->column_end, end);
    }
    return sateen_cuda_launch(cuda, &step->kernel,
                              sateen_ceil_div(pass.threads, SATEEN_PASS_THREADS), &pass);
}

sateen_pass sateen_launch_place_pass(const sateen_program *program, sateen_step *step,
                                     sateen_thread_range *threads)
{
    sateen_step_locate_pass(program, step);
    if (!step->continues) threads->begin = threads->end;
    threads->end = threads->begin + sateen_round_up(step->pass.threads, WARP);
    sateen_pass pass = step->pass;
    pass.first_thread = (int)threads->begin;
    return pass;
}

sateen_status sateen_launch_steps(sateen_program *program, sateen_step *steps, int count, int *done)
{
    sateen_cuda *cuda = program->ctx->cuda;
    *done = 1;
    if (steps->kind == SATEEN_STEP_SWEEP) return sateen_launch_sweeps(program, steps, count, done);
    if (steps->kind == SATEEN_STEP_SCALING) {
        sateen_step_locate_scaling(program, steps);
        return sateen_cuda_launch(cuda, &steps->kernel,
                                  sateen_ceil_div(steps->pass.threads, SATEEN_PASS_THREADS),
                                  &steps->scaling);
    }
    sateen_step_locate_pass(program, steps);
    if (steps->module && has_short_offsets(&steps->pass)) return launch_large_pass(cuda, steps);
    sateen_pass_list list;
    sateen_thread_range threads = {0};
    for (list.count = 0; list.count < sateen_min(count, SATEEN_PASSES_IN_A_LAUNCH); list.count++) {
        sateen_step *step = &steps[list.count];
        if (step->kind != SATEEN_STEP_PASS || step->level != steps->level) break;
        list.passes[list.count] = sateen_launch_place_pass(program, step, &threads);
    }
    *done = list.count;
    return sateen_cuda_launch(cuda, &program->passes,
                              sateen_ceil_div(threads.end, SATEEN_PASS_THREADS), &list);
}
