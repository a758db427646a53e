/* Kronecker products, which run as one pass for each factor, and differences. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "linalg/operator/factor.h"
#include "runtime/integer.h"

enum { SHORT_AXIS = 8 };

/* Makes the tables for plain or for transposed products, unless they exist. */
static sateen_status make_tables(sateen_operator *a, unsigned flags)
{
    sateen_kronecker *self = a->self;
    bool transposed = flags & SATEEN_TRANSPOSE;
    for (int k = 0; k < self->count; k++)
        if (!self->tables[transposed][k].re)
            SATEEN_TRY(sateen_sparse_table(
                &self->factors[k], transposed, *sateen_operator_input(a, flags).spaces,
                *sateen_operator_output(a, flags).spaces, &self->tables[transposed][k]));
    return SATEEN_OK;
}

/* The array between two passes. Along the axes of the passes to come it has the columns that those
 * read, ghosts included, so that one exchange serves all. */
static int add_intermediate(sateen_program *program, const sateen_space *to, int count,
                            const sateen_table *const *to_come)
{
    int begin[SATEEN_AXES] = {0}, extent[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        extent[axis] = (int)(to->axes[axis].end - to->axes[axis].begin);
        for (int k = 0; k < count; k++) {
            const sateen_pass_axis *later = &to_come[k]->axes[axis];
            if (later->slots == 0) continue;
            begin[axis] = later->column_begin;
            extent[axis] = (int)sateen_max(later->column_end - later->column_begin, 0);
        }
    }
    return sateen_program_add_box(program, SATEEN_ARRAY_TEMPORARY, begin, extent);
}

static void add_kronecker_steps(sateen_operator *a, const sateen_product_request *request)
{
    const sateen_kronecker *self = a->self;
    sateen_program *program = request->program;
    if (program->status != SATEEN_OK || !program->arrays[request->x->array].written ||
        !sateen_program_check(program, make_tables(a, request->flags)))
        return;
    const sateen_space *from = *sateen_operator_input(a, request->flags).spaces;
    const sateen_space *to = *sateen_operator_output(a, request->flags).spaces;
    bool conjugate = request->flags & SATEEN_CONJUGATE, reads_ghosts = false;
    double complex number = 1;
    const sateen_table *tables[SATEEN_AXES];
    int count = 0;
    /* With the first axis first, all passes can run slab by slab. But lanes run across a short last
     * axis, and its pass gathers the strided lines of x least often. */
    bool last_axis_first = from->axes[2].points < SHORT_AXIS;
    for (int i = 0; i < self->count; i++) {
        int k = last_axis_first ? i : self->count - 1 - i;
        const sateen_sparse *factor = &self->factors[k];
        if (factor->count == 0 || sateen_sparse_is_number(factor, from, to)) {
            number *= sateen_sparse_sum(factor);
            continue;
        }
        tables[count++] = &self->tables[request->flags & SATEEN_TRANSPOSE][k];
        for (int j = 0; j < factor->ndim; j++)
            reads_ghosts |= sateen_axis_is_split(&from->axes[factor->axes[j]]);
    }
    double complex factor = request->factor * (conjugate ? conj(number) : number);
    if (factor == 0) return;
    sateen_masked x = *request->x;
    if (count == 0) sateen_add_copy(program, factor, x, *request->y);
    if (reads_ghosts) x.array = sateen_add_ghosts(program, x.array);
    int first_step = program->step_count, input = x.array;
    for (int k = 0; k < count; k++) {
        sateen_masked y = *request->y;
        if (k + 1 < count)
            y = (sateen_masked){add_intermediate(program, to, count - k - 1, tables + k + 1), 0};
        sateen_add_pass(
            program, tables[k],
            &(sateen_pass_request){x, y, from, to, k + 1 < count ? 1 : factor, conjugate});
        x = y;
    }
    if (count > 1) sateen_chain_steps(program, first_step, input);
}

static void destroy_kronecker(sateen_operator *a)
{
    sateen_kronecker *self = a->self;
    for (int k = 0; k < self->count; k++) {
        sateen_sparse_release(&self->factors[k]);
        for (int transposed = 0; transposed < 2; transposed++)
            sateen_free(a->info.domain.spaces[0]->ctx, (void *)self->tables[transposed][k].re);
    }
}

static sateen_status invert_kronecker(sateen_operator *a, const unsigned *faces,
                                      sateen_operator **out)
{
    return sateen_kronecker_invert(a, *faces, SATEEN_BY_SIZE, out);
}

static sateen_status copy_diagonal(const sateen_sparse *factor, sateen_sparse *out)
{
    *out = (sateen_sparse){.ndim = factor->ndim, .axes = {factor->axes[0], factor->axes[1]}};
    for (const sateen_nonzero *entry = factor->entries; entry < factor->entries + factor->count;
         entry++)
        if (entry->row[0] == entry->column[0] && entry->row[1] == entry->column[1])
            SATEEN_TRY(sateen_sparse_add(out, *entry));
    return SATEEN_OK;
}

/* The product of the factors' diagonals takes one probe, however far the factors reach. */
static sateen_status write_kronecker_diagonal(sateen_operator *a, sateen_vector *const *out)
{
    const sateen_kronecker *self = a->self;
    sateen_space *space = *a->info.domain.spaces;
    sateen_sparse diagonals[SATEEN_AXES] = {0};
    sateen_status status = SATEEN_OK;
    for (int k = 0; status == SATEEN_OK && k < self->count; k++)
        status = copy_diagonal(&self->factors[k], &diagonals[k]);
    sateen_operator *product;
    SATEEN_TRY(sateen_kronecker_create(space, space, status, self->count, diagonals, &product));
    status = sateen_operator_probe_diagonal(product, out);
    sateen_operator_destroy(product);
    return status;
}

static sateen_status check_axes(const sateen_operator *a)
{
    const sateen_kronecker *self = a->self;
    const sateen_space *domain = *a->info.domain.spaces, *codomain = *a->info.codomain.spaces;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_axis *from = &domain->axes[axis], *to = &codomain->axes[axis];
        int covers = 0, direction = sateen_space_direction(domain, axis);
        for (int k = 0; k < self->count; k++)
            for (int i = 0; i < self->factors[k].ndim; i++)
                covers += self->factors[k].axes[i] == axis;
        if (covers > 1)
            return sateen_fail(SATEEN_INVALID, "two factors cover direction %d", direction);
        if (covers == 0 &&
            (from->points != to->points || from->begin != to->begin || from->end != to->end))
            return sateen_fail(SATEEN_INVALID,
                               "no factor covers direction %d, but domain and "
                               "codomain differ in its points",
                               direction);
        if (covers && sateen_axis_is_split(from) && !domain->options.comm)
            return sateen_fail(SATEEN_INVALID,
                               "the domain owns only some points of direction %d, "
                               "and has no communicator",
                               direction);
    }
    return SATEEN_OK;
}

static void describe(sateen_operator *a)
{
    sateen_kronecker *self = a->self;
    const sateen_space *domain = *a->info.domain.spaces, *codomain = *a->info.codomain.spaces;
    char *end = stpcpy(self->kind, self->count ? "Kronecker " : "Kronecker");
    for (int k = self->count - 1; k >= 0; k--) {
        const sateen_sparse *factor = &self->factors[k];
        for (int i = 0; i < factor->ndim; i++) {
            *end++ = i ? ',' : '(';
            *end++ = (char)('0' + sateen_space_direction(domain, factor->axes[i]));
            a->reach[factor->axes[i]] = sateen_sparse_reach(factor, i, domain, codomain);
        }
        *end++ = ')';
        a->checksums[factor->axes[0]] = sateen_sparse_checksum(factor);
    }
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (domain->shifts[axis] != codomain->shifts[axis] && a->reach[axis] == 0)
            a->reach[axis] = domain->axes[axis].points;
    a->info.kind = self->kind;
    a->info.kronecker_factors = self->count;
}

static int compare_factors(const void *first, const void *second)
{
    return ((const sateen_sparse *)second)->axes[0] - ((const sateen_sparse *)first)->axes[0];
}

sateen_status sateen_kronecker_create(sateen_space *domain, sateen_space *codomain,
                                      sateen_status status, int count, sateen_sparse *factors,
                                      sateen_operator **out)
{
    static const sateen_operator_type type = {"Kronecker", add_kronecker_steps, destroy_kronecker,
                                              invert_kronecker, write_kronecker_diagonal};
    sateen_operator *a = NULL;
    if (status == SATEEN_OK)
        status = sateen_operator_start(&type, sizeof(sateen_kronecker), SATEEN_SPACES(domain),
                                       SATEEN_SPACES(codomain), &a);
    if (status == SATEEN_OK) {
        sateen_kronecker *self = a->self;
        qsort(factors, count, sizeof *factors, compare_factors);
        memcpy(self->factors, factors, count * sizeof *factors);
        self->count = count;
        status = check_axes(a);
    } else {
        for (int k = 0; k < count; k++) sateen_sparse_release(&factors[k]);
    }
    if (status == SATEEN_OK) status = make_tables(a, 0);
    if (status == SATEEN_OK) describe(a);
    return sateen_operator_deliver(sateen_space_comm(domain ? domain : codomain), status, a, out);
}

static sateen_status check_spaces(const sateen_space *domain, const sateen_space *codomain)
{
    if (!domain || !codomain)
        return sateen_fail(SATEEN_INVALID, "the %s is NULL", domain ? "codomain" : "domain");
    return sateen_space_check_alike(domain, "the domain", codomain, "the codomain");
}

static sateen_status read_factors(const sateen_space *domain, const sateen_space *codomain,
                                  int count, const sateen_factor *factors, sateen_sparse *matrices)
{
    SATEEN_TRY(check_spaces(domain, codomain));
    if (count < 0 || count > domain->options.ndim)
        return sateen_fail(SATEEN_INVALID, "there are %d factors for %d directions", count,
                           domain->options.ndim);
    if (count && !factors) return sateen_fail(SATEEN_INVALID, "factors is NULL");
    for (int k = 0; k < count; k++) {
        sateen_status status = sateen_sparse_read(&factors[k], domain, codomain, &matrices[k]);
        if (status != SATEEN_OK)
            return sateen_fail(status, "factor %d: %s", k, sateen_last_error());
    }
    return SATEEN_OK;
}

sateen_status sateen_operator_kronecker(sateen_space *domain, sateen_space *codomain, int count,
                                        const sateen_factor *factors, sateen_operator **out)
{
    sateen_sparse matrices[SATEEN_AXES] = {0};
    sateen_status status = read_factors(domain, codomain, count, factors, matrices);
    return sateen_kronecker_create(domain, codomain, status,
                                   status == SATEEN_OK ? count : SATEEN_AXES, matrices, out);
}

static sateen_status make_difference(const sateen_space *domain, const sateen_space *codomain,
                                     int direction, sateen_sparse *matrix)
{
    SATEEN_TRY(check_spaces(domain, codomain));
    const sateen_space_options *from = &domain->options;
    if (direction < 0 || direction >= from->ndim)
        return sateen_fail(SATEEN_INVALID, "direction is %d, but the spaces have %d", direction,
                           from->ndim);
    int64_t columns = from->points[direction], rows = columns - !from->periodic[direction];
    if (columns > SATEEN_MOST_FACTOR_POINTS)
        return sateen_fail(SATEEN_INVALID, "direction %d has more than 2^29 points", direction);
    if (codomain->options.points[direction] != rows)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: the differences of %" PRId64 " points are %" PRId64
                           ", but the codomain has %" PRId64,
                           direction, columns, rows, codomain->options.points[direction]);
    *matrix = (sateen_sparse){.ndim = 1, .axes = {direction + SATEEN_AXES - from->ndim}};
    for (int32_t row = 0; row < rows; row++) {
        SATEEN_TRY(sateen_sparse_add(matrix, (sateen_nonzero){{row}, {row}, -1}));
        SATEEN_TRY(sateen_sparse_add(matrix, (sateen_nonzero){{row}, {(row + 1) % columns}, 1}));
    }
    return SATEEN_OK;
}

sateen_status sateen_operator_difference(sateen_space *domain, sateen_space *codomain,
                                         int direction, sateen_operator **out)
{
    sateen_sparse matrix = {0};
    sateen_status status = make_difference(domain, codomain, direction, &matrix);
    SATEEN_TRY(sateen_kronecker_create(domain, codomain, status, 1, &matrix, out));
    (*out)->info.kind = "difference";
    return SATEEN_OK;
}
