/* The stages of DG fields: their algebra, their files, and species. */
#include "faults/tour.h"

/* A positive field of order 1 on a line. */
static sateen_status make_line(tour *t, tour_array *array, sateen_field *out)
{
    enum { CELLS = 12 };
    double host[CELLS][2];
    for (int cell = 0; cell < CELLS; cell++) {
        host[cell][0] = 2 + cell;
        host[cell][1] = 0.25;
    }
    SATEEN_TRY(tour_array_create(t->ctx, array));
    *out = (sateen_field){
        .grid = {1, {0}, {1}, {CELLS}}, .basis = {.ndim = 1, .order = 1}, .data = array->data};
    return sateen_upload(t->ctx, array->data, host, sizeof host);
}

static sateen_status record_projection(tour *t, const sateen_function *function,
                                       const sateen_field *out)
{
    OWNED(projection, plan);
    SATEEN_TRY(sateen_projection_create(
        t->ctx,
        SATEEN_PROJECTION_OPTIONS(.grid = &out->grid, .basis = &out->basis, .function = function),
        &plan));
    SATEEN_TRY(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out->data)));
    return tour_record_field(t, out);
}

sateen_status tour_fields(tour *t)
{
    OWNED_ARRAY(array);
    OWNED_ARRAY(result_array);
    OWNED_ARRAY(points);
    OWNED(weak, weak);
    OWNED(weak, in_phase_space);
    OWNED(function, function);
    sateen_field field, result;
    SATEEN_TRY(make_line(t, &array, &field));
    SATEEN_TRY(make_line(t, &result_array, &result));
    SATEEN_TRY(tour_array_create(t->ctx, &points));
    SATEEN_TRY(sateen_field_evaluate(t->ctx, &field, 3, points.data, result.data));
    SATEEN_TRY(tour_record_field(t, &result));
    sateen_summary summary;
    SATEEN_TRY(sateen_field_summarize(t->ctx, &field, NULL, &summary));
    tour_record_host(t, &summary, sizeof summary);
    SATEEN_TRY(sateen_field_integrate(t->ctx, &field, NULL, &summary.integral));
    tour_record_host(t, &summary, sizeof summary);

    SATEEN_TRY(sateen_weak_create(t->ctx, &field.basis, &weak));
    SATEEN_TRY(sateen_weak_create(t->ctx, &(sateen_basis){.ndim = 2, .order = 1, .cdim = 1},
                                  &in_phase_space));
    SATEEN_TRY(sateen_weak_multiply(weak, &field, &result, &result, NULL));
    SATEEN_TRY(sateen_weak_divide(weak, &result, &field, &result, NULL));
    SATEEN_TRY(tour_record_field(t, &result));
    SATEEN_TRY(sateen_function_from_field(t->ctx, &field, SATEEN_OUTSIDE_NAN, &function));
    return record_projection(t, function, &result);
}

sateen_status tour_files(tour *t)
{
    OWNED_ARRAY(array);
    OWNED_ARRAY(loaded);
    OWNED(file, file);
    OWNED(function, function);
    sateen_field field;
    SATEEN_TRY(make_line(t, &array, &field));
    SATEEN_TRY(sateen_field_write(t->ctx, &field, t->path, 0.5, 1));
    sateen_status status = sateen_field_read(t->ctx, t->path, &field);
    loaded.ctx = t->ctx;
    loaded.data = field.data;
    SATEEN_TRY(status);
    SATEEN_TRY(tour_record_field(t, &field));

    SATEEN_TRY(sateen_file_open(t->path, &file));
    SATEEN_TRY(sateen_file_read(file, t->ctx, array.data, NULL, &(sateen_box){1, {3}, {7}}));
    SATEEN_TRY(tour_record(t, array.data, TOUR_MOST_VALUES));
    SATEEN_TRY(sateen_function_from_file(t->path, SATEEN_OUTSIDE_NAN, &function));
    double value;
    SATEEN_TRY(sateen_function_evaluate(function, 0, 1, &(double){0.4}, &value));
    tour_record_host(t, &value, sizeof value);
    return SATEEN_OK;
}

sateen_status tour_shared_file(tour *t)
{
    OWNED_ARRAY(array);
    OWNED(file, file);
    sateen_field field;
    sateen_box owned;
    SATEEN_TRY(make_line(t, &array, &field));
    SATEEN_TRY(sateen_comm_split(
        t->comm, SATEEN_SPLIT_OPTIONS(.ndim = 1, .cells = {field.grid.cells[0]}), &owned));
    SATEEN_TRY(sateen_field_write_shared(t->comm, t->ctx, &field, &owned, t->path, 0, 0));
    SATEEN_TRY(sateen_zero(t->ctx, array.data, TOUR_MOST_VALUES * sizeof(double)));
    SATEEN_TRY(sateen_file_open(t->path, &file));
    SATEEN_TRY(sateen_file_read(file, t->ctx, field.data, NULL, NULL));
    return tour_record_field(t, &field);
}

static sateen_status distribute(tour *t, const sateen_species *species,
                                const sateen_distribution_options *options, double *out)
{
    OWNED(distribution, plan);
    sateen_distribution_report report;
    SATEEN_TRY(sateen_distribution_create(species, options, &plan));
    SATEEN_TRY(sateen_distribution_run(plan, SATEEN_DISTRIBUTION_RUN_OPTIONS(.out = out)));
    SATEEN_TRY(sateen_distribution_examine(plan, &report));
    tour_record_host(t, &report.cut_off, sizeof report.cut_off);
    return tour_record(t, out, TOUR_MOST_VALUES);
}

sateen_status tour_species(tour *t)
{
    OWNED(function, profile);
    OWNED(function, stretch);
    OWNED(function, bump);
    OWNED(species, species);
    OWNED(moments, moments);
    OWNED_ARRAY(f);
    OWNED_ARRAY(moment);
    SATEEN_TRY(tour_formula(1, "1 + 0.1 * x0", &profile));
    SATEEN_TRY(tour_formula(1, "5 * x0 + x0^3", &stretch));
    SATEEN_TRY(tour_formula(2, "exp(-x1^2 / (2 + x0))", &bump));
    const sateen_grid grid = {2, {0, -1}, {1, 1}, {2, 12}};
    SATEEN_TRY(sateen_species_create(
        t->ctx,
        SATEEN_SPECIES_OPTIONS(.grid = &grid, .cdim = 1, .mass = 1,
                               .position_map.function = profile, .velocity_map.function = stretch,
                               .bmag.function = profile, .jacobgeo.function = profile),
        &species));
    double part[TOUR_MOST_VALUES] = {0};
    SATEEN_TRY(sateen_species_part_read(species, SATEEN_PART_VELOCITY_JACOBIAN, NULL, part));
    tour_record_host(t, part, sizeof part);

    SATEEN_TRY(tour_array_create(t->ctx, &f));
    SATEEN_TRY(distribute(t, species, SATEEN_DISTRIBUTION_OPTIONS(.function = bump), f.data));
    SATEEN_TRY(distribute(
        t, species,
        SATEEN_DISTRIBUTION_OPTIONS(.density = profile, .temperature = profile, .correct = 1),
        f.data));
    SATEEN_TRY(tour_array_create(t->ctx, &moment));
    SATEEN_TRY(sateen_moments_create(species, &moments));
    SATEEN_TRY(sateen_moments_run(
        moments, SATEEN_MOMENTS_RUN_OPTIONS(.distribution = f.data,
                                            .out[SATEEN_MOMENT_MAXWELLIAN] = moment.data)));
    return tour_record(t, moment.data, TOUR_MOST_VALUES);
}
