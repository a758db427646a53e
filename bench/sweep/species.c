/* The sweep's operations on kinetic species. */
#include "sweep/sweep.h"

typedef struct {
    double *data;
    sateen_distribution *distribution;
    sateen_moments *moments;
    sateen_moments_run_options moment_arrays;
} subject;

static void fill(void *argument)
{
    subject *s = argument;
    bench_check(
        sateen_distribution_run(s->distribution, SATEEN_DISTRIBUTION_RUN_OPTIONS(.out = s->data)));
}

static void take_moments(void *argument)
{
    subject *s = argument;
    bench_check(sateen_moments_run(s->moments, &s->moment_arrays));
}

static void time_distribution(const sweep_case *c, const char *name, const sateen_species *species,
                              const sateen_distribution_options *options, subject s, size_t bytes)
{
    bench_check(sateen_distribution_create(species, options, &s.distribution));
    sweep_time(c, name, fill, &s, (double)bytes);
    sateen_distribution_destroy(s.distribution);
}

static void time_moments(const sweep_case *c, const sateen_species *species, subject s,
                         size_t bytes)
{
    static const sateen_moment wanted[] = {SATEEN_MOMENT_M0, SATEEN_MOMENT_M1, SATEEN_MOMENT_M2};
    s.moment_arrays = *SATEEN_MOMENTS_RUN_OPTIONS(.distribution = s.data);
    for (size_t i = 0; i < SATEEN_LENGTH(wanted); i++) {
        sateen_field field;
        size_t moment_bytes;
        bench_check(sateen_moment_field(species, wanted[i], &field));
        bench_check(sateen_field_bytes(&field, &moment_bytes));
        s.moment_arrays.out[wanted[i]] = sweep_array(c->ctx, moment_bytes);
        bytes += moment_bytes;
    }
    bench_check(sateen_moments_create(species, &s.moments));
    sweep_time(c, "moments", take_moments, &s, (double)bytes);
    sateen_moments_destroy(s.moments);
    for (size_t i = 0; i < SATEEN_LENGTH(wanted); i++)
        sateen_free(c->ctx, s.moment_arrays.out[wanted[i]]);
}

void sweep_species(sweep_case *c)
{
    static const char *const names[] = {"gyrokinetic", "Vlasov", "neutral"};
    sateen_species_kind kind = sweep_draw(c, SATEEN_SPECIES_GYROKINETIC, SATEEN_SPECIES_NEUTRAL);
    bool is_gyrokinetic = kind == SATEEN_SPECIES_GYROKINETIC;
    int cdim = sweep_draw(c, 1, 3);
    int vdim = is_gyrokinetic ? 2 : kind == SATEEN_SPECIES_NEUTRAL ? 3 : sweep_draw(c, cdim, 3);
    sateen_grid grid = {.ndim = cdim + vdim, .cells = {1, 1, 1, 1, 1, 1}};
    for (int j = 0; j < grid.ndim; j++) {
        grid.lower[j] = j < cdim || (is_gyrokinetic && j > cdim) ? 0 : -5;
        grid.upper[j] = j < cdim ? 1 : 5;
    }
    sateen_function *profile = sweep_function(cdim, 1, false),
                    *f = sweep_function(grid.ndim, 1, true);
    sateen_species_options options =
        *SATEEN_SPECIES_OPTIONS(.grid = &grid, .kind = kind, .cdim = cdim,
                                .order = sweep_draw(c, 1, cdim < 3 ? 2 : 1), .mass = 1,
                                .bmag.function = is_gyrokinetic ? profile : NULL);
    sateen_basis basis;
    bench_check(sateen_species_basis(&options, &basis));
    double cell_bytes = (double)sateen_basis_size(&basis) * sizeof(double);
    for (int j = cdim; j < grid.ndim; j++)
        cell_bytes *=
            (double)(grid.cells[j] =
                         c->size == SWEEP_TINY ? 4 : sweep_draw(c, 6, 96 / vdim / vdim + 8));
    sweep_draw_extents(c, cdim, cell_bytes, 1, grid.cells);
    sweep_describe(c, grid.ndim, grid.cells, "%s %dx%dv, order %d", names[kind], cdim, vdim,
                   options.order);

    sateen_species *species;
    bench_check(sateen_species_create(c->ctx, &options, &species));
    sateen_field shape = sateen_species_field(species);
    size_t bytes;
    bench_check(sateen_field_bytes(&shape, &bytes));
    subject s = {.data = sweep_array(c->ctx, bytes)};
    time_distribution(c, "species", species, SATEEN_DISTRIBUTION_OPTIONS(.function = f), s, bytes);
    time_distribution(c, "Maxwellian", species,
                      SATEEN_DISTRIBUTION_OPTIONS(.density = profile, .temperature = profile), s,
                      bytes);
    if (c->size != SWEEP_TINY) /* Its velocity grid is too coarse. */
        time_distribution(
            c, "corrected Maxwellian", species,
            SATEEN_DISTRIBUTION_OPTIONS(.density = profile, .temperature = profile, .correct = 1),
            s, bytes);
    time_moments(c, species, s, bytes);
    sateen_free(c->ctx, s.data);
    sateen_species_destroy(species);
    sateen_function_destroy(profile);
    sateen_function_destroy(f);
}
