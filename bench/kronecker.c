/* Kronecker products and solves, beside the time of one copy of the vector. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "linalg/operator/factor.h"
#include "runtime/integer.h"
#include "support/timing.h"

typedef struct {
    char name[32];
    int64_t points[3], degree;
    bool periodic;
} kronecker_case;

typedef struct {
    sateen_operator *a;
    unsigned flags;
    sateen_vector *x, *y;
} product;

static void apply(void *argument)
{
    const product *p = argument;
    bench_check(sateen_operator_apply(p->a, p->flags, SATEEN_BLOCKS(p->x), SATEEN_BLOCKS(p->y)));
}

static void print_time(product p, sateen_operator *a, unsigned flags)
{
    p.a = a;
    p.flags = flags;
    printf(" %10.4f", 1e3 * bench_time(sateen_space_context(sateen_vector_space(p.x)), apply, &p));
}

/* A random matrix with a large diagonal, along `ndim` directions from `first` on. */
static sateen_factor random_factor(sateen_context *host, const kronecker_case *c, int first,
                                   int ndim)
{
    sateen_space_options options = {.struct_size = sizeof options, .ndim = ndim};
    int64_t slots = 1;
    for (int k = 0; k < ndim; k++) {
        options.points[k] = c->points[first + k];
        options.pads[k] = c->points[first + k] > 1 ? c->degree : 0;
        options.periodic[k] = c->periodic;
        slots *= 2 * options.pads[k] + 1;
    }
    sateen_space *space;
    sateen_stencil *matrix;
    bench_check(sateen_space_create(host, &options, &space));
    bench_check(sateen_stencil_create(space, space, NULL, &matrix));
    sateen_box layout = sateen_space_layout(space);
    for (int64_t i = 0; i < sateen_box_volume(&layout) * slots; i++)
        sateen_stencil_describe(matrix)->data[i] =
            (i % slots == slots / 2) + drand48() / (double)slots;
    sateen_space_destroy(space);
    return (sateen_factor){.ndim = ndim, .directions = {first, first + 1}, .stencil = matrix};
}

/* The factor of direction `plane` covers the next one too. It may be negative. */
static sateen_operator *random_product(sateen_space *space, const kronecker_case *c, int plane)
{
    sateen_context *host;
    sateen_factor factors[3];
    sateen_operator *a;
    int count = 0;
    bench_check(sateen_context_create(NULL, &host));
    for (int j = 0; j < 3; j += factors[count++].ndim)
        factors[count] = random_factor(host, c, j, j == plane ? 2 : 1);
    bench_check(sateen_operator_kronecker(space, space, count, factors, &a));
    for (int k = 0; k < count; k++) sateen_stencil_destroy((sateen_stencil *)factors[k].stencil);
    sateen_context_destroy(host);
    return a;
}

static void print_inverse(product p, sateen_operator *a, sateen_inverse_method method,
                          bool is_feasible)
{
    if (!is_feasible) {
        printf(" %10s", "-");
        return;
    }
    sateen_operator *inverse;
    bench_check(sateen_kronecker_invert(a, 0, method, &inverse));
    print_time(p, inverse, 0);
    if (method == SATEEN_BY_SIZE) print_time(p, inverse, SATEEN_TRANSPOSE);
    sateen_operator_destroy(inverse);
}

static void run_case(sateen_context *ctx, const kronecker_case *c)
{
    enum { MOST_PLANE_ROWS = 1 << 16, MOST_DENSE_WORK = 1 << 27 };
    const int64_t *n = c->points, points = n[0] * n[1] * n[2];
    sateen_space_options options = {.struct_size = sizeof options, .ndim = 3};
    for (int j = 0; j < 3; j++) {
        options.points[j] = n[j];
        options.pads[j] = n[j] > 1 ? c->degree : 1;
        options.periodic[j] = c->periodic;
    }
    sateen_space *space;
    product p;
    bench_check(sateen_space_create(ctx, &options, &space));
    bench_check(sateen_vector_create(space, &p.x));
    bench_check(sateen_vector_create(space, &p.y));
    double *values = malloc(points * sizeof *values);
    for (int64_t i = 0; values && i < points; i++) values[i] = drand48();
    bench_check(sateen_vector_upload(p.x, values));
    free(values);
    printf("%-18s %10.4f", c->name,
           1e3 * bench_copy_time(ctx, sateen_vector_data(p.y), sateen_vector_data(p.x),
                                 points * sizeof(double)));

    sateen_operator *a = random_product(space, c, -1);
    print_time(p, a, 0);
    print_time(p, a, SATEEN_TRANSPOSE);
    for (int plane = 0; plane < 2; plane++) {
        if (n[plane] * n[plane + 1] > MOST_PLANE_ROWS) {
            printf(" %10s %10s", "-", "-");
            continue;
        }
        sateen_operator *planar = random_product(space, c, plane);
        print_time(p, planar, 0);
        print_time(p, planar, SATEEN_TRANSPOSE);
        sateen_operator_destroy(planar);
    }
    int64_t longest = sateen_max(n[0], sateen_max(n[1], n[2]));
    print_inverse(p, a, SATEEN_BY_SIZE, true);
    print_inverse(p, a, SATEEN_BY_SWEEPS, true);
    print_inverse(p, a, SATEEN_BY_DENSE_INVERSES, points * longest <= MOST_DENSE_WORK);
    printf("\n");
    sateen_operator_destroy(a);
    sateen_vector_destroy(p.x);
    sateen_vector_destroy(p.y);
    sateen_space_destroy(space);
}

static bool read_case(char *line, kronecker_case *c)
{
    int length;
    if (sscanf(line, "%31s%n", c->name, &length) != 1 || c->name[0] == '#') return false;
    char *at = line + length;
    for (int j = 0; j < 3; j++) c->points[j] = strtol(at + 1, &at, 10);
    c->degree = strtol(at, &at, 10);
    c->periodic = !strstr(at, "open");
    return true;
}

int main(int argc, char **argv)
{
    bench_setup setup = bench_start(argc, argv);
    FILE *cases = fopen("bench/inputs/kronecker.txt", "re");
    if (!cases) {
        perror("bench/inputs/kronecker.txt");
        return EXIT_FAILURE;
    }
    static const char *const headings[] = {"copy",       "product",   "transposed", "2D x 1D",
                                           "transposed", "1D x 2D",   "transposed", "solve",
                                           "transposed", "by sweeps", "by dense"};
    printf("%-18s", "ms");
    for (size_t k = 0; k < SATEEN_LENGTH(headings); k++) printf(" %10s", headings[k]);
    printf("\n");
    kronecker_case c;
    for (char line[128]; fgets(line, sizeof line, cases);)
        if (read_case(line, &c) && bench_selected(&setup, c.name)) run_case(setup.ctx, &c);
    fclose(cases);
    sateen_context_destroy(setup.ctx);
    return 0;
}
