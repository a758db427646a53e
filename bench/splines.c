/* Mass operators, projection and evaluation with a weight and a function that do not separate.
 * peers/splines_psydac.py times the same assembly and projection. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/timing.h"

static const char *const ROWS = "bench/inputs/splines.txt";
static const char *const WEIGHT = "2 + sin(3*x0*x1 + x2)";
static const char *const FUNCTION = "exp(-4*((x0 - 0.5)^2 + x1*x2)) * cos(3*x0*x1 + x2)";

typedef struct {
    sateen_context *ctx;
    sateen_spline_space *space;
    sateen_vector *x, *y;
    sateen_mass *mass;
    sateen_operator *matrix;
    sateen_spline_projection *projection;
    int64_t count;
    double *points, *values, *gradients;
    sateen_spline_line lines[3];
} subject;

static sateen_function *parse(const char *formula)
{
    sateen_function *function;
    bench_check(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = 3, .formulas = &formula), &function));
    return function;
}

static void update(void *argument)
{
    const subject *self = argument;
    bench_check(sateen_mass_update(self->mass, NULL));
}

static void multiply(void *argument)
{
    const subject *self = argument;
    bench_check(
        sateen_operator_apply(self->matrix, 0, SATEEN_BLOCKS(self->x), SATEEN_BLOCKS(self->y)));
}

static void project(void *argument)
{
    const subject *self = argument;
    bench_check(sateen_spline_projection_run(self->projection, NULL, &self->x));
}

static void scatter(void *argument)
{
    const subject *self = argument;
    bench_check(sateen_spline_evaluate(self->space, self->x, self->count, self->points,
                                       self->values, self->gradients));
}

static void evaluate_grid(void *argument)
{
    const subject *self = argument;
    bench_check(sateen_spline_evaluate_grid(self->space, self->x, self->lines, self->values));
}

static void time_projection(subject *self)
{
    sateen_function *function = parse(FUNCTION);
    double start = bench_now();
    bench_check(sateen_spline_projection_create(
        self->ctx, SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &self->space, .function = function),
        &self->projection));
    double setup = bench_now() - start;
    printf("  L2 projection        %10.4f ms   set-up %.1f ms\n",
           1e3 * bench_time(self->ctx, project, self), 1e3 * setup);
    sateen_spline_projection_destroy(self->projection);
    sateen_function_destroy(function);
}

static double time_product(subject *self)
{
    bench_check(sateen_mass_operator(self->mass, &self->matrix));
    double seconds = bench_time(self->ctx, multiply, self);
    sateen_operator_destroy(self->matrix);
    return seconds;
}

static void time_mass(subject *self, sateen_mass_form form)
{
    sateen_function *weight = parse(WEIGHT);
    double start = bench_now();
    bench_check(sateen_mass_create(self->ctx,
                                   SATEEN_MASS_OPTIONS(.domains = &self->space, .weight = weight,
                                                       .form = form, .updatable = true),
                                   &self->mass));
    double setup = bench_now() - start, refill = bench_time(self->ctx, update, self);
    printf("  %-11s product  %10.4f ms   set-up %.1f ms\n", sateen_mass_form_name(form),
           1e3 * time_product(self), 1e3 * setup);
    printf("  %-11s update   %10.4f ms", sateen_mass_form_name(form), 1e3 * refill);
    if (form == SATEEN_MASS_STORED) {
        const sateen_stencil_info *info =
            sateen_stencil_describe(sateen_mass_block_matrix(self->mass, 0, 0));
        int64_t entries =
            sateen_box_volume(&sateen_space_describe(info->codomain)->owned) * info->strides[2];
        double write = bench_write_time(self->ctx, info->data, (size_t)entries * sizeof(double));
        printf("   %.2f x writing the entries (%.4f ms)", refill / write, 1e3 * write);
    }
    printf("\n");
    sateen_mass_destroy(self->mass);
    sateen_function_destroy(weight);
}

static void time_evaluation(subject *self)
{
    enum { LINE_POINTS = 128, COUNT = LINE_POINTS * LINE_POINTS * LINE_POINTS };
    size_t bytes = 3 * sizeof(double) * COUNT;
    double *host = malloc(bytes), line[LINE_POINTS], *gradients;
    for (int i = 0; i < LINE_POINTS; i++) line[i] = (i + 0.5) / LINE_POINTS;
    for (int j = 0; j < 3; j++)
        self->lines[j] = (sateen_spline_line){.count = LINE_POINTS, .points = line};
    self->count = COUNT;
    bench_check(sateen_alloc(self->ctx, bytes, (void **)&self->points));
    bench_check(sateen_alloc(self->ctx, bytes, (void **)&gradients));
    bench_check(sateen_alloc(self->ctx, bytes / 3, (void **)&self->values));
    for (int is_sorted = 0; is_sorted < 2; is_sorted++) {
        for (int64_t i = 0; i < COUNT; i++)
            for (int64_t j = 2, rest = i; j >= 0; j--, rest /= LINE_POINTS)
                host[3 * i + j] = is_sorted
                                      ? ((double)(rest % LINE_POINTS) + drand48()) / LINE_POINTS
                                      : drand48();
        bench_check(sateen_upload(self->ctx, self->points, host, bytes));
        self->gradients = NULL;
        double plain = bench_time(self->ctx, scatter, self);
        self->gradients = gradients;
        printf("  128^3 %s points  %10.4f ms   with gradients %.4f ms\n",
               is_sorted ? "sorted" : "random", 1e3 * plain,
               1e3 * bench_time(self->ctx, scatter, self));
    }
    printf("  128^3 grid points    %10.4f ms\n", 1e3 * bench_time(self->ctx, evaluate_grid, self));
    sateen_free(self->ctx, self->points);
    sateen_free(self->ctx, self->values);
    sateen_free(self->ctx, gradients);
    free(host);
}

/* Times one line of bench/inputs/splines.txt, if it is selected. */
static void time_row(const bench_setup *setup, char *line)
{
    const char *name = strsep(&line, " ");
    bool on_gpu = sateen_context_device(setup->ctx) == SATEEN_DEVICE_CUDA;
    if (!line || *name == '#' || !bench_selected(setup, name) || (strstr(line, "large") && !on_gpu))
        return;
    sateen_grid grid = {.ndim = 3, .upper = {1, 1, 1}};
    sateen_spline_options options =
        *SATEEN_SPLINE_OPTIONS(.grid = &grid, .periodic = {false, true, true});
    for (int j = 0; j < 3; j++, line++) grid.cells[j] = strtol(line, &line, 10);
    for (int j = 0; j < 3; j++, line++) options.degree[j] = (int)strtol(line, &line, 10);
    subject self = {.ctx = setup->ctx};
    bench_check(sateen_spline_space_create(self.ctx, &options, &self.space));
    bench_check(sateen_vector_create(sateen_spline_space_vectors(self.space), &self.x));
    bench_check(sateen_vector_create(sateen_spline_space_vectors(self.space), &self.y));
    printf("%s\n", name);
    time_projection(&self);
    time_mass(&self, SATEEN_MASS_MATRIX_FREE);
    time_mass(&self, SATEEN_MASS_STORED);
    if (grid.cells[2] >= 64 && options.degree[2] == 3) time_evaluation(&self);
    sateen_vector_destroy(self.x);
    sateen_vector_destroy(self.y);
    sateen_spline_space_destroy(self.space);
}

int main(int argc, char **argv)
{
    bench_setup setup = bench_start(argc, argv);
    FILE *rows = fopen(ROWS, "r");
    if (!rows) {
        perror(ROWS);
        return EXIT_FAILURE;
    }
    for (char line[256]; fgets(line, sizeof line, rows);) time_row(&setup, line);
    fclose(rows);
    sateen_context_destroy(setup.ctx);
    return 0;
}
