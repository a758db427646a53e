/* The Maxwellian of projection.c with 2 points, and its antenna, as a user's own C code. */
#include <math.h>
#include <stdio.h>

#include "basis/kernels/legendre.h"
#include "support/timing.h"

/* clang-format off */
SATEEN_SOURCE(maxwellian_source,
    struct profiles {
        double bump, width, gradient, drift, mirror;
    };

    static void maxwellian(double t, const double *x, double *out, void *context)
    {
        const struct profiles *p = (const struct profiles *)context;
        double cosine = cos(x[1]);
        double n = 1 + p->bump * exp(-x[0] * x[0] / p->width) * cosine * cosine;
        double T = 1 + p->gradient * tanh(4 * x[0]) * exp(-x[1] * x[1] / 4);
        double v = x[2] - p->drift * sin(x[1]), B = 1 / (1 + p->mirror * x[0] * cosine);
        out[0] = n * pow(2 * M_PI * T, -1.5) * exp(-(v * v / 2 + x[3] * B) / T);
        (void)t;
    }
)

SATEEN_SOURCE(antenna_source,
    static void antenna(double t, const double *x, double *out, void *context)
    {
        const double *amplitudes = (const double *)context;
        double sum = 0;
        for (int m = 1; m <= 8; m++) {
            int kx = 1 + m % 2, ky = m / 2 - 2;
            double kz = m % 2 ? -0.1 : 0.1;
            sum += amplitudes[m - 1] * cos(kx * x[0] + ky * x[1] + kz * x[2] - 0.09 * t + 0.7 * m);
        }
        out[0] = out[1] = 0;
        out[2] = (t < 5 ? pow(sin(M_PI * t / 10), 2) : 1) * sum;
    }
)
/* clang-format on */

static int maxwellian_batch(double t, int64_t count, int64_t stride, const double *x, double *out,
                            void *context, void *stream)
{
    (void)stream;
    for (int64_t i = 0; i < count; i++) {
        double point[] = {x[i], x[stride + i], x[2 * stride + i], x[3 * stride + i]};
        maxwellian(t, point, &out[i], context);
    }
    return 0;
}

/* `every` is 1, or says that the field has only one cell in so many of the whole problem. */
static void time_form(const bench_setup *setup, const char *name, const sateen_field *field,
                      int every, sateen_callback_options code)
{
    if (!bench_selected(setup, name)) return;
    size_t bytes;
    bench_check(sateen_field_bytes(field, &bytes));
    code.struct_size = sizeof code;
    code.ndim = field->grid.ndim;
    code.components = (int)field->components;
    code.thread_safe = true;

    double start = bench_now();
    sateen_function *function;
    bench_check(sateen_function_from_callback(&code, &function));
    sateen_projection_options options =
        *SATEEN_PROJECTION_OPTIONS(.grid = &field->grid, .basis = &field->basis,
                                   .function = function);
    for (int j = 0; j < code.ndim; j++) options.points[j] = field->basis.order + 1;
    bench_run r = {.options = *SATEEN_RUN_OPTIONS(.layout = &field->layout, .range = &field->layout,
                                                  .time = 1)};
    bench_check(sateen_projection_create(setup->ctx, &options, &r.plan));
    double planning = bench_now() - start;
    bench_check(sateen_alloc(setup->ctx, bytes, (void **)&r.options.out));
    double writing = bench_write_time(setup->ctx, r.options.out, bytes) * every;
    double seconds = bench_time(setup->ctx, bench_run_plan, &r) * every;
    bench_check(sateen_synchronize(setup->ctx));
    printf("%-24s %10.4f %10.4f %8.2f %9.2f\n", name, seconds * 1e3, writing * 1e3,
           seconds / writing, planning * 1e3);
    sateen_free(setup->ctx, r.options.out);
    sateen_projection_destroy(r.plan);
    sateen_function_destroy(function);
}

static sateen_field phase_space(int64_t first_cells)
{
    sateen_grid grid = {4, {-1, -M_PI, -6, 0}, {1, M_PI, 6, 18}, {first_cells, 400, 32, 64}};
    return (sateen_field){
        grid, {SATEEN_BASIS_GKHYBRID, 4, 1, 2}, 1, sateen_grid_box(&grid, NULL), NULL};
}

enum { NDIM = 4, POINTS = 1 << NDIM, MODES = 24 };

typedef struct {
    sateen_field field;
    void (*volatile function)(double, const double *, double *, void *);
    void *context;
    int modes; /* With 0, the loop only calls the function. */
    double xi[2], weights[POINTS][MODES];
} plain_loop;

/* The usual way, on one core: call the function at each point, and add it to every mode. */
static void run_plain_loop(void *argument)
{
    const plain_loop *loop = argument;
    const sateen_grid *grid = &loop->field.grid;
    for (int64_t cell = 0; cell < sateen_box_volume(&loop->field.layout); cell++) {
        double x[NDIM], centre[NDIM], half_width[NDIM], value;
        double *sums = loop->field.data + cell * MODES;
        for (int64_t j = NDIM - 1, rest = cell; j >= 0; rest /= grid->cells[j--]) {
            half_width[j] = (grid->upper[j] - grid->lower[j]) / (double)(2 * grid->cells[j]);
            centre[j] = grid->lower[j] + (double)(2 * (rest % grid->cells[j]) + 1) * half_width[j];
        }
        for (int k = 0; k < loop->modes; k++) sums[k] = 0;
        for (int p = 0; p < POINTS; p++) {
            for (int j = 0; j < NDIM; j++)
                x[j] = centre[j] + half_width[j] * loop->xi[p >> (NDIM - 1 - j) & 1];
            loop->function(0, x, &value, loop->context);
            for (int k = 0; k < loop->modes; k++) sums[k] += loop->weights[p][k] * value;
        }
    }
}

static void time_plain_loop(const bench_setup *setup, const char *name, const sateen_field *field,
                            int every, void *context, int modes)
{
    if (!bench_selected(setup, name)) return;
    plain_loop loop = {*field, maxwellian, context, modes, .xi = {-1 / sqrt(3), 1 / sqrt(3)}};
    uint8_t degrees[MODES][SATEEN_MAX_DIM];
    sateen_basis_modes(&field->basis, degrees);
    double legendre[2][3];
    for (int i = 0; i < 2; i++) sateen_legendre(2, loop.xi[i], legendre[i]);
    for (int i = 0; i < POINTS * MODES; i++) {
        int p = i / MODES, k = i % MODES;
        loop.weights[p][k] = 1;
        for (int j = 0; j < NDIM; j++)
            loop.weights[p][k] *= legendre[p >> (NDIM - 1 - j) & 1][degrees[k][j]];
    }
    size_t bytes;
    bench_check(sateen_field_bytes(field, &bytes));
    bench_check(sateen_alloc(setup->ctx, bytes, (void **)&loop.field.data));
    printf("%-24s %10.4f\n", name, bench_time(setup->ctx, run_plain_loop, &loop) * every * 1e3);
    sateen_free(setup->ctx, loop.field.data);
}

static void time_maxwellian(const bench_setup *setup)
{
    struct profiles host = {0.5, 0.1, 0.3, 0.2, 0.3};
    sateen_field whole = phase_space(8), eighth = phase_space(1);
    if (sateen_context_device(setup->ctx) == SATEEN_DEVICE_CUDA) {
        sateen_callback_options code = {.source = maxwellian_source, .entry = "maxwellian"};
        bench_check(sateen_alloc(setup->ctx, sizeof host, &code.device_context));
        bench_check(sateen_upload(setup->ctx, code.device_context, &host, sizeof host));
        time_form(setup, "source, device context", &whole, 1, code);
        sateen_free(setup->ctx, code.device_context);
        code.device_context = NULL;
        code.context = &host;
        code.context_bytes = sizeof host;
        time_form(setup, "source, copied context", &whole, 1, code);
    }
    time_form(setup, "callback", &eighth, 8,
              (sateen_callback_options){.callback = maxwellian, .context = &host});
    time_form(setup, "batch", &eighth, 8,
              (sateen_callback_options){.batch = maxwellian_batch, .context = &host});
    if (sateen_context_device(setup->ctx) == SATEEN_DEVICE_CUDA ||
        sateen_context_threads(setup->ctx) > 1)
        return;
    time_plain_loop(setup, "plain loop", &eighth, 8, &host, MODES);
    time_plain_loop(setup, "plain loop, calls alone", &eighth, 8, &host, 0);
}

static void time_antenna(const bench_setup *setup, const char *name, int64_t across, int64_t along)
{
    double amplitudes[] = {1, 0.5, 0.33, 0.25, 0.2, 0.17, 0.14, 0.12};
    sateen_grid grid = {3, {0}, {2 * M_PI, 2 * M_PI, 20 * M_PI}, {across, across, along}};
    sateen_field field = {grid,
                          {SATEEN_BASIS_SERENDIPITY, 3, 2, 0},
                          3,
                          sateen_grid_box(&grid, (int64_t[]){1, 1, 1}),
                          NULL};
    time_form(setup, name, &field, 1,
              (sateen_callback_options){.callback = antenna,
                                        .source = antenna_source,
                                        .entry = "antenna",
                                        .context = amplitudes,
                                        .context_bytes = sizeof amplitudes});
}

int main(int argc, char **argv)
{
    bench_setup setup = bench_start(argc, argv);
    printf("%-24s %10s %10s %8s %9s\n", "", "ms", "write, ms", "ratio", "plan, ms");
    time_maxwellian(&setup);
    time_antenna(&setup, "antenna", 32, 64);
    time_antenna(&setup, "antenna-small", 8, 8);
    sateen_context_destroy(setup.ctx);
    return 0;
}
