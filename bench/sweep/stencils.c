/* The sweep's operations on stencil matrices and vectors. */
#include "sweep/sweep.h"

typedef struct {
    sateen_stencil *a, *transposed;
    sateen_packed *packed;
    sateen_operator *applied;
    sateen_vector *x, *y;
} subject;

static void multiply(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_dot(s->a, s->x, s->y));
}

static void multiply_transposed(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_apply(s->a, SATEEN_TRANSPOSE, SATEEN_SCALAR(1), s->x,
                                     SATEEN_SCALAR(0), s->y));
}

static void multiply_packed(void *argument)
{
    subject *s = argument;
    bench_check(sateen_packed_dot(s->packed, s->x, s->y));
}

static void refresh(void *argument)
{
    subject *s = argument;
    bench_check(sateen_packed_refresh(s->packed, s->a));
}

static void transpose(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_transpose(s->a, 0, s->transposed));
}

static void add_matrices(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_axpby(SATEEN_SCALAR(0.5), s->a, SATEEN_SCALAR(0.5), s->transposed));
}

static void scale_matrix(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_scale(SATEEN_SCALAR(-1), s->transposed));
}

static void take_diagonal(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_diagonal(s->a, SATEEN_DIAGONAL_WRAPPED, s->y));
}

static void update_ghost_rows(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_update_ghosts(s->transposed));
}

static void assemble_matrix(void *argument)
{
    subject *s = argument;
    bench_check(sateen_stencil_assemble(s->transposed));
}

static void pack(void *argument)
{
    subject *s = argument;
    sateen_operator *packed;
    bench_check(sateen_operator_pack(s->a, NULL, &packed));
    sateen_operator_destroy(packed);
}

static void export_csr(void *argument)
{
    subject *s = argument;
    sateen_csr csr;
    bench_check(sateen_stencil_to_csr(s->a, &csr));
    sateen_csr_release(&csr);
}

static void apply(void *argument)
{
    subject *s = argument;
    bench_check(sateen_operator_apply(s->applied, 0, SATEEN_BLOCKS(s->x), SATEEN_BLOCKS(s->y)));
}

static void copy_vector(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_copy(s->x, s->y));
}

static void scale_vector(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_scale(SATEEN_SCALAR(-1), s->y));
}

static void update_ghosts(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_update_ghosts(s->y));
}

static void assemble_vector(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_assemble(s->y));
}

static void add_vectors(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_axpy(SATEEN_SCALAR(0.5), s->x, s->y));
}

static void take_inner(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_inner(s->x, s->y, &(sateen_scalar){0}));
}

static void take_norm(void *argument)
{
    subject *s = argument;
    bench_check(sateen_vector_norm(s->x, &(double){0}));
}

/* Draws the points, and makes a space with two filled vectors. Gives a vector's owned and whole
 * bytes. */
static sateen_space *draw_space(sweep_case *c, sateen_space_options options, int64_t slots,
                                subject *s, double *owned, double *whole)
{
    bool is_complex = options.type == SATEEN_COMPLEX;
    *owned = (is_complex ? 2 : 1) * sizeof(double);
    sweep_draw_extents(c, options.ndim, *owned * (double)slots, 1, options.points);
    sweep_describe(c, options.ndim, options.points, "pads %d %d %d, %s", (int)options.pads[0],
                   (int)options.pads[1], (int)options.pads[2], is_complex ? "complex" : "real");
    sateen_space *space;
    bench_check(sateen_space_create(c->ctx, &options, &space));
    sateen_box layout = sateen_space_layout(space);
    *whole = *owned * (double)sateen_box_volume(&layout);
    *owned *= (double)sateen_box_volume(&sateen_space_describe(space)->owned);
    bench_check(sateen_vector_create(space, &s->x));
    bench_check(sateen_vector_create(space, &s->y));
    sweep_fill(c->ctx, sateen_vector_data(s->x), (size_t)*whole);
    return space;
}

static void release(sateen_space *space, subject s)
{
    sateen_packed_destroy(s.packed);
    sateen_stencil_destroy(s.a);
    sateen_stencil_destroy(s.transposed);
    sateen_vector_destroy(s.x);
    sateen_vector_destroy(s.y);
    sateen_space_destroy(space);
}

static void time_operators(const sweep_case *c, subject s, double matrix, double vector)
{
    sateen_operator *a;
    bench_check(sateen_operator_stencil(s.a, &a));
    bench_check(sateen_operator_compose(2, (sateen_operator *[]){a, a}, &s.applied));
    sweep_time(c, "composition", apply, &s, 2 * (matrix + 2 * vector));
    sateen_operator_destroy(s.applied);
    bench_check(sateen_operator_jacobi(a, &s.applied));
    sweep_time(c, "Jacobi", apply, &s, 3 * vector);
    sateen_operator_destroy(s.applied);
    sateen_operator_destroy(a);
}

static void time_matrices(sweep_case *c, sateen_space_options options)
{
    int64_t slots = 1;
    for (int j = 0; j < options.ndim; j++) slots *= 2 * options.pads[j] + 1;
    subject s = {0};
    double owned, whole;
    sateen_space *space = draw_space(c, options, slots, &s, &owned, &whole);
    bench_check(sateen_stencil_create(space, space, NULL, &s.a));
    bench_check(sateen_stencil_create(space, space, NULL, &s.transposed));
    sweep_fill(c->ctx, sateen_stencil_describe(s.a)->data, (size_t)(whole * (double)slots));
    bench_check(sateen_packed_create(s.a, NULL, &s.packed));
    double matrix = owned * (double)slots, packed = (double)sateen_packed_describe(s.packed)->bytes;
    sweep_time(c, "product", multiply, &s, matrix + 2 * owned);
    sweep_time(c, "transposed product", multiply_transposed, &s, matrix + 2 * owned);
    sweep_time(c, "packed product", multiply_packed, &s, packed + 2 * owned);
    sweep_time(c, "refresh", refresh, &s, matrix + packed);
    sweep_time(c, "transpose", transpose, &s, 2 * matrix);
    sweep_time(c, "matrix sum", add_matrices, &s, 3 * whole * (double)slots);
    sweep_time(c, "matrix scale", scale_matrix, &s, 2 * whole * (double)slots);
    sweep_time(c, "ghost rows", update_ghost_rows, &s, (whole - owned) * (double)slots);
    sweep_time(c, "matrix assemble", assemble_matrix, &s, (whole - owned) * (double)slots);
    /* Memory is read in lines of 8 doubles. */
    sweep_time(c, "diagonal", take_diagonal, &s, owned * (double)(1 + sateen_min(slots, 8)));
    time_operators(c, s, matrix, owned);
    if (c->size < SWEEP_LARGE) { /* These set something up, once. */
        sweep_time(c, "pack", pack, &s, 2 * matrix);
        sweep_time(c, "to CSR", export_csr, &s, 3 * matrix);
    }
    release(space, s);
}

static void time_vectors(sweep_case *c, sateen_space_options options)
{
    subject s = {0};
    double owned, whole;
    sateen_space *space = draw_space(c, options, 1, &s, &owned, &whole);
    sweep_time(c, "axpy", add_vectors, &s, 3 * whole);
    sweep_time(c, "copy", copy_vector, &s, 2 * whole);
    sweep_time(c, "scale", scale_vector, &s, 2 * whole);
    sweep_time(c, "ghosts", update_ghosts, &s, whole - owned);
    sweep_time(c, "vector assemble", assemble_vector, &s, whole - owned);
    sweep_time(c, "inner", take_inner, &s, 2 * owned);
    sweep_time(c, "norm", take_norm, &s, owned);
    release(space, s);
}

void sweep_stencils(sweep_case *c)
{
    sateen_space_options options = *SATEEN_SPACE_OPTIONS(.ndim = sweep_draw(c, 1, 3));
    options.type = sweep_draw(c, 0, 3) ? SATEEN_REAL : SATEEN_COMPLEX;
    for (int j = 0; j < options.ndim; j++) {
        options.pads[j] = sweep_draw(c, 1, 4);
        options.periodic[j] = sweep_draw(c, 0, 1);
    }
    time_matrices(c, options);
    time_vectors(c, options);
}
