#include "spline/space.h"

#include <stdlib.h>
#include <string.h>

#include "function/interpolate.h"
#include "grid/box.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"
#include "spline/collective.h"

enum { MOST_CELLS = 1 << 25 }; /* In one direction, so that an int counts its quadrature points. */

static sateen_status check_breakpoints(const double *breakpoints, int64_t cells)
{
    for (int64_t i = 0; i <= cells; i++) {
        if (!isfinite(breakpoints[i]))
            return sateen_fail(SATEEN_INVALID, "breakpoint %lld is %g", (long long)i,
                               breakpoints[i]);
        if (i > 0 && breakpoints[i] <= breakpoints[i - 1])
            return sateen_fail(SATEEN_INVALID,
                               "the breakpoints must rise, but breakpoint %lld is %.15g and "
                               "breakpoint %lld is %.15g",
                               (long long)i - 1, breakpoints[i - 1], (long long)i, breakpoints[i]);
    }
    return SATEEN_OK;
}

/* Checks one direction and fills in its defaults, all but equal breakpoints. */
static sateen_status settle_direction(sateen_spline_options *opt, sateen_grid *grid, int j)
{
    int degree = opt->degree[j];
    if (degree < 0 || degree > SATEEN_MAX_DEGREE)
        return sateen_fail(SATEEN_INVALID, "the degree is %d: it must be 0 to %d", degree,
                           SATEEN_MAX_DEGREE);
    if (opt->multiplicity[j] == 0) opt->multiplicity[j] = 1;
    if (opt->multiplicity[j] < 1 || opt->multiplicity[j] > degree + 1)
        return sateen_fail(SATEEN_INVALID,
                           "the multiplicity is %d: it must be 1 to degree + 1, which is %d",
                           opt->multiplicity[j], degree + 1);
    if (opt->pads[j] == 0) opt->pads[j] = degree;
    if (opt->pads[j] < degree || opt->pads[j] > SATEEN_MAX_DEGREE)
        return sateen_fail(SATEEN_INVALID,
                           "the pads are %d: they must be from the degree, %d, to %d", opt->pads[j],
                           degree, SATEEN_MAX_DEGREE);
    if (opt->basis[j] != SATEEN_SPLINE_B && opt->basis[j] != SATEEN_SPLINE_M)
        return sateen_fail(SATEEN_INVALID, "the basis %d is neither B nor M", (int)opt->basis[j]);
    if (opt->periodic[j] && (opt->dirichlet[j][0] || opt->dirichlet[j][1]))
        return sateen_fail(SATEEN_INVALID, "a periodic direction has no Dirichlet face");
    if (grid->cells[j] < 1 || grid->cells[j] > MOST_CELLS)
        return sateen_fail(SATEEN_INVALID, "there are %lld cells: there must be 1 to %d",
                           (long long)grid->cells[j], MOST_CELLS);
    if (!opt->breakpoints[j]) return SATEEN_OK;
    grid->lower[j] = opt->breakpoints[j][0];
    grid->upper[j] = opt->breakpoints[j][grid->cells[j]];
    return check_breakpoints(opt->breakpoints[j], grid->cells[j]);
}

static sateen_status in_direction(sateen_status status, int j)
{
    if (status == SATEEN_OK) return SATEEN_OK;
    return sateen_fail(status, "direction %d: %s", j, sateen_last_error());
}

static sateen_status settle_options(sateen_spline_space *space, const sateen_spline_options *given)
{
    sateen_spline_options *opt = &space->options;
    SATEEN_TRY(sateen_read_options(given, opt, sizeof *opt));
    if (!opt->grid) return sateen_fail(SATEEN_INVALID, "the grid is NULL");
    space->grid = *opt->grid;
    opt->grid = &space->grid;
    if (space->grid.ndim < 1 || space->grid.ndim > SATEEN_SPACE_DIM)
        return sateen_fail(SATEEN_INVALID, "the grid has %d directions: splines have 1 to %d",
                           space->grid.ndim, SATEEN_SPACE_DIM);
    for (int j = 0; j < space->grid.ndim; j++)
        SATEEN_TRY(in_direction(settle_direction(opt, &space->grid, j), j));
    return sateen_grid_check(&space->grid);
}

static sateen_status settle_owned(sateen_spline_space *space)
{
    sateen_spline_options *opt = &space->options;
    int ndim = space->grid.ndim;
    if (opt->owned.ndim == 0) {
        sateen_split_options split = {.struct_size = sizeof split, .ndim = ndim};
        memcpy(split.cells, space->grid.cells, sizeof split.cells);
        SATEEN_TRY(sateen_comm_split(opt->comm, &split, &opt->owned));
    }
    sateen_box all = sateen_grid_box(&space->grid, NULL);
    SATEEN_TRY(sateen_box_check(&opt->owned, ndim, 1, "the owned cells", NULL));
    SATEEN_TRY(sateen_box_check_inside(&opt->owned, "the owned cells", &all, "the grid"));
    if (sateen_box_volume(&opt->owned) == 0)
        return sateen_fail(SATEEN_INVALID, "a rank owns no cells: use fewer ranks or more cells");
    if (!opt->comm && sateen_box_volume(&opt->owned) < sateen_box_volume(&all))
        return sateen_fail(SATEEN_INVALID, "owning only some cells needs a communicator");
    return SATEEN_OK;
}

/* The guess never falls as the coordinate rises, so the breakpoints' own guesses bound the cell. */
static sateen_status tabulate_brackets(sateen_arena *arena, sateen_locator *locator)
{
    int *brackets;
    SATEEN_TRY(sateen_arena_array(arena, locator->cells + 1, &brackets));
    for (int guess = 0, cell = 0; guess <= locator->cells; guess++) {
        while (cell + 1 < locator->cells &&
               sateen_guess_cell(locator, locator->breakpoints[cell + 1]) < guess)
            cell++;
        brackets[guess] = cell;
    }
    locator->brackets = brackets;
    return SATEEN_OK;
}

/* A cell's volume and its inverse then leave half of a double's range to the user's values. */
static sateen_status check_widths(const sateen_bspline *basis)
{
    const double widest = 1e50;
    for (int64_t cell = 0; cell < basis->cells; cell++) {
        double width = basis->breakpoints[cell + 1] - basis->breakpoints[cell];
        if (!(width >= 1 / widest && width <= widest))
            return sateen_fail(SATEEN_INVALID, "cell %lld is %g wide: widths must be %g to %g",
                               (long long)cell, width, 1 / widest, widest);
    }
    return SATEEN_OK;
}

static sateen_status tabulate_axis(sateen_spline_space *space, sateen_spline_axis *axis,
                                   int64_t begin, int64_t end)
{
    const sateen_bspline *basis = &axis->basis;
    int64_t piece_size = (int64_t)(basis->degree + 1) * (basis->degree + 1);
    double *pieces;
    SATEEN_TRY(sateen_arena_array(&space->store.host, basis->cells * piece_size, &pieces));
    for (int64_t cell = 0; cell < basis->cells; cell++)
        sateen_bspline_piece(basis, cell, pieces + cell * piece_size);
    double lower = basis->breakpoints[0], upper = basis->breakpoints[basis->cells];
    axis->size = sateen_bspline_size(basis);
    axis->locator = (sateen_locator){
        .breakpoints = basis->breakpoints,
        .pieces = pieces,
        .lower = lower,
        .upper = upper,
        .density = (double)basis->cells / (upper - lower),
        .slack = sateen_coordinate_slack(lower, upper),
        .cells = (int)basis->cells,
        .begin = (int)begin,
        .end = (int)end,
        .shift = basis->multiplicity,
        .period = basis->periodic && end - begin == basis->cells ? (int)axis->size : 0,
        .periodic = basis->periodic};
    return tabulate_brackets(&space->store.host, &axis->locator);
}

static sateen_status build_axis(sateen_spline_space *space, int j)
{
    static const double unit_cell[] = {0, 1};
    sateen_spline_axis *axis = &space->axes[sateen_first_axis(space) + j];
    if (j < 0) {
        axis->basis = (sateen_bspline){.cells = 1, .breakpoints = unit_cell, .multiplicity = 1};
        return tabulate_axis(space, axis, 0, 1);
    }
    sateen_spline_options *opt = &space->options;
    int64_t cells = space->grid.cells[j];
    double *breakpoints;
    SATEEN_TRY(sateen_arena_array(&space->store.host, cells + 1, &breakpoints));
    for (int64_t i = 0; i <= cells; i++)
        breakpoints[i] = opt->breakpoints[j] ? opt->breakpoints[j][i]
                                             : sateen_grid_coordinate(&space->grid, j, i, -1);
    opt->breakpoints[j] = breakpoints;
    SATEEN_TRY(in_direction(check_breakpoints(breakpoints, cells), j));
    axis->basis = (sateen_bspline){
        cells, breakpoints, opt->degree[j], opt->multiplicity[j], opt->periodic[j], opt->basis[j]};
    SATEEN_TRY(in_direction(check_widths(&axis->basis), j));
    memcpy(axis->dirichlet, opt->dirichlet[j], sizeof axis->dirichlet);
    return tabulate_axis(space, axis, opt->owned.begin[j], opt->owned.end[j]);
}

/* The vector spaces compare the rest. */
static sateen_status check_ranks_agree(const sateen_spline_space *space)
{
    sateen_setting settings[1 + 5 * SATEEN_SPACE_DIM] = {{"ndim", -1, space->grid.ndim}};
    const sateen_spline_options *opt = &space->options;
    int count = 1;
    for (int j = 0; j < space->grid.ndim; j++) {
        double sum = 0;
        for (int64_t i = 0; i <= space->grid.cells[j]; i++) sum += opt->breakpoints[j][i];
        settings[count++] = (sateen_setting){"the degree", j, opt->degree[j]};
        settings[count++] = (sateen_setting){"the basis", j, opt->basis[j]};
        settings[count++] = (sateen_setting){"the lower Dirichlet face", j, opt->dirichlet[j][0]};
        settings[count++] = (sateen_setting){"the upper Dirichlet face", j, opt->dirichlet[j][1]};
        settings[count++] = (sateen_setting){"the sum of the breakpoints", j, sum};
    }
    return sateen_comm_check_same(opt->comm, SATEEN_OK, settings, count);
}

static sateen_status create_vectors(sateen_spline_space *space)
{
    const sateen_spline_options *opt = &space->options;
    int ndim = space->grid.ndim;
    sateen_space_options vectors = {
        .struct_size = sizeof vectors, .ndim = ndim, .owned.ndim = ndim, .comm = opt->comm};
    for (int j = 0; j < ndim; j++) {
        int64_t size = space->axes[sateen_first_axis(space) + j].size;
        bool is_last = opt->owned.end[j] == space->grid.cells[j];
        vectors.points[j] = size;
        vectors.pads[j] = opt->pads[j];
        vectors.shifts[j] = opt->multiplicity[j];
        vectors.periodic[j] = opt->periodic[j];
        vectors.owned.begin[j] = opt->multiplicity[j] * opt->owned.begin[j];
        vectors.owned.end[j] = is_last ? size : opt->multiplicity[j] * opt->owned.end[j];
    }
    return sateen_space_create(space->ctx, &vectors, &space->vectors);
}

static sateen_status build(sateen_spline_space *space, const sateen_spline_options *options)
{
    if (!space->ctx) return sateen_fail(SATEEN_INVALID, "the context is NULL");
    SATEEN_TRY(settle_options(space, options));
    SATEEN_TRY(settle_owned(space));
    for (int j = -sateen_first_axis(space); j < space->grid.ndim; j++)
        SATEEN_TRY(build_axis(space, j));
    SATEEN_TRY(check_ranks_agree(space));
    return create_vectors(space);
}

sateen_status sateen_spline_space_create(sateen_context *ctx, const sateen_spline_options *options,
                                         sateen_spline_space **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    sateen_spline_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    sateen_collective call = sateen_collective_begin(opt.comm);
    sateen_spline_space *space = calloc(1, sizeof *space);
    if (!space)
        return sateen_collective_end(
            call, sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a spline space"));
    *space = (sateen_spline_space){.ctx = ctx, .store.ctx = ctx, .references = 1};
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = sateen_collective_end(call, build(space, options));
    sateen_float_mode_leave(host);
    if (status == SATEEN_OK)
        *out = space;
    else
        sateen_spline_space_destroy(space);
    return status;
}

sateen_status sateen_spline_space_derive(sateen_spline_space *space, unsigned directions,
                                         sateen_spline_space **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!space) return sateen_fail(SATEEN_INVALID, "the space is NULL");
    if (directions >> space->grid.ndim)
        return sateen_fail(SATEEN_INVALID, "the directions %#x are not among the space's %d",
                           directions, space->grid.ndim);
    sateen_spline_options opt = space->options;
    for (int j = 0; j < space->grid.ndim; j++) {
        if (!sateen_has(directions, j)) continue;
        if (opt.basis[j] != SATEEN_SPLINE_B)
            return sateen_fail(SATEEN_INVALID, "direction %d: a derivative needs the B basis", j);
        if (opt.multiplicity[j] > opt.degree[j])
            return sateen_fail(SATEEN_INVALID,
                               "direction %d: splines of degree %d and multiplicity %d are not "
                               "continuous, so they have no derivative",
                               j, opt.degree[j], opt.multiplicity[j]);
        opt.degree[j]--;
        opt.basis[j] = SATEEN_SPLINE_M;
        opt.dirichlet[j][0] = opt.dirichlet[j][1] = false;
    }
    return sateen_spline_space_create(space->ctx, &opt, out);
}

sateen_spline_space *sateen_spline_space_retain(sateen_spline_space *space)
{
    space->references++;
    return space;
}

void sateen_spline_space_destroy(sateen_spline_space *space)
{
    if (!space || --space->references > 0) return;
    sateen_space_destroy(space->vectors);
    if (space->workspace) sateen_free(space->ctx, space->workspace);
    sateen_store_clear(&space->store);
    free(space);
}

const sateen_spline_options *sateen_spline_space_describe(const sateen_spline_space *space)
{
    return &space->options;
}

sateen_space *sateen_spline_space_vectors(const sateen_spline_space *space)
{
    return space->vectors;
}

sateen_status sateen_fetch_coefficients(const sateen_spline_space *space, sateen_vector *u)
{
    SATEEN_TRY(sateen_vector_check_input(u, "u", space->vectors, "the spline space"));
    return sateen_fetch_ghosts(u);
}

sateen_status sateen_check_results(const sateen_vector *u, double *results, int64_t count,
                                   const char *name)
{
    SATEEN_TRY(sateen_check_memory(u->space->ctx, results, (size_t)count * sizeof *results, name));
    const sateen_view row = sateen_view_dense(results, (int64_t[]){1, 1, count, 1, 1, 1}, 1);
    if (!sateen_views_overlap(&u->view, &row)) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "u and %s overlap", name);
}

sateen_status sateen_spline_check_same_cells(const sateen_spline_space *a,
                                             const sateen_spline_space *b)
{
    if (!a || !b) return sateen_fail(SATEEN_INVALID, "a space is NULL");
    const sateen_spline_options *x = &a->options, *y = &b->options;
    if (a->ctx != b->ctx || x->comm != y->comm)
        return sateen_fail(SATEEN_INVALID, "the spaces differ in context or communicator");
    if (a->grid.ndim != b->grid.ndim)
        return sateen_fail(SATEEN_INVALID, "the spaces have %d and %d directions", a->grid.ndim,
                           b->grid.ndim);
    for (int j = 0; j < a->grid.ndim; j++) {
        if (a->grid.cells[j] != b->grid.cells[j])
            return sateen_fail(SATEEN_INVALID, "direction %d: the spaces have %lld and %lld cells",
                               j, (long long)a->grid.cells[j], (long long)b->grid.cells[j]);
        double slack = a->axes[sateen_first_axis(a) + j].locator.slack;
        for (int64_t i = 0; i <= a->grid.cells[j]; i++)
            if (fabs(x->breakpoints[j][i] - y->breakpoints[j][i]) > slack)
                return sateen_fail(SATEEN_INVALID,
                                   "direction %d: breakpoint %lld is %.15g in one space and %.15g "
                                   "in another",
                                   j, (long long)i, x->breakpoints[j][i], y->breakpoints[j][i]);
        if (x->periodic[j] != y->periodic[j])
            return sateen_fail(SATEEN_INVALID, "direction %d: only some spaces are periodic", j);
        if (x->owned.begin[j] != y->owned.begin[j] || x->owned.end[j] != y->owned.end[j])
            return sateen_fail(SATEEN_INVALID, "direction %d: the spaces own different cells", j);
    }
    return SATEEN_OK;
}
