/* Choosing and launching the kernels of sweeps. */
#include <stdio.h>

#include "linalg/operator/launch.h"
#include "linalg/operator/segments.h"
#include "runtime/integer.h"

enum { SOURCE_BYTES = 512, WARP = 32, GROUP_LINES = 8, MOST_GROUPS = 2, FULL_WARPS = 8 };

/* The groups of lines that a warp solves at once. */
static int groups_of(const sateen_sweep *sweep)
{
    const sateen_segment_lu *lu = &sweep->lu.segments;
    return lu->chunks == 1 && MOST_GROUPS * lu->chunk_segments <= SATEEN_MOST_HELD_SEGMENTS
               ? MOST_GROUPS
               : 1;
}

/* How many blocks of so many warps the registers of a multiprocessor hold. */
static int fitting_blocks(const sateen_sweep *sweep, int warps)
{
    enum { FEW_SEGMENTS = 12 };
    const sateen_segment_lu *lu = &sweep->lu.segments;
    int held = groups_of(sweep) *
               (lu->chunk_segments + (int)sateen_min(lu->history, SATEEN_MOST_HELD_HISTORY));
    return (int)sateen_max(1, (held <= FEW_SEGMENTS ? 2 : 1) * FULL_WARPS / warps);
}

static int table_bytes(const sateen_sweep *sweep)
{
    const sateen_segment_lu *lu = &sweep->lu.segments;
    return lu->chunks > 1 ? 0 : (int)(sateen_segment_doubles(lu) * sizeof(double));
}

/* Data may lie in both halves of L2, so one half is all that can be counted on. Where that holds y
 * but not x too, y should stay there for the next sweep. */
static bool reads_once(const sateen_program *program, const sateen_sweep *sweep)
{
    int64_t half = sateen_cuda_describe(program->ctx->cuda)->l2_bytes / 2;
    int64_t bytes = sweep->slow.extent * sweep->fast.extent * sweep->lu.points * program->parts *
                    (int64_t)sizeof(double);
    return bytes <= half && 2 * bytes > half;
}

static int64_t bundles_of(const sateen_sweep *sweep)
{
    return sateen_ceil_div(sweep->slow.extent * sweep->fast.extent, GROUP_LINES * groups_of(sweep));
}

static int64_t blocks_of(const sateen_step *step)
{
    return sateen_min(sateen_ceil_div(bundles_of(&step->sweep) * WARP, step->kernel.threads),
                      step->kernel.resident_blocks);
}

static sateen_status prepare_line_sweep(sateen_program *program, sateen_step *step)
{
    sateen_sweep *sweep = &step->sweep;
    const sateen_segment_lu *lu = &sweep->lu.segments;
    bool is_wide = lu->history > SATEEN_MOST_HELD_HISTORY, is_long = lu->chunks > 1;
    int multiprocessors = sateen_cuda_describe(program->ctx->cuda)->multiprocessors;
    int warps =
        !is_long && bundles_of(sweep) > FULL_WARPS / 2 * multiprocessors ? FULL_WARPS / 2 : 2;
    sweep->fast_extent = sateen_divisor_make(sweep->fast.extent);
    char source[SOURCE_BYTES];
    snprintf(source, sizeof source,
             "enum { GROUPS = %d, THREADS = %d, IS_COMPLEX = %d, IS_LONG = %d, IS_WIDE = %d, "
             "READS_ONCE = %d, CHUNK = %d, HISTORY = %d, BLOCKS = %d };\n"
             "#include \"linalg/operator/kernels/sweep.cu\"\n",
             groups_of(sweep), warps * WARP, sweep->lu.elements > sweep->lu.points, is_long,
             is_wide, reads_once(program, sweep), lu->chunk_segments, is_wide ? 1 : lu->history,
             fitting_blocks(sweep, warps));
    SATEEN_TRY(
        sateen_launch_load(program, step, source, "sweep", warps * WARP, table_bytes(sweep)));
    if (!is_long) return SATEEN_OK;
    int64_t lines = blocks_of(step) * warps * GROUP_LINES;
    return sateen_alloc(program->ctx,
                        lines * lu->chunks * lu->chunk_segments * SATEEN_SEGMENT * sizeof(double),
                        (void **)&sweep->scratch);
}

/* With this pitch, neither four rows of four points nor the reverse meet bank conflicts. */
static int plane_pitch(const sateen_sweep *first)
{
    return (int)sateen_round_up(first->lu.points + 4, 8) - 4;
}

static int plane_bytes(const sateen_sweep *first, const sateen_sweep *second)
{
    int rows = (int)sateen_round_up(second->lu.points, MOST_GROUPS * GROUP_LINES);
    return table_bytes(first) + table_bytes(second) +
           rows * plane_pitch(first) * (int)sizeof(double);
}

/* Whether a sweep along the last axis and the next one, in place along the middle axis, can share
 * a visit to each plane. */
static bool makes_plane(const sateen_program *program, const sateen_step *step)
{
    const sateen_step *next = step + 1;
    return program->parts == 1 && next < program->steps + program->step_count &&
           next->kind == SATEEN_STEP_SWEEP && step->axes[2] == 2 && next->axes[2] == 1 &&
           next->x[0] == step->y[0] && next->y[0] == step->y[0] &&
           groups_of(&step->sweep) == MOST_GROUPS && groups_of(&next->sweep) == MOST_GROUPS &&
           plane_bytes(&step->sweep, &next->sweep) <=
               sateen_cuda_describe(program->ctx->cuda)->shared_bytes;
}

static sateen_status prepare_plane_sweep(sateen_program *program, sateen_step *step)
{
    const sateen_sweep *first = &step[0].sweep, *second = &step[1].sweep;
    const sateen_sweep *longer = first->lu.points > second->lu.points ? first : second;
    int warps = (int)sateen_ceil_div(longer->lu.points, MOST_GROUPS * GROUP_LINES);
    char source[SOURCE_BYTES];
    snprintf(source, sizeof source,
             "enum { GROUPS = %d, THREADS = %d, IS_COMPLEX = 0, IS_LONG = 0, IS_WIDE = 0, "
             "READS_ONCE = %d, FIRST_CHUNK = %d, FIRST_HISTORY = %d, SECOND_CHUNK = %d, "
             "SECOND_HISTORY = %d, PITCH = %d, BLOCKS = %d };\n"
             "#include \"linalg/operator/kernels/plane_sweep.cu\"\n",
             MOST_GROUPS, warps * WARP, reads_once(program, first),
             first->lu.segments.chunk_segments, first->lu.segments.history,
             second->lu.segments.chunk_segments, second->lu.segments.history, plane_pitch(first),
             fitting_blocks(longer, warps));
    step[1].continues = true;
    return sateen_launch_load(program, step, source, "plane_sweep", warps * WARP,
                              plane_bytes(first, second));
}

sateen_status sateen_launch_prepare_sweep(sateen_program *program, sateen_step *step)
{
    if (step->continues) return SATEEN_OK;
    return makes_plane(program, step) ? prepare_plane_sweep(program, step)
                                      : prepare_line_sweep(program, step);
}

sateen_status sateen_launch_sweeps(sateen_program *program, const sateen_step *steps, int count,
                                   int *done)
{
    sateen_cuda *cuda = program->ctx->cuda;
    sateen_plane_sweep both = {.first = sateen_step_locate_sweep(program, steps)};
    *done = count > 1 && steps[1].kind == SATEEN_STEP_SWEEP && steps[1].continues ? 2 : 1;
    if (*done == 1)
        return sateen_cuda_launch_early(cuda, &steps->kernel, blocks_of(steps), &both.first);
    both.second = sateen_step_locate_sweep(program, steps + 1);
    return sateen_cuda_launch_early(cuda, &steps->kernel, both.first.slow.extent, &both);
}
