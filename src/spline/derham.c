#include "sateen/derham.h"

#include <stdlib.h>

#include "runtime/float_mode.h"
#include "spline/collective.h"
#include "spline/factor.h"
#include "spline/metric.h"

enum { DIM = 3, KINDS = SATEEN_H1VEC + 1, ALL_DIRECTIONS = (1 << DIM) - 1 };

struct sateen_derham {
    sateen_spline_space *spaces[KINDS][DIM];
    sateen_function *weights[KINDS];
};

int sateen_derham_components(sateen_derham_kind kind)
{
    if ((unsigned)kind >= KINDS) return 0;
    return kind == SATEEN_H1 || kind == SATEEN_L2 ? 1 : DIM;
}

/* A component of a vector field is zero only on the faces that it crosses. */
static sateen_status create_vector_component(sateen_spline_space *h1, int component,
                                             sateen_spline_space **out)
{
    sateen_spline_options options = h1->options;
    for (int j = 0; j < DIM; j++)
        if (j != component) options.dirichlet[j][0] = options.dirichlet[j][1] = false;
    return sateen_spline_space_create(h1->ctx, &options, out);
}

static sateen_status create_spaces(sateen_derham *derham, sateen_spline_space *h1)
{
    derham->spaces[SATEEN_H1][0] = sateen_spline_space_retain(h1);
    SATEEN_TRY(sateen_spline_space_derive(h1, ALL_DIRECTIONS, &derham->spaces[SATEEN_L2][0]));
    for (int c = 0; c < DIM; c++) {
        SATEEN_TRY(sateen_spline_space_derive(h1, 1U << c, &derham->spaces[SATEEN_HCURL][c]));
        SATEEN_TRY(sateen_spline_space_derive(h1, ALL_DIRECTIONS ^ 1U << c,
                                              &derham->spaces[SATEEN_HDIV][c]));
        SATEEN_TRY(create_vector_component(h1, c, &derham->spaces[SATEEN_H1VEC][c]));
    }
    return SATEEN_OK;
}

static sateen_status check_orientation(sateen_sampler *sampler, const sateen_function *determinant,
                                       const sateen_points *points)
{
    sateen_range range;
    SATEEN_TRY(sateen_sampler_init(sampler, points, determinant, 0));
    SATEEN_TRY(sateen_sampler_visit_host(sampler));
    SATEEN_TRY(sateen_find_range(sampler, SATEEN_MASS_INPUTS(), &range));
    if (sateen_range_smallest(&range) > 0) return SATEEN_OK;
    const int64_t *zero_at = range.low == 0 ? range.low_at : range.high_at;
    if (range.low == 0 || range.high == 0)
        return sateen_fail(SATEEN_INVALID, "%s is zero at %s", sampler->name,
                           sateen_points_name(points, zero_at, zero_at).text);
    return sateen_fail(SATEEN_INVALID, "%s changes sign: it is %.6g at %s, and %.6g at %s",
                       sampler->name, range.low,
                       sateen_points_name(points, range.low_at, range.low_at).text, range.high,
                       sateen_points_name(points, range.high_at, range.high_at).text);
}

static sateen_status check_mapping(sateen_spline_space *h1, const sateen_function *determinant)
{
    sateen_arena arena = {0};
    sateen_points points;
    sateen_sampler sampler = {.name = "the mapping's Jacobian determinant"};
    sateen_status status = sateen_points_quadrature(1, &h1, (int64_t[DIM]){0}, &arena, &points);
    if (status == SATEEN_OK) status = check_orientation(&sampler, determinant, &points);
    sateen_sampler_clear(&sampler);
    sateen_arena_free(&arena);
    return status;
}

static sateen_status build(sateen_derham *derham, const sateen_derham_options *opt)
{
    if (opt->space->grid.ndim != DIM)
        return sateen_fail(SATEEN_INVALID,
                           "the space has %d directions, but the sequence needs 3: add periodic "
                           "directions of one cell and degree 1",
                           opt->space->grid.ndim);
    SATEEN_TRY(create_spaces(derham, opt->space));
    sateen_function *determinant = NULL;
    sateen_status status = sateen_metric_weights(opt, derham->weights, &determinant);
    if (status == SATEEN_OK) status = check_mapping(opt->space, determinant);
    sateen_function_destroy(determinant);
    return status;
}

sateen_status sateen_derham_create(const sateen_derham_options *options, sateen_derham **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    sateen_derham_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    if (!opt.space) return sateen_fail(SATEEN_INVALID, "the space is NULL");
    sateen_collective call = sateen_collective_begin(opt.space->options.comm);
    sateen_derham *derham = calloc(1, sizeof *derham);
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = sateen_collective_end(
        call, derham ? build(derham, &opt)
                     : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a de Rham sequence"));
    sateen_float_mode_leave(host);
    if (status == SATEEN_OK)
        *out = derham;
    else
        sateen_derham_destroy(derham);
    return status;
}

void sateen_derham_destroy(sateen_derham *derham)
{
    if (!derham) return;
    for (int kind = 0; kind < KINDS; kind++) {
        for (int c = 0; c < DIM; c++) sateen_spline_space_destroy(derham->spaces[kind][c]);
        sateen_function_destroy(derham->weights[kind]);
    }
    free(derham);
}

sateen_spline_space *const *sateen_derham_spaces(const sateen_derham *derham,
                                                 sateen_derham_kind kind)
{
    return derham && sateen_derham_components(kind) ? derham->spaces[kind] : NULL;
}

const sateen_function *sateen_derham_weight(const sateen_derham *derham, sateen_derham_kind kind)
{
    return derham && sateen_derham_components(kind) ? derham->weights[kind] : NULL;
}

static sateen_status check_kind(const sateen_derham *derham, sateen_derham_kind kind)
{
    if (!derham) return sateen_fail(SATEEN_INVALID, "the de Rham sequence is NULL");
    if (sateen_derham_components(kind)) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "there is no kind of space %d", (int)kind);
}

/* The block from component `column` to component `row` of the next space, or NULL. */
static sateen_status derivative_block(sateen_derham *derham, sateen_derham_kind from, int row,
                                      int column, sateen_operator **out)
{
    bool is_curl = from == SATEEN_HCURL;
    if (is_curl && row == column) return SATEEN_OK;
    int direction = is_curl ? DIM - row - column : from == SATEEN_H1 ? row : column;
    sateen_operator *difference;
    SATEEN_TRY(sateen_operator_difference(derham->spaces[from][column]->vectors,
                                          derham->spaces[from + 1][row]->vectors, direction,
                                          &difference));
    if (!is_curl || direction == (row + 1) % DIM) {
        *out = difference;
        return SATEEN_OK;
    }
    sateen_status status = sateen_operator_scale(SATEEN_SCALAR(-1), difference, out);
    sateen_operator_destroy(difference);
    return status;
}

static sateen_status create_differences(sateen_derham *derham, sateen_derham_kind from,
                                        sateen_operator **out)
{
    int rows = sateen_derham_components(from + 1), columns = sateen_derham_components(from);
    sateen_operator *blocks[DIM * DIM] = {0};
    sateen_status status = SATEEN_OK;
    for (int b = 0; b < rows * columns && status == SATEEN_OK; b++)
        status = derivative_block(derham, from, b / columns, b % columns, &blocks[b]);
    if (status == SATEEN_OK) status = sateen_operator_blocks(rows, columns, blocks, out);
    for (int b = 0; b < rows * columns; b++) sateen_operator_destroy(blocks[b]);
    return status;
}

sateen_status sateen_derham_derivative(sateen_derham *derham, sateen_derham_kind from,
                                       sateen_operator **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    SATEEN_TRY(check_kind(derham, from));
    if (from > SATEEN_HDIV)
        return sateen_fail(SATEEN_INVALID, "only H1, Hcurl and Hdiv have a derivative");
    if (!sateen_has_dirichlet_faces(sateen_derham_components(from), derham->spaces[from]))
        return create_differences(derham, from, out);
    /* The derivative of a masked field is masked already. */
    sateen_operator *steps[2] = {0};
    sateen_status status = create_differences(derham, from, &steps[0]);
    if (status == SATEEN_OK) status = sateen_derham_mask(derham, from, &steps[1]);
    if (status == SATEEN_OK) status = sateen_operator_compose(2, steps, out);
    sateen_operator_destroy(steps[0]);
    sateen_operator_destroy(steps[1]);
    return status;
}

sateen_status sateen_derham_mask(sateen_derham *derham, sateen_derham_kind kind,
                                 sateen_operator **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    SATEEN_TRY(check_kind(derham, kind));
    return sateen_dirichlet_mask(sateen_derham_components(kind), derham->spaces[kind], out);
}

sateen_status sateen_derham_mass(sateen_derham *derham, sateen_derham_kind kind,
                                 sateen_mass_form form, sateen_mass **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    SATEEN_TRY(check_kind(derham, kind));
    const sateen_spline_space *h1 = derham->spaces[SATEEN_H1][0];
    sateen_mass_options options =
        *SATEEN_MASS_OPTIONS(.domains = derham->spaces[kind],
                             .columns = sateen_derham_components(kind),
                             .weight = derham->weights[kind], .form = form);
    for (int j = 0; j < DIM; j++) options.points[j] = h1->options.degree[j] + 1;
    return sateen_mass_create(h1->ctx, &options, out);
}
