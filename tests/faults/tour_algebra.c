/* The stages of stencil matrices, operators and solvers. */
#include "faults/tour.h"

enum { ROWS = 9, COLUMNS = 4 };

/* A positive definite Kronecker product of the bands (1, 4, 1), with a vector on either side. */
typedef struct {
    sateen_space *space;
    sateen_stencil *a;
    sateen_vector *x, *y;
} problem;

static void release_problem(problem *p)
{
    sateen_vector_destroy(p->y);
    sateen_vector_destroy(p->x);
    sateen_stencil_destroy(p->a);
    sateen_space_destroy(p->space);
}
#define OWNED_PROBLEM(name) __attribute__((cleanup(release_problem))) problem name = {0}

static sateen_status make_problem(tour *t, problem *p)
{
    SATEEN_TRY(sateen_space_create(t->ctx,
                                   SATEEN_SPACE_OPTIONS(.ndim = 2, .points = {ROWS, COLUMNS},
                                                        .pads = {1, 1}, .periodic = {true},
                                                        .comm = t->comm),
                                   &p->space));
    SATEEN_TRY(sateen_stencil_create(p->space, p->space, NULL, &p->a));
    SATEEN_TRY(tour_vector(p->space, &p->x));
    SATEEN_TRY(tour_vector(p->space, &p->y));
    const double band[] = {1, 4, 1};
    double entries[(ROWS + 2) * (COLUMNS + 2)][3][3];
    for (size_t row = 0; row < SATEEN_LENGTH(entries); row++)
        for (int slot = 0; slot < 9; slot++)
            entries[row][slot / 3][slot % 3] = band[slot / 3] * band[slot % 3];
    sateen_box layout = sateen_space_layout(p->space);
    return sateen_upload(t->ctx, sateen_stencil_describe(p->a)->data, entries,
                         (size_t)sateen_box_volume(&layout) * sizeof *entries);
}

static sateen_status edit_and_export(tour *t, problem *p, sateen_stencil *b)
{
    const int64_t *corner = sateen_space_describe(p->space)->owned.begin;
    SATEEN_TRY(sateen_stencil_set(b, 1, corner, corner, &(double){3}));
    SATEEN_TRY(sateen_stencil_add(b, 1, corner, corner, &(double){2}));
    SATEEN_TRY(sateen_stencil_assemble(b));
    SATEEN_TRY(sateen_stencil_axpby(SATEEN_SCALAR(2), p->a, SATEEN_SCALAR(1), b));
    SATEEN_TRY(sateen_stencil_diagonal(b, SATEEN_DIAGONAL_INVERSE, p->y));
    SATEEN_TRY(tour_record_vector(t, p->y));
    double dense[ROWS * COLUMNS * ROWS * COLUMNS] = {0};
    SATEEN_TRY(sateen_stencil_to_dense(b, dense));
    tour_record_host(t, dense, sizeof dense);
    __attribute__((cleanup(sateen_csr_release))) sateen_csr csr = {0};
    SATEEN_TRY(sateen_stencil_to_csr(b, &csr));
    tour_record_host(t, csr.values, (size_t)csr.row_starts[csr.rows] * sizeof *csr.values);
    return SATEEN_OK;
}

sateen_status tour_stencils(tour *t)
{
    OWNED_PROBLEM(p);
    OWNED(stencil, transpose);
    OWNED(packed, symmetric);
    OWNED(packed, general);
    SATEEN_TRY(make_problem(t, &p));
    SATEEN_TRY(sateen_vector_assemble(p.x));
    SATEEN_TRY(sateen_vector_update_ghosts(p.x));
    SATEEN_TRY(sateen_stencil_dot(p.a, p.x, p.y));
    SATEEN_TRY(
        sateen_stencil_apply(p.a, SATEEN_TRANSPOSE, SATEEN_SCALAR(2), p.y, SATEEN_SCALAR(1), p.x));
    sateen_scalar inner;
    SATEEN_TRY(sateen_vector_inner(p.x, p.y, &inner));
    tour_record_host(t, &inner, sizeof inner);
    SATEEN_TRY(sateen_stencil_create_transpose(p.a, 0, &transpose));
    SATEEN_TRY(edit_and_export(t, &p, transpose));

    SATEEN_TRY(
        sateen_packed_create(p.a, SATEEN_PACKED_OPTIONS(.symmetry = SATEEN_SYMMETRIC), &symmetric));
    SATEEN_TRY(sateen_packed_dot(symmetric, p.x, p.y));
    SATEEN_TRY(sateen_stencil_scale(SATEEN_SCALAR(0), p.a));
    SATEEN_TRY(
        sateen_packed_create(p.a, SATEEN_PACKED_OPTIONS(.flags = SATEEN_TRANSPOSE), &general));
    SATEEN_TRY(sateen_packed_refresh(general, transpose));
    SATEEN_TRY(sateen_packed_dot(general, p.y, p.x));
    return tour_record_vector(t, p.x);
}

static sateen_status record_product(tour *t, problem *p, sateen_operator *a, unsigned flags)
{
    SATEEN_TRY(sateen_operator_apply(a, flags, SATEEN_BLOCKS(p->x), SATEEN_BLOCKS(p->y)));
    return tour_record_vector(t, p->y);
}

static sateen_status copy_first_block(void *user, unsigned flags, sateen_blocks x, sateen_blocks y)
{
    return sateen_vector_copy(x.vectors[0], y.vectors[0]);
}

static sateen_status apply_blocks(tour *t, problem *p, sateen_operator *a)
{
    OWNED(operator, identity);
    OWNED(operator, zero);
    OWNED(operator, callback);
    OWNED(operator, row);
    OWNED(operator, column);
    OWNED(operator, product);
    const sateen_spaces spaces = SATEEN_SPACES(p->space);
    SATEEN_TRY(sateen_operator_identity(spaces, &identity));
    SATEEN_TRY(sateen_operator_zero(spaces, spaces, &zero));
    SATEEN_TRY(sateen_operator_callback(
        spaces, spaces, SATEEN_APPLY_OPTIONS(.apply = copy_first_block), &callback));
    SATEEN_TRY(sateen_operator_blocks(1, 3, (sateen_operator *[]){a, callback, zero}, &row));
    SATEEN_TRY(sateen_operator_blocks(3, 1, (sateen_operator *[]){identity, a, a}, &column));
    SATEEN_TRY(sateen_operator_compose(2, (sateen_operator *[]){row, column}, &product));
    return record_product(t, p, product, 0);
}

sateen_status tour_operators(tour *t)
{
    OWNED_PROBLEM(p);
    OWNED(operator, stencil);
    OWNED(operator, packed);
    OWNED(operator, kronecker);
    OWNED(operator, difference);
    OWNED(operator, diagonal);
    OWNED(operator, mask);
    OWNED(operator, sum);
    OWNED(operator, transpose);
    OWNED(operator, masked);
    OWNED(operator, inverse);
    SATEEN_TRY(make_problem(t, &p));
    SATEEN_TRY(sateen_operator_stencil(p.a, &stencil));
    SATEEN_TRY(sateen_operator_pack(p.a, NULL, &packed));
    const double dense[COLUMNS][COLUMNS] = {{2, 1}, {0, 3, 1}, {0, 0, 4, 1}, {0, 0, 0, 5}};
    SATEEN_TRY(sateen_operator_kronecker(
        p.space, p.space, 1, &(sateen_factor){.ndim = 1, .directions = {1}, .dense = *dense},
        &kronecker));
    SATEEN_TRY(sateen_operator_difference(p.space, p.space, 0, &difference));
    SATEEN_TRY(sateen_operator_diagonal(SATEEN_BLOCKS(p.x), &diagonal));
    SATEEN_TRY(sateen_operator_sum(
        5, NULL, (sateen_operator *[]){stencil, packed, kronecker, difference, diagonal}, &sum));
    SATEEN_TRY(sateen_operator_transpose(sum, SATEEN_TRANSPOSE, &transpose));
    SATEEN_TRY(record_product(t, &p, transpose, 0));
    SATEEN_TRY(sateen_operator_get_diagonal(sum, SATEEN_BLOCKS(p.y)));
    SATEEN_TRY(tour_record_vector(t, p.y));

    SATEEN_TRY(
        sateen_operator_mask(SATEEN_SPACES(p.space), &(unsigned){SATEEN_LOWER_FACE(1)}, &mask));
    SATEEN_TRY(sateen_operator_compose(3, (sateen_operator *[]){mask, packed, mask}, &masked));
    SATEEN_TRY(sateen_operator_inverse(masked, &inverse));
    SATEEN_TRY(record_product(t, &p, inverse, 0));
    return apply_blocks(t, &p, stencil);
}

static sateen_status solve(tour *t, problem *p, sateen_operator *a,
                           const sateen_solver_options *options)
{
    OWNED(solver, solver);
    SATEEN_TRY(sateen_solver_create(a, options, &solver));
    SATEEN_TRY(sateen_solve(solver, SATEEN_BLOCKS(p->x), SATEEN_BLOCKS(p->y),
                            SATEEN_SOLVE_OPTIONS(.rtol = 0.1), NULL));
    return tour_record_vector(t, p->y);
}

sateen_status tour_solvers(tour *t)
{
    OWNED_PROBLEM(p);
    OWNED(operator, kronecker);
    OWNED(operator, a);
    OWNED(operator, jacobi);
    OWNED(operator, scaled);
    SATEEN_TRY(make_problem(t, &p));
    SATEEN_TRY(sateen_operator_pack(p.a, NULL, &kronecker));
    /* One changed entry leaves a symmetric matrix that has no factors. */
    const int64_t *corner = sateen_space_describe(p.space)->owned.begin;
    SATEEN_TRY(sateen_stencil_add(p.a, 1, corner, corner, &(double){2}));
    SATEEN_TRY(sateen_operator_pack(p.a, NULL, &a));
    SATEEN_TRY(sateen_operator_jacobi(a, &jacobi));
    SATEEN_TRY(sateen_operator_scaled_inverse(a, kronecker, &scaled));
    SATEEN_TRY(solve(t, &p, a, SATEEN_SOLVER_OPTIONS(.preconditioner = scaled)));
    SATEEN_TRY(solve(t, &p, a,
                     SATEEN_SOLVER_OPTIONS(.method = SATEEN_BICGSTAB, .preconditioner = jacobi)));
    return solve(t, &p, a, SATEEN_SOLVER_OPTIONS(.method = SATEEN_GMRES, .restart = 3));
}
