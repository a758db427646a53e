/* Maxwellians, with their density rescaled and optionally all moments corrected.
 *
 * Both need the moments of a projected Maxwellian. Where it is a product of one factor for each
 * velocity, those come from the factors, and the array is written only at the end. Otherwise each
 * pass projects into the array and sweeps it. */
#include "kinetic/kernels/maxwellian.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kinetic/factors.h"
#include "kinetic/integrand.h"

enum { DEFAULT_PASSES = 100 };

struct sateen_maxwellian {
    sateen_context *ctx;
    bool corrects;
    sateen_box range; /* Of the latest run. */
    sateen_projection *profiles;
    sateen_field input, target, guess, ratio, settled; /* Each owns its data. */
    bool has_factors;
    sateen_factor factors[3];
    double *factor_memory;
    sateen_sweep sweep; /* Of the whole array, if there are no factors. */
    sateen_cell_runner runner;
    sateen_maxwellian_job job;
};

static sateen_cell_fault step_cell(const sateen_cell_job *job, const sateen_cell *cell)
{
    return sateen_maxwellian_cell((const sateen_maxwellian_job *)job, cell);
}

static sateen_status explain(sateen_cell_fault fault, const char *place)
{
    switch (fault.kind) {
    case SATEEN_FAULT_DENSITY:
        return sateen_fail(SATEEN_INVALID, "the density is negative in %s, where its average is %g",
                           place, fault.value);
    case SATEEN_FAULT_TEMPERATURE:
        return sateen_fail(SATEEN_INVALID,
                           "the temperature is not positive among the particles in %s, where its "
                           "average is %g",
                           place, fault.value);
    case SATEEN_FAULT_OFF_GRID:
        return sateen_fail(SATEEN_INVALID,
                           "the velocity grid holds none of the Maxwellian in %s: it is far too "
                           "narrow or too coarse for that drift and temperature",
                           place);
    case SATEEN_FAULT_DIVERGED:
        return sateen_fail(SATEEN_NOT_CONVERGED,
                           "the correction of the moments diverges in %s: the velocity grid is too "
                           "narrow or too coarse for that drift and temperature",
                           place);
    case SATEEN_FAULT_UNCONVERGED:
        return sateen_fail(SATEEN_NOT_CONVERGED,
                           "the correction of the moments does not converge in %s: after the last "
                           "pass the relative error is %.3g",
                           place, fault.value);
    default:
        return sateen_fail(SATEEN_NOT_FINITE, "the Maxwellian's moments are not finite in %s",
                           place);
    }
}

static const sateen_cell_work work = {"kinetic/kernels/maxwellian.h",
                                      "sateen_maxwellian_job",
                                      "sateen_maxwellian_cell",
                                      step_cell,
                                      explain,
                                      .probes_inside = true};

static sateen_status check_profiles(const sateen_species *species,
                                    const sateen_distribution_options *options)
{
    const sateen_function *perpendicular = options->perpendicular_temperature;
    if (!options->density && !options->drift && !options->temperature && !perpendicular)
        return SATEEN_OK;
    if (!options->density || !options->temperature)
        return sateen_fail(SATEEN_INVALID, "a Maxwellian of profiles needs a %s",
                           options->density ? "temperature" : "density");
    if (options->shape == SATEEN_SHAPE_BIMAXWELLIAN && !perpendicular)
        return sateen_fail(SATEEN_INVALID, "a bi-Maxwellian needs a perpendicular temperature");
    int cdim = species->cdim;
    SATEEN_TRY(sateen_check_function("the density", options->density, cdim, 1));
    SATEEN_TRY(sateen_check_function("the temperature", options->temperature, cdim, 1));
    if (perpendicular)
        SATEEN_TRY(sateen_check_function("the perpendicular temperature", perpendicular, cdim, 1));
    if (!options->drift) return SATEEN_OK;
    return sateen_check_function("the drift", options->drift, cdim,
                                 sateen_drifts(&species->kinetics));
}

static sateen_status check_options(const sateen_species *species,
                                   const sateen_distribution_options *options, int temperatures)
{
    if ((unsigned)options->shape > SATEEN_SHAPE_BIMAXWELLIAN)
        return sateen_fail(SATEEN_INVALID, "there is no shape %d", (int)options->shape);
    if (temperatures == 2 && !sateen_has_mu(&species->kinetics))
        return sateen_fail(SATEEN_INVALID,
                           "a bi-Maxwellian needs a gyrokinetic species with two velocities");
    if (!(options->tolerance >= 0 && options->tolerance < 1) || options->max_passes < 0)
        return sateen_fail(SATEEN_INVALID,
                           "the correction has a tolerance of %g and %" PRId64
                           " passes: neither may "
                           "be negative, and the tolerance must be below 1",
                           options->tolerance, options->max_passes);
    const sateen_velocity_axis *mu = &species->axes[1];
    for (int64_t i = 0; sateen_has_mu(&species->kinetics) && i < mu->cells; i++)
        if (mu->centres[i] < fabs(mu->slopes[i]) * (1 - 1e-9))
            return sateen_fail(SATEEN_INVALID, "mu is negative in its cell %" PRId64 ", down to %g",
                               i, mu->centres[i] - fabs(mu->slopes[i]));
    return check_profiles(species, options);
}

static sateen_status allocate(const sateen_species *species, sateen_field *field,
                              sateen_cell_array *array)
{
    size_t bytes;
    SATEEN_TRY(sateen_field_bytes(field, &bytes));
    SATEEN_TRY(sateen_alloc(species->ctx, bytes, (void **)&field->data));
    *array = sateen_cell_array_of(field->data, &field->layout, species->cdim,
                                  field->components * sateen_basis_size(&field->basis));
    return sateen_zero(species->ctx, field->data, bytes);
}

static sateen_status allocate_fields(const sateen_species *species, sateen_maxwellian *self)
{
    sateen_maxwellian_job *job = &self->job;
    int count = sateen_parameter_count(job);
    self->input = sateen_configuration_field(species, count + 2);
    self->target = self->guess = sateen_configuration_field(species, count);
    self->ratio = self->settled = sateen_configuration_field(species, 1);
    self->settled.basis.order = 0;
    if (job->has_checks) SATEEN_TRY(allocate(species, &self->input, &job->input));
    SATEEN_TRY(allocate(species, &self->target, &job->target));
    job->guess = job->target;
    if (self->corrects) SATEEN_TRY(allocate(species, &self->guess, &job->guess));
    SATEEN_TRY(allocate(species, &self->ratio, &job->ratio));
    return allocate(species, &self->settled, &job->settled);
}

/* What the pieces of a plan are made from. Each has its own kernels, which a GPU compiles at once.
 */
typedef struct {
    sateen_distribution *plan;
    sateen_function *profiles; /* NULL if there are none, or once they are planned. */
    sateen_local_field guess, ratio;
} blueprint;

enum { PIECE_STEPS, PIECE_ARRAY, PIECE_PROFILES, PIECE_PRODUCT, PIECE_FIRST_SWEEP };

static sateen_status plan_piece(void *argument, int piece)
{
    blueprint *from = argument;
    sateen_distribution *plan = from->plan;
    const sateen_species *species = plan->species;
    sateen_maxwellian *self = plan->maxwellian;
    sateen_function *integrand;
    if (piece == PIECE_STEPS) {
        char definitions[64];
        sateen_species_definitions(species, definitions, sizeof definitions);
        return sateen_cell_runner_init(&self->runner, self->ctx, &species->configuration_basis,
                                       &work, definitions);
    }
    if (piece == PIECE_ARRAY) {
        SATEEN_TRY(sateen_maxwellian_integrand(species, &from->guess,
                                               plan->folds ? &from->ratio : NULL, &integrand));
        return sateen_plan_integrand(self->ctx, &species->grid, &species->basis, plan->points,
                                     integrand, &plan->projection);
    }
    if (piece == PIECE_PROFILES) {
        integrand = from->profiles;
        from->profiles = NULL;
        if (!integrand) return SATEEN_OK;
        return sateen_plan_integrand(self->ctx, &self->input.grid, &self->input.basis, plan->points,
                                     integrand, &self->profiles);
    }
    if (piece == PIECE_PRODUCT)
        return plan->folds ? SATEEN_OK
                           : sateen_weak_create(self->ctx, &species->basis, &plan->product);
    if (!self->has_factors) return sateen_sweep_init(&self->sweep, species);
    int velocity = piece - PIECE_FIRST_SWEEP;
    return sateen_factor_init(&self->factors[velocity], plan, &from->guess, velocity);
}

static sateen_status plan_pieces(sateen_maxwellian *self, blueprint *from)
{
    sateen_context *ctx = self->ctx;
    SATEEN_TRY(sateen_field_array_create(ctx, self->corrects ? &self->guess : &self->target,
                                         &from->guess.array));
    SATEEN_TRY(sateen_field_array_create(ctx, &self->ratio, &from->ratio.array));
    const sateen_species *species = from->plan->species;
    int count = PIECE_FIRST_SWEEP + (self->has_factors ? species->vdim : 1);
    if (ctx->cuda)
        SATEEN_TRY(sateen_cuda_build_together(ctx->cuda, ctx->threads, count, plan_piece, from));
    for (int piece = 0; !ctx->cuda && piece < count; piece++) SATEEN_TRY(plan_piece(from, piece));
    self->job.sums = self->sweep.job.sums;
    if (!self->has_factors) return SATEEN_OK;
    self->job.factors = sateen_factor_sums_of(species, self->factors);
    int64_t bytes = 0;
    for (int j = 0; j < species->vdim; j++)
        bytes = sateen_max(bytes, sateen_factor_bytes(&self->factors[j]));
    return sateen_alloc(ctx, (size_t)bytes, (void **)&self->factor_memory);
}

/* A neutral's density takes on the directions of J, and the correction mixes those of everything.
 */
static void find_constant_directions(const sateen_species *species, const sateen_maxwellian *self,
                                     const sateen_function *profiles, sateen_directions *constant)
{
    int count = sateen_parameter_count(&self->job);
    sateen_directions shared = ~0U;
    for (sateen_species_part part = 0; part < SATEEN_PART_POSITION_MAP; part++) {
        const sateen_local_field *field = &species->geometry[part].device;
        for (int c = 0; c < field->array.field.components; c++) shared &= field->constant[c];
    }
    for (int c = 0; c < count; c++) constant[c] = sateen_constant_directions(profiles, c);
    if (species->kind == SATEEN_SPECIES_NEUTRAL) constant[0] &= shared;
    for (int c = 0; c < count; c++) shared &= constant[c];
    for (int c = 0; c < count && self->corrects; c++) constant[c] = shared;
}

static sateen_status plan_projections(sateen_distribution *plan,
                                      const sateen_distribution_options *options)
{
    blueprint from = {.plan = plan};
    if (options->density) {
        SATEEN_TRY(sateen_profile_integrand(plan->species, options, &from.profiles));
        find_constant_directions(plan->species, plan->maxwellian, from.profiles,
                                 from.guess.constant);
    }
    sateen_status status = plan_pieces(plan->maxwellian, &from);
    sateen_function_destroy(from.profiles);
    sateen_resource_release(from.ratio.array.array);
    sateen_resource_release(from.guess.array.array);
    return status;
}

sateen_status sateen_maxwellian_create(sateen_distribution *plan,
                                       const sateen_distribution_options *options)
{
    const sateen_species *species = plan->species;
    int temperatures = options->perpendicular_temperature || options->shape ? 2 : 1;
    SATEEN_TRY(check_options(species, options, temperatures));
    sateen_maxwellian *self = plan->maxwellian = calloc(1, sizeof *self);
    if (!self) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a plan");
    self->ctx = species->ctx;
    self->corrects = options->correct != 0;
    self->has_factors = sateen_has_factors(plan);
    plan->folds &= self->has_factors; /* Else the ratio is known only after the array. */
    self->job =
        (sateen_maxwellian_job){.kinetics = species->kinetics,
                                .temperatures = temperatures,
                                .has_checks = options->density != NULL,
                                .tolerance = options->tolerance ? options->tolerance : 1e-12};
    self->job.max_passes = options->max_passes ? options->max_passes : DEFAULT_PASSES;
    SATEEN_TRY(allocate_fields(species, self));
    return plan_projections(plan, options);
}

void sateen_maxwellian_destroy(sateen_maxwellian *maxwellian)
{
    if (!maxwellian) return;
    sateen_cell_runner_release(&maxwellian->runner);
    sateen_projection_destroy(maxwellian->profiles);
    for (int j = 0; j < 3; j++) sateen_factor_release(&maxwellian->factors[j]);
    sateen_sweep_release(&maxwellian->sweep);
    sateen_free(maxwellian->ctx, maxwellian->factor_memory);
    sateen_free(maxwellian->ctx, maxwellian->settled.data);
    sateen_free(maxwellian->ctx, maxwellian->ratio.data);
    sateen_free(maxwellian->ctx, maxwellian->guess.data);
    sateen_free(maxwellian->ctx, maxwellian->target.data);
    sateen_free(maxwellian->ctx, maxwellian->input.data);
    free(maxwellian);
}

static sateen_status run_step(sateen_maxwellian *self, sateen_step step)
{
    self->job.step = step;
    return sateen_cell_runner_run(&self->runner, &self->target.grid, &self->range,
                                  &self->job.common);
}

static sateen_status take_moments(sateen_maxwellian *self, const sateen_field *moments)
{
    static const char what[] = "the field of moments";
    if (!moments)
        return sateen_fail(SATEEN_INVALID, "the plan has no profiles, so it needs moments");
    sateen_region region;
    sateen_status status = sateen_field_region(self->ctx, moments, NULL, &region);
    if (status != SATEEN_OK) return sateen_fail(status, "%s: %s", what, sateen_last_error());
    SATEEN_TRY(sateen_check_same_grid(what, &moments->grid, &self->target.grid));
    SATEEN_TRY(sateen_check_same_basis(what, &moments->basis, &self->target.basis));
    SATEEN_TRY(sateen_box_check_inside(&self->range, "the range", &region.layout, what));
    if (sateen_field_components(moments) != self->target.components)
        return sateen_fail(SATEEN_INVALID,
                           "%s has %" PRId64 " components, but the density, drift and temperature "
                           "make %" PRId64,
                           what, sateen_field_components(moments), self->target.components);
    self->job.input =
        sateen_cell_array_of(moments->data, &region.layout, self->range.ndim, region.cell_values);
    return SATEEN_OK;
}

static sateen_status project_profiles(sateen_maxwellian *self,
                                      const sateen_distribution_run_options *options)
{
    if (options->moments)
        return sateen_fail(SATEEN_INVALID, "moments are given, but the plan has profiles");
    sateen_status status = sateen_projection_run(
        self->profiles, SATEEN_RUN_OPTIONS(.out = self->input.data, .layout = &self->input.layout,
                                           .range = &self->range, .time = options->time,
                                           .parameter_count = options->parameter_count,
                                           .parameters = options->parameters));
    if (status != SATEEN_NOT_FINITE) return status;
    return sateen_fail(status, "in the profiles (density, drift, temperature): %s",
                       sateen_last_error());
}

static sateen_status sweep_factors(const sateen_maxwellian *self)
{
    for (int j = 0; j < self->job.factors.count; j++)
        SATEEN_TRY(sateen_factor_sweep(&self->factors[j], &self->range, self->factor_memory));
    return SATEEN_OK;
}

/* Writes the Maxwellian of the present guess, rescaled, and times `jacobgeo` unless that is NULL.
 */
static sateen_status write_array(const sateen_distribution *plan, const sateen_field *out,
                                 const sateen_field *jacobgeo)
{
    sateen_maxwellian *self = plan->maxwellian;
    sateen_parameter parameters[SATEEN_MAX_CDIM];
    sateen_run_options options = sateen_maxwellian_options(&self->range, parameters);
    if (self->has_factors) {
        SATEEN_TRY(sweep_factors(self));
        SATEEN_TRY(run_step(self, SATEEN_STEP_RESCALE));
    }
    SATEEN_TRY(sateen_project_cells(plan->projection, &options, out, &self->range));
    if (plan->folds) return SATEEN_OK;
    if (!self->has_factors) {
        SATEEN_TRY(sateen_sweep_run(&self->sweep, out, &self->range, 0));
        SATEEN_TRY(run_step(self, SATEEN_STEP_RESCALE));
    }
    return sateen_weak_scale(plan->product, &self->ratio, jacobgeo, out, &self->range);
}

/* Each cell stops by itself, so its result does not depend on the others in the range. */
static sateen_status correct(const sateen_distribution *plan, const sateen_field *out)
{
    sateen_maxwellian *self = plan->maxwellian;
    for (bool is_unsettled = true; is_unsettled;) {
        SATEEN_TRY(self->has_factors ? sweep_factors(self) : write_array(plan, out, NULL));
        if (!self->has_factors) SATEEN_TRY(sateen_sweep_run(&self->sweep, out, &self->range, 0));
        SATEEN_TRY(sateen_scratch(self->ctx, sizeof(int), (void **)&self->job.unsettled));
        *self->job.unsettled = 0;
        self->job.passes++;
        SATEEN_TRY(run_step(self, SATEEN_STEP_CORRECT));
        SATEEN_TRY(sateen_synchronize(self->ctx));
        is_unsettled = *self->job.unsettled != 0;
    }
    return SATEEN_OK;
}

sateen_status sateen_maxwellian_run(const sateen_distribution *plan,
                                    const sateen_distribution_run_options *options,
                                    const sateen_field *out, const sateen_box *range)
{
    sateen_maxwellian *self = plan->maxwellian;
    self->range = *range;
    self->job.passes = 0;
    SATEEN_TRY(self->profiles ? project_profiles(self, options)
                              : take_moments(self, options->moments));
    SATEEN_TRY(run_step(self, SATEEN_STEP_START));
    if (self->corrects) SATEEN_TRY(correct(plan, out));
    const sateen_field *jacobgeo = sateen_species_geometry(plan->species, SATEEN_PART_JACOBGEO);
    return write_array(plan, out, plan->species->kinetics.is_gyrokinetic ? jacobgeo : NULL);
}

sateen_status sateen_maxwellian_examine(const sateen_distribution *plan,
                                        sateen_distribution_report *out)
{
    const sateen_maxwellian *self = plan->maxwellian;
    out->passes = self->job.passes;
    out->target = self->target;
    if (self->range.ndim == 0 || sateen_box_volume(&self->range) == 0) return SATEEN_OK;
    return sateen_judge_velocity_grid(plan, &self->range, out);
}
