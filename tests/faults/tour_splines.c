/* The stages of splines and their mass operators. */
#include "faults/tour.h"

static sateen_status make_space(tour *t, int ndim, sateen_spline_space **out)
{
    const sateen_grid grid = {ndim, {0, 0, 0}, {1, 1, 1}, {6, 2, 2}};
    sateen_spline_options options =
        *SATEEN_SPLINE_OPTIONS(.grid = &grid, .degree = {2, 1, 1}, .periodic = {true},
                               .dirichlet = {[1] = {true}}, .comm = t->comm);
    SATEEN_TRY(sateen_comm_split(
        t->comm, SATEEN_SPLIT_OPTIONS(.ndim = ndim, .cells = {6, 2, 2}, .cuts = {0, 1, 1}),
        &options.owned));
    return sateen_spline_space_create(t->ctx, &options, out);
}

static sateen_status project(tour *t, const sateen_spline_projection_options *options,
                             sateen_vector *out)
{
    OWNED(spline_projection, plan);
    SATEEN_TRY(sateen_spline_projection_create(t->ctx, options, &plan));
    SATEEN_TRY(sateen_spline_projection_run(plan, NULL, &out));
    return tour_record_vector(t, out);
}

static sateen_status evaluate(tour *t, sateen_spline_space *space, sateen_vector *u)
{
    OWNED_ARRAY(points);
    OWNED_ARRAY(values);
    const sateen_box *owned = &sateen_spline_space_describe(space)->owned;
    const double point[] = {((double)owned->begin[0] + 0.5) / 6, 0.7};
    SATEEN_TRY(tour_array_create(t->ctx, &points));
    SATEEN_TRY(tour_array_create(t->ctx, &values));
    SATEEN_TRY(sateen_upload(t->ctx, points.data, point, sizeof point));
    SATEEN_TRY(sateen_spline_evaluate(space, u, 1, points.data, values.data, values.data + 1));
    const sateen_spline_line lines[] = {{1, &point[0], 1}, {1, &point[1], 0}};
    SATEEN_TRY(sateen_spline_evaluate_grid(space, u, lines, values.data + 3));
    return tour_record(t, values.data, 4);
}

static sateen_status apply_mass(tour *t, const sateen_mass_options *options, sateen_vector *x)
{
    OWNED(mass, mass);
    OWNED(operator, a);
    OWNED(vector, y);
    SATEEN_TRY(sateen_mass_create(t->ctx, options, &mass));
    if (options->updatable) SATEEN_TRY(sateen_mass_update(mass, SATEEN_MASS_INPUTS(.time = 1)));
    SATEEN_TRY(sateen_mass_operator(mass, &a));
    SATEEN_TRY(sateen_vector_create(sateen_vector_space(x), &y));
    SATEEN_TRY(sateen_operator_apply(a, 0, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    return tour_record_vector(t, y);
}

sateen_status tour_splines(tour *t)
{
    OWNED(spline_space, space);
    OWNED(function, f);
    OWNED(vector, u);
    SATEEN_TRY(make_space(t, 2, &space));
    SATEEN_TRY(tour_formula(2, "2 + sin(x0 * x1 + t)", &f));
    SATEEN_TRY(sateen_vector_create(sateen_spline_space_vectors(space), &u));
    SATEEN_TRY(project(t,
                       SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = f,
                                                        .method = SATEEN_SPLINE_GREVILLE),
                       u));
    SATEEN_TRY(evaluate(t, space, u));
    SATEEN_TRY(project(t,
                       SATEEN_SPLINE_PROJECTION_OPTIONS(.spaces = &space, .function = f,
                                                        .weight = f, .tolerance = 0.1),
                       u));
    SATEEN_TRY(apply_mass(
        t, SATEEN_MASS_OPTIONS(.domains = &space, .weight = f, .form = SATEEN_MASS_STORED), u));
    return apply_mass(t, SATEEN_MASS_OPTIONS(.domains = &space, .weight = f, .updatable = 1), u);
}

sateen_status tour_de_rham(tour *t)
{
    OWNED(spline_space, space);
    OWNED(function, mapping);
    OWNED(derham, sequence);
    OWNED(operator, gradient);
    OWNED(operator, mask);
    OWNED(mass, mass);
    OWNED(operator, preconditioner);
    OWNED(vector, x);
    OWNED(vector, y);
    SATEEN_TRY(make_space(t, 3, &space));
    SATEEN_TRY(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = 3, .components = 3,
                               .formulas = (const char *[]){"x0", "x1 + x0 * x1^2", "x2"}),
        &mapping));
    SATEEN_TRY(
        sateen_derham_create(SATEEN_DERHAM_OPTIONS(.space = space, .mapping = mapping), &sequence));
    SATEEN_TRY(sateen_derham_derivative(sequence, SATEEN_H1, &gradient));
    SATEEN_TRY(sateen_derham_mask(sequence, SATEEN_HCURL, &mask));
    SATEEN_TRY(sateen_derham_mass(sequence, SATEEN_H1, SATEEN_MASS_AUTO, &mass));
    SATEEN_TRY(sateen_mass_preconditioner(mass, &preconditioner));
    SATEEN_TRY(tour_vector(sateen_spline_space_vectors(space), &x));
    SATEEN_TRY(tour_vector(sateen_spline_space_vectors(space), &y));
    SATEEN_TRY(sateen_operator_apply(preconditioner, 0, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    return tour_record_vector(t, y);
}
