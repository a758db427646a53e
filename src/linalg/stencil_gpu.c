/* The GPU's plans for a stencil matrix in the caller's layout. */
#include <stdio.h>
#include <stdlib.h>

#include "linalg/kernels/launch.h"
#include "linalg/stencil.h"
#include "runtime/integer.h"

enum {
    THREADS = SATEEN_BAND_THREADS,
    MULTIPROCESSOR_THREADS = 1024, /* With 64 registers each. */
    MULTIPROCESSOR_BYTES = 228 << 10,
    MOST_BLOCKS = 10,     /* More would leave a thread too few registers for the x of its row. */
    STAGED_BYTES = 45000, /* For a block of a product, so that four fit a multiprocessor. */
    /* For a block of a transposition. Loads in flight need the rest of L1, so there are either four
     * small blocks, or two large ones whose copies pass no register. */
    SMALL_GATHER_BYTES = 31000,
    LARGE_GATHER_BYTES = 100 << 10,
    /* Of a row. With more, a thread for each row reads too many cache lines at once. */
    MOST_DOUBLES_UNSTAGED = 11,
    MOST_DOUBLES_UNSPREAD = 16,
    MOST_LINES = 8,

    /* Other shapes share one set of kernels, which saves compiling for each. */
    LEAST_ROWS_TO_SPECIALISE = 128,
    MOST_SLOTS_TO_SPECIALISE = 2200,
    STRIP_BYTES = 4 << 20,
};

typedef struct {
    sateen_cuda_kernel kernel;
    sateen_rows_args args;
    int threads;
    int lines; /* Neighbouring rows along the middle axis that a thread takes. */
    int shared_bytes;
    bool copies; /* A transposition gathers by asynchronous copies. */
} launch_plan;

struct sateen_stencil_gpu {
    sateen_cuda *cuda;
    sateen_cuda_module *module, *rowwise;
    launch_plan plain, transposed, transposition;
    bool reversed;
};

static int64_t row_count(const sateen_band *bands)
{
    return (int64_t)bands[0].rows * bands[1].rows * bands[2].rows;
}

static bool is_specialised(const sateen_stencil *a)
{
    return row_count(a->bands) >= LEAST_ROWS_TO_SPECIALISE &&
           sateen_slot_count(a->bands) <= MOST_SLOTS_TO_SPECIALISE &&
           sateen_slot_count(a->transposed_bands) <= MOST_SLOTS_TO_SPECIALISE;
}

static int entry_bytes(const sateen_stencil *a)
{
    return a->view.parts * (int)sizeof(double);
}

static bool can_stage(const sateen_stencil *a)
{
    int doubles = sateen_slot_count(a->bands) * a->view.parts;
    return sateen_stencil_has_dense_rows(a) && !a->read_only && doubles > MOST_DOUBLES_UNSTAGED &&
           doubles <= STAGED_BYTES / (int)sizeof(double);
}

/* The order of sums follows from the threads and rows of a block, so they depend on the slots
 * alone. Small blocks overlap their copies best, but a GPU starts only one in about 2 ns. */
static launch_plan plan_plain(const sateen_stencil *a)
{
    int slots = sateen_slot_count(a->bands), parts = a->view.parts, rows = THREADS / 2;
    while (rows > 1 && (int64_t)rows * entry_bytes(a) * slots > STAGED_BYTES) rows /= 2;
    int threads = THREADS / 2;
    if (rows == threads)
        rows = threads = slots * parts <= MOST_DOUBLES_UNSPREAD ? THREADS : THREADS / 4;
    int staged = can_stage(a) ? rows * sateen_staged_pitch(slots, parts) : 0;
    return (launch_plan){.args = {.a = sateen_stencil_operand(a, false), .block_rows = rows},
                         .threads = threads,
                         .lines = 1,
                         .shared_bytes = (2 + threads * parts + staged) * (int)sizeof(double)};
}

static launch_plan share_transposed_rows(const sateen_stencil *a)
{
    const sateen_band *bands = a->transposed_bands;
    int slots = sateen_slot_count(bands);
    bool spreads = slots > bands[2].slots || slots * a->view.parts > MOST_DOUBLES_UNSPREAD;
    int spread = spreads ? bands[2].slots : 1;
    return (launch_plan){.args = {.a = sateen_stencil_operand(a, true),
                                  .block_rows = THREADS / spread,
                                  .spread = spread},
                         .threads = THREADS,
                         .lines = 1};
}

/* More lines read longer pieces of the stored rows, but leave fewer threads. */
static launch_plan plan_transposed(const sateen_stencil *a)
{
    launch_plan plan = share_transposed_rows(a);
    const sateen_band *middle = &a->transposed_bands[1];
    int64_t threads = row_count(a->transposed_bands) * plan.args.spread;
    int enough = sateen_cuda_describe(a->gpu->cuda)->multiprocessors * THREADS;
    if (is_specialised(a) && middle->slots > 1 && middle->row_shift == 1 &&
        middle->column_shift == 1)
        plan.lines = MOST_LINES;
    while (plan.lines > 1 && (plan.lines > middle->rows || threads / plan.lines < enough))
        plan.lines /= 2;
    plan.shared_bytes = THREADS * plan.lines * entry_bytes(a);
    return plan;
}

/* A block gathers whole rows if it can, and else whole planes of slots. Short writes are slow. */
static launch_plan plan_transposition(const sateen_stencil *a)
{
    const sateen_band *bands = a->transposed_bands;
    launch_plan plan = share_transposed_rows(a);
    int slots1 = bands[1].slots, groups = bands[0].slots * slots1;
    int group_bytes = THREADS * entry_bytes(a);
    plan.copies = !is_specialised(a) || groups * group_bytes > 2 * SMALL_GATHER_BYTES;
    int half_of_all = sateen_cuda_describe(a->gpu->cuda)->shared_bytes / 2;
    int most = (int)sateen_min(plan.copies ? LARGE_GATHER_BYTES : SMALL_GATHER_BYTES, half_of_all) /
               group_bytes;
    plan.args.staged_groups = (int)sateen_min(groups, slots1 <= most ? most - most % slots1 : most);
    int width = plan.args.staged_groups * bands[2].slots;
    plan.shared_bytes =
        plan.args.block_rows * ((width | 1) * entry_bytes(a) + (int)sizeof(int64_t));
    return plan;
}

/* The blocks that registers should leave room for on a multiprocessor. */
static int count_blocks(const launch_plan *plan)
{
    return (int)sateen_min(sateen_min(MULTIPROCESSOR_THREADS / plan->threads, MOST_BLOCKS),
                           MULTIPROCESSOR_BYTES / (plan->shared_bytes + 1024));
}

static sateen_status acquire_module(const sateen_stencil *a, sateen_stencil_gpu *gpu)
{
    char shape[256] = "", source[512];
    const sateen_band *b = a->bands;
    int first_axis = 0, plain_blocks = 2, transpose_blocks = 2;
    if (is_specialised(a)) {
        snprintf(shape, sizeof shape,
                 "#define SHAPE {{%d, %d, %d}, {%d, %d, %d}, {%d, %d, %d}}\n#define PLAIN_ROWS %d\n"
                 "#define SPREAD %d\n#define STAGED_GROUPS %d\n",
                 b[0].pads, b[0].row_shift, b[0].column_shift, b[1].pads, b[1].row_shift,
                 b[1].column_shift, b[2].pads, b[2].row_shift, b[2].column_shift,
                 gpu->plain.args.block_rows, gpu->transposed.args.spread,
                 gpu->transposition.args.staged_groups);
        first_axis = SATEEN_AXES - a->info.domain->options.ndim;
        plain_blocks = count_blocks(&gpu->plain);
        transpose_blocks = count_blocks(&gpu->transposition);
    }
    snprintf(source, sizeof source,
             "#define PARTS %d\n#define FIRST_AXIS %d\n#define PLAIN_THREADS %d\n"
             "#define PLAIN_BLOCKS %d\n#define LINES %d\n"
             "#define TRANSPOSE_BLOCKS %d\n#define TRANSPOSE_COPIES %d\n"
             "%s#include \"linalg/kernels/stencil.cu\"\n",
             a->view.parts, first_axis, gpu->plain.threads, plain_blocks, gpu->transposed.lines,
             transpose_blocks, gpu->transposition.copies, shape);
    return sateen_cuda_module_acquire(gpu->cuda, source, &gpu->module);
}

static sateen_status find_kernel(sateen_stencil_gpu *gpu, const char *name, launch_plan *plan)
{
    return sateen_cuda_kernel_find(gpu->cuda, gpu->module, name, plan->threads, plan->shared_bytes,
                                   &plan->kernel);
}

sateen_status sateen_stencil_gpu_create(sateen_stencil *a)
{
    sateen_stencil_gpu *gpu = a->gpu = calloc(1, sizeof *gpu);
    if (!gpu) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the plans of a matrix");
    gpu->cuda = a->info.domain->ctx->cuda;
    int slowest = a->bands[0].rows > 1 ? 0 : 1;
    gpu->reversed =
        a->bands[slowest].rows > 1 && llabs(a->view.stride[slowest]) < llabs(a->view.stride[2]);
    gpu->plain = plan_plain(a);
    gpu->transposed = plan_transposed(a);
    gpu->transposition = plan_transposition(a);
    SATEEN_TRY(acquire_module(a, gpu));
    SATEEN_TRY(find_kernel(gpu, can_stage(a) ? "multiply_staged" : "multiply_direct", &gpu->plain));
    SATEEN_TRY(find_kernel(gpu, "multiply_transposed", &gpu->transposed));
    return find_kernel(gpu, "transpose", &gpu->transposition);
}

void sateen_stencil_gpu_destroy(sateen_stencil_gpu *gpu)
{
    if (!gpu) return;
    sateen_cuda_module_release(gpu->cuda, gpu->module);
    sateen_cuda_module_release(gpu->cuda, gpu->rowwise);
    free(gpu);
}

sateen_cuda_module **sateen_stencil_gpu_rowwise(sateen_stencil_gpu *gpu)
{
    return &gpu->rowwise;
}

/* Numbers a box of rows, and returns its blocks. */
static int64_t number_rows(const sateen_stencil *a, const launch_plan *plan, const int *begin,
                           const int *end, sateen_rows_args *args)
{
    *args = plan->args;
    int64_t lines = end[1] - begin[1];
    if (args->a.transposed && a->bands[0].slots > 1) {
        int64_t line_bytes =
            (int64_t)(end[2] - begin[2]) * sateen_slot_count(a->bands) * entry_bytes(a);
        lines = sateen_max(STRIP_BYTES / line_bytes, 4 * (int64_t)a->bands[1].slots);
    }
    args->rows =
        sateen_numbering_in_steps(begin, end, (int[]){1, plan->lines}, lines, a->gpu->reversed);
    return sateen_ceil_div(args->rows.count, args->block_rows);
}

sateen_status sateen_stencil_gpu_multiply(const sateen_stencil *a, bool transposed,
                                          const sateen_product *product)
{
    const launch_plan *plan = transposed ? &a->gpu->transposed : &a->gpu->plain;
    sateen_multiply_args args = {.product = *product};
    int64_t blocks = number_rows(a, plan, product->begin, product->end, &args.matrix);
    return sateen_cuda_launch(a->gpu->cuda, &plan->kernel, blocks, &args);
}

sateen_status sateen_stencil_gpu_transpose(const sateen_stencil *a, bool conjugate,
                                           const sateen_stencil *out)
{
    const launch_plan *plan = &a->gpu->transposition;
    sateen_transpose_args args = {.target = (double *)sateen_stencil_operand(out, false).data,
                                  .dense_target = sateen_stencil_has_dense_rows(out),
                                  .conjugate = conjugate};
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++)
        args.target_stride[axis] = out->view.stride[axis];
    const int begin[] = {0, 0, 0};
    const int end[] = {out->bands[0].rows, out->bands[1].rows, out->bands[2].rows};
    int64_t blocks = number_rows(a, plan, begin, end, &args.matrix);
    return sateen_cuda_launch(a->gpu->cuda, &plan->kernel, blocks, &args);
}
