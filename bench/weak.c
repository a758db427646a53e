/* Weak products and quotients beside their two limits: moving the bytes at the speed of a copy, and
 * doing the multiply-adds at the hardware's peak. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/integer.h"
#include "support/arithmetic.h"
#include "support/timing.h"

enum { ARRAY_BYTES = 1 << 27, VELOCITY_CELLS = 12 };

static const struct {
    const char *name;
    sateen_basis basis;
} cases[] = {
    {"1D-order-2", {SATEEN_BASIS_SERENDIPITY, 1, 2, 0}},
    {"2D-order-1", {SATEEN_BASIS_SERENDIPITY, 2, 1, 0}},
    {"2D-order-2", {SATEEN_BASIS_SERENDIPITY, 2, 2, 0}},
    {"2D-order-3", {SATEEN_BASIS_SERENDIPITY, 2, 3, 0}},
    {"2D-tensor-2", {SATEEN_BASIS_TENSOR, 2, 2, 0}},
    {"3D-order-1", {SATEEN_BASIS_SERENDIPITY, 3, 1, 0}},
    {"3D-order-2", {SATEEN_BASIS_SERENDIPITY, 3, 2, 0}},
    {"3D-order-3", {SATEEN_BASIS_SERENDIPITY, 3, 3, 0}},
    {"3D-tensor-2", {SATEEN_BASIS_TENSOR, 3, 2, 0}},
    {"3D-tensor-3", {SATEEN_BASIS_TENSOR, 3, 3, 0}},
    {"phase-2x2v-gkhybrid", {SATEEN_BASIS_GKHYBRID, 4, 1, 2}},
    {"phase-2x2v-order-2", {SATEEN_BASIS_SERENDIPITY, 4, 2, 2}},
    {"phase-3x2v-order-2", {SATEEN_BASIS_SERENDIPITY, 5, 2, 3}},
};

typedef struct {
    sateen_weak *plan;
    sateen_field factor, field, out;
} operation;

static void multiply(void *argument)
{
    operation *self = argument;
    bench_check(sateen_weak_multiply(self->plan, &self->factor, &self->field, &self->out, NULL));
}

static void divide(void *argument)
{
    operation *self = argument;
    bench_check(sateen_weak_divide(self->plan, &self->field, &self->factor, &self->out, NULL));
}

/* A smooth, positive field. Returns its bytes. */
static double fill(sateen_context *ctx, sateen_field *field)
{
    size_t bytes;
    bench_check(sateen_field_bytes(field, &bytes));
    bench_check(sateen_alloc(ctx, bytes, (void **)&field->data));
    int64_t modes = sateen_basis_size(&field->basis), done = modes * (int64_t)sizeof(double);
    double cell[SATEEN_MAX_MODES];
    for (int k = 0; k < modes; k++) cell[k] = k == 0 ? 3.0 : 0.01 * sin(k);
    bench_check(sateen_upload(ctx, field->data, cell, (size_t)done));
    for (; done < (int64_t)bytes; done *= 2)
        bench_check(sateen_copy(ctx, (char *)field->data + done, field->data,
                                (size_t)sateen_min(done, (int64_t)bytes - done)));
    return (double)bytes;
}

/* Three transforms between the cube of degrees and that of the Gauss points. */
static double product_multiply_adds(const sateen_basis *basis)
{
    int side = basis->order + 1, points = (3 * basis->order + 2) / 2;
    double count = 0;
    for (int j = 1; j <= basis->ndim; j++) count += pow(points, j) * pow(side, basis->ndim + 1 - j);
    return 3 * count;
}

/* Above order 1, a symmetric factorisation and two substitutions. */
static double quotient_multiply_adds(const sateen_basis *basis)
{
    double modes = sateen_basis_size(basis);
    return basis->order == 1 ? product_multiply_adds(basis) : modes * modes * (modes / 6 + 1);
}

static void print_row(const char *name, const char *what, double seconds, double moving,
                      double computing)
{
    printf("%-20s %-9s %9.3f ms %6.2f x a copy", name, what, 1e3 * seconds, seconds / moving);
    if (computing > 0) printf(" %6.2f x the peak's %.3f ms", seconds / computing, 1e3 * computing);
    putchar('\n');
}

static void time_case(sateen_context *ctx, const char *name, sateen_basis basis, double peak)
{
    sateen_basis configuration = sateen_basis_configuration(&basis);
    int cdim = configuration.ndim;
    double modes = sateen_basis_size(&basis), cells = ARRAY_BYTES / (modes * sizeof(double));
    double side = pow(cells / pow(VELOCITY_CELLS, basis.ndim - cdim), 1.0 / cdim);
    operation self = {.field = {.grid.ndim = basis.ndim, .basis = basis},
                      .factor = {.grid.ndim = cdim, .basis = configuration}};
    for (int j = 0; j < basis.ndim; j++) {
        self.field.grid.cells[j] = j < cdim ? llround(side) : VELOCITY_CELLS;
        self.field.grid.upper[j] = 1;
        if (j >= cdim) continue;
        self.factor.grid.cells[j] = llround(side);
        self.factor.grid.upper[j] = 1;
    }
    self.out = self.field;
    double bytes = fill(ctx, &self.field);
    double moved = bytes + fill(ctx, &self.factor) + fill(ctx, &self.out);
    double moving =
        moved / (2 * bytes) * bench_copy_time(ctx, self.out.data, self.field.data, (size_t)bytes);
    bench_check(sateen_weak_create(ctx, &basis, &self.plan));
    double cells_over_peak = cdim < basis.ndim ? 0 : bytes / (modes * sizeof(double)) / peak;
    print_row(name, "product", bench_time(ctx, multiply, &self), moving,
              cells_over_peak * product_multiply_adds(&basis));
    if (cdim == basis.ndim)
        print_row(name, "quotient", bench_time(ctx, divide, &self), moving,
                  cells_over_peak * quotient_multiply_adds(&basis));
    sateen_weak_destroy(self.plan);
    sateen_free(ctx, self.factor.data);
    sateen_free(ctx, self.field.data);
    sateen_free(ctx, self.out.data);
}

int main(int argc, char **argv)
{
    bench_setup setup = bench_start(argc, argv);
    double peak = bench_multiply_add_rate(setup.ctx);
    printf("The peak is %.0f billion multiply-adds a second.\n", peak / 1e9);
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++)
        if (bench_selected(&setup, cases[i].name))
            time_case(setup.ctx, cases[i].name, cases[i].basis, peak);
    sateen_context_destroy(setup.ctx);
    return 0;
}
