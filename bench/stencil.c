/* Stencil products, transposes and vector operations, beside the time that their bytes take. */
#include <stdlib.h>

#include "runtime/integer.h"
#include "support/stencil_case.h"

typedef struct {
    sateen_context *ctx;
    sateen_space *domain, *codomain;
    sateen_vector *x, *y, *z; /* x is of the domain, the others of the codomain. */
    sateen_stencil *a, *transpose;
    sateen_packed *packed;
    double *entries;
    sateen_scalar *result;
    double matrix_bytes, vector_bytes; /* Without ghosts. */
} problem;

/* Seconds for each byte that is read, and for each that is copied. */
typedef struct {
    double read, copy;
} pace;

static pace measure_pace(sateen_context *ctx)
{
    const size_t bytes = (size_t)1 << (sateen_context_device(ctx) == SATEEN_DEVICE_CUDA ? 32 : 30);
    char *memory;
    bench_check(sateen_alloc(ctx, 2 * bytes, (void **)&memory));
    bench_write_time(ctx, memory, 2 * bytes);
    pace measured = {bench_read_time(ctx, memory, bytes) / (double)bytes,
                     bench_copy_time(ctx, memory + bytes, memory, bytes) / (double)bytes};
    sateen_free(ctx, memory);
    return measured;
}

/* Repeats a block of random numbers. */
static void randomize(sateen_context *ctx, double *memory, int64_t count)
{
    enum { BLOCK = 100003 };
    static double block[BLOCK];
    if (block[0] == 0)
        for (int i = 0; i < BLOCK; i++) block[i] = 2 * drand48() - 1;
    int64_t done = sateen_min(count, BLOCK);
    bench_check(sateen_upload(ctx, memory, block, done * sizeof(double)));
    for (int64_t more; (more = sateen_min(done, count - done)) > 0; done += more)
        bench_check(sateen_copy(ctx, memory + done, memory, more * sizeof(double)));
}

static sateen_space *make_space(sateen_context *ctx, const stencil_case *c, bool is_domain)
{
    sateen_space_options options = {.struct_size = sizeof options,
                                    .ndim = c->ndim,
                                    .type = c->is_complex ? SATEEN_COMPLEX : SATEEN_REAL};
    for (int j = 0; j < c->ndim; j++) {
        options.points[j] = c->rows[j] + (is_domain && c->rectangular ? (j == 0) - (j == 1) : 0);
        options.pads[j] = c->pads[j];
        options.shifts[j] = c->shifted ? 2 : 1;
        options.periodic[j] = !c->open;
    }
    sateen_space *space;
    bench_check(sateen_space_create(ctx, &options, &space));
    return space;
}

static sateen_vector *random_vector(sateen_space *space, const stencil_case *c)
{
    sateen_context *ctx = sateen_space_context(space);
    sateen_box layout = sateen_space_layout(space);
    int64_t strides[SATEEN_SPACE_DIM] = {1},
            doubles = sateen_box_volume(&layout) * (c->is_complex ? 2 : 1);
    for (int j = 1; j < c->ndim; j++)
        strides[j] = strides[j - 1] * (layout.end[j - 1] - layout.begin[j - 1]);
    double *data;
    sateen_vector *vector;
    bench_check(sateen_alloc(ctx, doubles * sizeof(double), (void **)&data));
    randomize(ctx, data, doubles);
    bench_check(sateen_vector_wrap(space, data, c->fortran ? strides : NULL, &vector));
    return vector;
}

static void free_vector(sateen_context *ctx, sateen_vector *vector)
{
    sateen_free(ctx, sateen_vector_data(vector));
    sateen_vector_destroy(vector);
}

static problem open_problem(sateen_context *ctx, const stencil_case *c)
{
    int parts = c->is_complex ? 2 : 1;
    problem p = {
        .ctx = ctx, .domain = make_space(ctx, c, true), .codomain = make_space(ctx, c, false)};
    p.x = random_vector(p.domain, c);
    p.y = random_vector(p.codomain, c);
    p.z = random_vector(p.codomain, c);
    bench_check(sateen_alloc(ctx, sizeof *p.result, (void **)&p.result));

    sateen_box layout = sateen_space_layout(p.codomain);
    int64_t strides[2 * SATEEN_SPACE_DIM], count = 1;
    p.matrix_bytes = p.vector_bytes = parts * (double)sizeof(double);
    for (int axis = 0; axis < 2 * c->ndim; axis++) {
        int j = axis % c->ndim;
        int64_t slots = 2 * c->pads[j] + 1;
        strides[axis] = count;
        count *= axis < c->ndim ? layout.end[j] - layout.begin[j] : slots;
        p.matrix_bytes *= (double)(axis < c->ndim ? c->rows[j] : slots);
        if (axis < c->ndim) p.vector_bytes = p.matrix_bytes;
    }
    bench_check(sateen_alloc(ctx, count * parts * sizeof(double), (void **)&p.entries));
    randomize(ctx, p.entries, count * parts);
    bench_check(sateen_stencil_create(
        p.domain, p.codomain,
        SATEEN_STENCIL_OPTIONS(.data = p.entries, .strides = c->fortran ? strides : NULL), &p.a));
    return p;
}

static void close_problem(problem *p)
{
    sateen_stencil_destroy(p->a);
    free_vector(p->ctx, p->x);
    free_vector(p->ctx, p->y);
    free_vector(p->ctx, p->z);
    sateen_space_destroy(p->domain);
    sateen_space_destroy(p->codomain);
    sateen_free(p->ctx, p->entries);
    sateen_free(p->ctx, p->result);
}

static void product(void *argument)
{
    problem *p = argument;
    bench_check(sateen_stencil_dot(p->a, p->x, p->y));
}

static void transposed_product(void *argument)
{
    problem *p = argument;
    bench_check(sateen_stencil_apply(p->a, SATEEN_TRANSPOSE, SATEEN_SCALAR(1), p->z,
                                     SATEEN_SCALAR(0), p->x));
}

static void packed_product(void *argument)
{
    problem *p = argument;
    bench_check(sateen_packed_dot(p->packed, p->x, p->y));
}

static void refresh(void *argument)
{
    problem *p = argument;
    bench_check(sateen_packed_refresh(p->packed, p->a));
}

static void transpose(void *argument)
{
    problem *p = argument;
    bench_check(sateen_stencil_transpose(p->a, 0, p->transpose));
}

static void inner(void *argument)
{
    problem *p = argument;
    const sateen_vector *y = p->y, *z = p->z;
    bench_check(sateen_vector_queue_inners(1, &y, &z, p->result));
}

static void axpy(void *argument)
{
    problem *p = argument;
    bench_check(sateen_vector_axpy(SATEEN_SCALAR(0.5), p->z, p->y));
}

static void print_time(problem *p, void (*work)(void *), double limit)
{
    double seconds = bench_time(p->ctx, work, p);
    printf(" %9.4f %4.0f%%", seconds * 1e3, 100 * limit / seconds);
}

/* Returns the seconds of a refresh. */
static double print_packed(problem *p, sateen_symmetry symmetry, double limit)
{
    bench_check(
        sateen_packed_create(p->a, SATEEN_PACKED_OPTIONS(.symmetry = symmetry), &p->packed));
    double seconds = bench_time(p->ctx, refresh, p);
    print_time(p, packed_product, limit);
    sateen_packed_destroy(p->packed);
    return seconds;
}

static void run_case(sateen_context *ctx, const stencil_case *c, pace limits)
{
    problem p = open_problem(ctx, c);
    double limit = p.matrix_bytes * limits.read, vector_limit = p.vector_bytes * limits.read;
    printf("%-15s %8.4f %8.4f", c->name, limit * 1e3, 2 * vector_limit * 1e3);
    print_time(&p, product, limit);
    print_time(&p, transposed_product, limit);
    bench_check(sateen_stencil_create_transpose(p.a, 0, &p.transpose));
    print_time(&p, transpose, p.matrix_bytes * limits.copy);
    if (!c->rectangular)
        bench_check(sateen_stencil_axpby(SATEEN_SCALAR(1), p.transpose, SATEEN_SCALAR(1), p.a));
    sateen_stencil_destroy(p.transpose);
    double general_refresh = print_packed(&p, SATEEN_GENERAL, limit), symmetric_refresh = 0;
    if (c->rectangular)
        printf(" %15s", "-");
    else
        symmetric_refresh = print_packed(&p, SATEEN_SYMMETRIC, limit);
    print_time(&p, inner, 2 * vector_limit);
    print_time(&p, axpy, vector_limit + p.vector_bytes * limits.copy);
    printf(" %8.3f", general_refresh * 1e3);
    if (!c->rectangular) printf(" %8.3f", symmetric_refresh * 1e3);
    putchar('\n');
    close_problem(&p);
}

int main(int argc, char **argv)
{
    bench_setup setup = bench_start(argc, argv);
    pace limits = measure_pace(setup.ctx);
    printf(
        "Reading: %.1f GB/s. Copying: %.1f GB/s, read plus written. Times are in ms, and each "
        "share is of the\nspeed at which the matrix is read or copied, or the vectors of inner and "
        "axpy.\n",
        1e-9 / limits.read, 2e-9 / limits.copy);
    printf("%-15s %8s %8s %15s %15s %15s %15s %15s %15s %15s %17s\n", "", "read A", "x and y",
           "product", "transposed", "transpose", "packed", "symmetric", "inner", "axpy",
           "refresh, sym.");
    FILE *cases = stencil_cases_open();
    for (stencil_case c; stencil_cases_next(&setup, cases, &c);) run_case(setup.ctx, &c, limits);
    fclose(cases);
    sateen_context_destroy(setup.ctx);
    return 0;
}
