/* Choosing the form of each block of a mass operator, and filling it. */
#include "spline/mass.h"

#include <stdlib.h>

#include "linalg/stencil.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"
#include "spline/collective.h"
#include "spline/factor.h"

static int block_count(const sateen_mass *mass)
{
    return mass->rows * mass->columns;
}

static bool is_diagonal(const sateen_mass *mass, int b)
{
    return b / mass->columns == b % mass->columns;
}

static sateen_status read_inputs(const sateen_mass_inputs *given, sateen_mass_inputs *inputs)
{
    *inputs = (sateen_mass_inputs){0};
    return given ? sateen_read_options(given, inputs, sizeof *inputs) : SATEEN_OK;
}

static sateen_status check_options(sateen_mass_options *opt, const sateen_mass_inputs *inputs)
{
    if (opt->columns == 0) opt->columns = 1;
    if (opt->rows == 0) opt->rows = opt->columns;
    if (sateen_min(opt->rows, opt->columns) < 1 ||
        sateen_max(opt->rows, opt->columns) > SATEEN_MAX_SPLINE_COMPONENTS)
        return sateen_fail(SATEEN_INVALID, "there are %d x %d blocks: each count must be 1 to %d",
                           opt->rows, opt->columns, SATEEN_MAX_SPLINE_COMPONENTS);
    if (!opt->codomains && opt->rows != opt->columns)
        return sateen_fail(SATEEN_INVALID, "%d x %d blocks need codomains", opt->rows,
                           opt->columns);
    if (!opt->codomains) opt->codomains = opt->domains;
    if ((unsigned)opt->form > SATEEN_MASS_MATRIX_FREE)
        return sateen_fail(SATEEN_INVALID, "the form must be auto, stored or matrix-free");
    if (opt->matrices && opt->form != SATEEN_MASS_STORED)
        return sateen_fail(SATEEN_INVALID, "matrices are given, but the form is not stored");
    if (opt->weight && inputs->values)
        return sateen_fail(SATEEN_INVALID, "the weight is given as a function and as values");
    int components = opt->weight ? opt->weight->components : 1;
    if (inputs->values) components = opt->rows * opt->columns;
    if (components != opt->rows * opt->columns && (components != 1 || opt->rows != opt->columns))
        return sateen_fail(SATEEN_INVALID, "the weight has %d components, for %d x %d blocks",
                           components, opt->rows, opt->columns);
    if (opt->weight && opt->weight->ndim != opt->domains[0]->grid.ndim)
        return sateen_fail(SATEEN_INVALID, "the weight takes %d coordinates, but the grid has %d",
                           opt->weight->ndim, opt->domains[0]->grid.ndim);
    return SATEEN_OK;
}

static sateen_status keep_spaces(sateen_mass *mass, const sateen_mass_options *opt)
{
    mass->rows = opt->rows;
    mass->columns = opt->columns;
    for (int i = 0; i < opt->columns + opt->rows; i++) {
        sateen_spline_space *space =
            i < opt->columns ? opt->domains[i] : opt->codomains[i - opt->columns];
        SATEEN_TRY(sateen_spline_check_same_cells(opt->domains[0], space));
        mass->spaces[i] = sateen_spline_space_retain(space);
        for (int j = 0; j < space->grid.ndim; j++)
            if (space->options.pads[j] != mass->spaces[0]->options.pads[j])
                return sateen_fail(SATEEN_INVALID,
                                   "direction %d: the spaces have the pads %d and %d: create both "
                                   "with the larger",
                                   j, mass->spaces[0]->options.pads[j], space->options.pads[j]);
    }
    if (mass->store.ctx != opt->domains[0]->ctx)
        return sateen_fail(SATEEN_INVALID, "the spaces belong to another context");
    return sateen_points_quadrature(opt->columns + opt->rows, mass->spaces, opt->points,
                                    &mass->store.host, &mass->points);
}

/* The component of the weight that a block takes, or -1. */
static int component_of(const sateen_mass *mass, const sateen_function *weight, int b)
{
    if (weight->components > 1) return b;
    return is_diagonal(mass, b) ? 0 : -1;
}

/* Only the first diagonal block and a block's mirror image are candidates. */
static void find_twin(sateen_mass *mass, const sateen_function *weight, int b)
{
    int row = b / mass->columns, column = b % mass->columns;
    int other = row == column ? 0 : column * mass->columns + row;
    if (mass->rows != mass->columns || other >= b || component_of(mass, weight, b) < 0) return;
    if (weight->outputs[component_of(mass, weight, b)] ==
        weight->outputs[component_of(mass, weight, other)])
        mass->blocks[b].twin = &mass->blocks[other];
}

/* A NULL weight means values. */
static sateen_status init_block(sateen_mass *mass, const sateen_mass_options *opt,
                                const sateen_function *weight, const sateen_mass_inputs *inputs,
                                int b)
{
    sateen_mass_block *block = &mass->blocks[b];
    sateen_sampler *sampler = &block->sampler;
    int row = b / mass->columns, column = b % mass->columns;
    int component = weight ? component_of(mass, weight, b) : inputs->values[b] ? 0 : -1;
    *block = (sateen_mass_block){mass, mass->spaces[column], mass->spaces[mass->columns + row],
                                 opt->form, .matrix = opt->matrices ? opt->matrices[b] : NULL};
    if (block->matrix) SATEEN_TRY(sateen_assembly_check(block->trial, block->test, block->matrix));
    snprintf(sampler->name, sizeof sampler->name,
             block_count(mass) > 1 ? "the weight of block (%d, %d)" : "the weight", row, column);
    if (component >= 0) SATEEN_TRY(sateen_sampler_init(sampler, &mass->points, weight, component));
    if (component < 0 || (sampler->is_constant && sampler->constant == 0))
        block->form = SATEEN_MASS_ZERO;
    if (weight) find_twin(mass, weight, b);
    return SATEEN_OK;
}

static sateen_status init_blocks(sateen_mass *mass, const sateen_mass_options *opt,
                                 const sateen_mass_inputs *inputs)
{
    SATEEN_TRY(sateen_arena_array(&mass->store.host, block_count(mass), &mass->blocks));
    sateen_function *one = NULL;
    if (!opt->weight && !inputs->values) {
        SATEEN_TRY(sateen_function_begin(mass->spaces[0]->grid.ndim, 1, &one));
        one->outputs[0] = sateen_constant(&one->graph, 1);
    }
    sateen_status status = SATEEN_OK;
    for (int b = 0; b < block_count(mass) && status == SATEEN_OK; b++)
        status = init_block(mass, opt, one ? one : opt->weight, inputs, b);
    sateen_function_destroy(one);
    return status;
}

static int64_t owned_points(const sateen_mass *mass)
{
    sateen_view shape = sateen_points_view(&mass->points, &mass->points.owned, NULL);
    return sateen_view_entries(&shape);
}

static sateen_status take_values(sateen_mass *mass, const sateen_mass_inputs *inputs)
{
    if (mass->takes_values != (inputs->values != NULL))
        return sateen_fail(SATEEN_INVALID, "the weight was first given as %s, and must stay so",
                           mass->takes_values ? "values" : "a function");
    for (int b = 0; b < block_count(mass) && inputs->values; b++) {
        sateen_mass_block *block = &mass->blocks[b];
        block->sampler.values = inputs->values[b];
        if (block->form != SATEEN_MASS_ZERO)
            SATEEN_TRY(sateen_check_memory(mass->store.ctx, inputs->values[b],
                                           (size_t)owned_points(mass) * sizeof(double),
                                           block->sampler.name));
        else if (inputs->values[b])
            return sateen_fail(SATEEN_INVALID, "%s has values, but had none at first",
                               block->sampler.name);
    }
    return SATEEN_OK;
}

static sateen_status search_values(sateen_mass *mass, const double *values)
{
    sateen_view shape = sateen_points_view(&mass->points, &mass->points.owned, NULL);
    sateen_view view = sateen_view_dense((double *)values, shape.extent, 1);
    return sateen_finite_check_run(&mass->values_check, mass->spaces[0]->vectors->tools, &view);
}

/* An entry of a metric is rounded relative to the two diagonal entries beside it. */
static double rounding_floor(const sateen_mass *mass, int b)
{
    if (mass->rows != mass->columns || is_diagonal(mass, b)) return 0;
    int row = b / mass->columns, column = b % mass->columns, step = mass->columns + 1;
    return sqrt(sateen_range_smallest(&mass->blocks[row * step].range)) *
           sqrt(sateen_range_smallest(&mass->blocks[column * step].range));
}

static sateen_status choose_form(sateen_mass *mass, const sateen_mass_inputs *inputs, int b,
                                 sateen_arena *arena)
{
    sateen_mass_block *block = &mass->blocks[b];
    double floor = rounding_floor(mass, b);
    if (sateen_range_largest(&block->range) <= SATEEN_WEIGHT_ROUNDING * floor)
        block->form = SATEEN_MASS_ZERO;
    if (block->form != SATEEN_MASS_AUTO) return SATEEN_OK;
    if (block->twin)
        block->separation = block->twin->separation;
    else
        SATEEN_TRY(sateen_separate_weight(&block->sampler, inputs, &block->range, floor, arena,
                                          &block->separation));
    if (block->separation.count == 0) return SATEEN_OK;
    block->form = block->separation.count == block->test->grid.ndim ? SATEEN_MASS_KRONECKER
                                                                    : SATEEN_MASS_PLANE_LINE;
    return sateen_separated_mass(&mass->points, &block->separation, block->trial, block->test,
                                 &block->separated);
}

static sateen_status prepare_survey(void *argument, int b)
{
    sateen_mass_block *block = &((sateen_mass *)argument)->blocks[b];
    if (block->form == SATEEN_MASS_ZERO || block->twin || block->sampler.is_constant)
        return SATEEN_OK;
    SATEEN_TRY(sateen_sampler_visit_host(&block->sampler));
    return sateen_sampler_prepare(&block->sampler);
}

/* Finds the blocks that vanish or separate. */
static sateen_status examine_weight(sateen_mass *mass, const sateen_mass_inputs *inputs)
{
    SATEEN_TRY(sateen_build_all(mass->store.ctx, block_count(mass), prepare_survey, mass));
    for (int b = 0; b < block_count(mass); b++) {
        sateen_mass_block *block = &mass->blocks[b];
        if (block->twin)
            block->range = block->twin->range;
        else if (block->form != SATEEN_MASS_ZERO)
            SATEEN_TRY(sateen_find_range(&block->sampler, inputs, &block->range));
    }
    sateen_arena arena = {0};
    sateen_status status = SATEEN_OK;
    for (int b = 0; b < block_count(mass) && !mass->updatable && status == SATEEN_OK; b++)
        status = choose_form(mass, inputs, b, &arena);
    sateen_arena_free(&arena);
    for (int b = 0; b < block_count(mass); b++) sateen_sampler_leave_host(&mass->blocks[b].sampler);
    return status;
}

static sateen_status allocate_block(sateen_mass_block *block)
{
    sateen_mass *mass = block->mass;
    if (block->form == SATEEN_MASS_AUTO) block->form = SATEEN_MASS_MATRIX_FREE;
    block->owns_matrix = block->form == SATEEN_MASS_STORED && !block->matrix;
    if (block->owns_matrix)
        return sateen_stencil_create(block->trial->vectors, block->test->vectors, NULL,
                                     &block->matrix);
    if (block->form != SATEEN_MASS_MATRIX_FREE) return SATEEN_OK;
    if (block->twin) {
        block->weights = block->twin->weights;
        return SATEEN_OK;
    }
    int64_t count = owned_points(mass);
    SATEEN_TRY(sateen_store_doubles(&mass->store, count + SATEEN_WEIGHT_MARGIN, &block->weights));
    return sateen_zero(mass->store.ctx, block->weights + count,
                       SATEEN_WEIGHT_MARGIN * sizeof(double));
}

/* Each block has two plans: one samples its weight, and one integrates. */
static sateen_status make_plan(void *argument, int index)
{
    sateen_mass *mass = argument;
    sateen_mass_block *block = &mass->blocks[index / 2];
    if (block->form != SATEEN_MASS_STORED && block->form != SATEEN_MASS_MATRIX_FREE)
        return SATEEN_OK;
    if (index % 2) return block->twin ? SATEEN_OK : sateen_sampler_prepare(&block->sampler);
    if (block->form == SATEEN_MASS_STORED)
        return sateen_assembly_create(&mass->points, block->trial, block->test, block->matrix,
                                      &block->assembly);
    return sateen_tiles_create(SATEEN_TILES_PRODUCT, &mass->points, block->trial, block->test,
                               &block->product);
}

static sateen_status prepare_blocks(sateen_mass *mass)
{
    for (int b = 0; b < block_count(mass); b++) SATEEN_TRY(allocate_block(&mass->blocks[b]));
    SATEEN_TRY(sateen_build_all(mass->store.ctx, 2 * block_count(mass), make_plan, mass));
    int64_t workspace = 0;
    for (int b = 0; b < block_count(mass); b++)
        if (mass->blocks[b].assembly)
            workspace = sateen_max(workspace, sateen_assembly_workspace(mass->blocks[b].assembly));
    if (workspace == 0) return SATEEN_OK;
    return sateen_alloc(mass->store.ctx, (size_t)workspace * sizeof(double),
                        (void **)&mass->workspace);
}

static sateen_status fill_blocks(sateen_mass *mass, const sateen_mass_inputs *inputs)
{
    for (int b = 0; b < block_count(mass); b++) {
        sateen_mass_block *block = &mass->blocks[b];
        sateen_sampler *sampler = block->twin ? &block->twin->sampler : &block->sampler;
        if (block->assembly)
            SATEEN_TRY(sateen_assembly_run(block->assembly, sampler, inputs, mass->workspace));
        else if (block->matrix)
            SATEEN_TRY(sateen_view_zero(block->test->vectors->tools, &block->matrix->view));
        else if (block->weights && !block->twin)
            SATEEN_TRY(sateen_sampler_fill(sampler, inputs, &mass->points.owned, block->weights));
    }
    return SATEEN_OK;
}

/* Frees what only filling needs. */
static void release_plans(sateen_mass *mass)
{
    for (int b = 0; mass->blocks && b < block_count(mass); b++) {
        sateen_sampler_clear(&mass->blocks[b].sampler);
        sateen_assembly_destroy(mass->blocks[b].assembly);
        mass->blocks[b].assembly = NULL;
    }
    sateen_free(mass->store.ctx, mass->workspace);
    mass->workspace = NULL;
}

/* Ranks that differ in these would go on to different collective calls. */
static sateen_status check_ranks_agree(const sateen_mass *mass, const sateen_mass_options *opt)
{
    double present = 0;
    for (int b = 0; b < block_count(mass); b++)
        if (mass->blocks[b].form != SATEEN_MASS_ZERO) present += sqrt(b + 1);
    sateen_setting settings[5 + SATEEN_SPACE_DIM] = {{"rows", -1, mass->rows},
                                                     {"columns", -1, mass->columns},
                                                     {"the form", -1, opt->form},
                                                     {"updatable", -1, mass->updatable},
                                                     {"the set of non-zero blocks", -1, present}};
    int count = 5, first = sateen_first_axis(mass->spaces[0]);
    for (int a = first; a < SATEEN_AXES; a++)
        settings[count++] = (sateen_setting){"points", a - first, mass->points.per_group[a]};
    return sateen_comm_check_same(mass->spaces[0]->options.comm, SATEEN_OK, settings, count);
}

static sateen_status build(sateen_mass *mass, sateen_mass_options *opt)
{
    sateen_mass_inputs inputs;
    SATEEN_TRY(read_inputs(opt->inputs, &inputs));
    SATEEN_TRY(check_options(opt, &inputs));
    SATEEN_TRY(keep_spaces(mass, opt));
    mass->updatable = opt->updatable != 0;
    mass->takes_values = inputs.values != NULL;
    SATEEN_TRY(init_blocks(mass, opt, &inputs));
    SATEEN_TRY(take_values(mass, &inputs));
    SATEEN_TRY(check_ranks_agree(mass, opt));
    SATEEN_TRY(examine_weight(mass, &inputs));
    SATEEN_TRY(prepare_blocks(mass));
    if (mass->updatable && mass->takes_values)
        SATEEN_TRY(sateen_finite_check_init(&mass->values_check, mass->store.ctx,
                                            "a value of the updated weight is NaN or infinite"));
    SATEEN_TRY(fill_blocks(mass, &inputs));
    if (!mass->updatable) release_plans(mass);
    return sateen_synchronize(mass->store.ctx);
}

sateen_status sateen_mass_create(sateen_context *ctx, const sateen_mass_options *options,
                                 sateen_mass **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    sateen_mass_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    if (!ctx) return sateen_fail(SATEEN_INVALID, "the context is NULL");
    if (!opt.domains || !opt.domains[0]) return sateen_fail(SATEEN_INVALID, "the domain is NULL");
    sateen_collective call = sateen_collective_begin(opt.domains[0]->options.comm);
    sateen_mass *mass = calloc(1, sizeof *mass);
    if (!mass)
        return sateen_collective_end(
            call, sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a mass operator"));
    mass->store.ctx = ctx;
    mass->references = 1;
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status = sateen_collective_end(call, build(mass, &opt));
    sateen_float_mode_leave(host);
    if (status == SATEEN_OK)
        *out = mass;
    else
        sateen_mass_destroy(mass);
    return status;
}

void sateen_mass_destroy(sateen_mass *mass)
{
    if (!mass || --mass->references > 0) return;
    sateen_finite_check_clear(&mass->values_check);
    release_plans(mass);
    for (int b = 0; mass->blocks && b < block_count(mass); b++) {
        sateen_mass_block *block = &mass->blocks[b];
        sateen_operator_destroy(block->separated);
        sateen_tiles_destroy(block->product);
        sateen_tiles_destroy(block->transposed_product);
        if (block->owns_matrix) sateen_stencil_destroy(block->matrix);
    }
    for (size_t i = 0; i < SATEEN_LENGTH(mass->spaces); i++)
        sateen_spline_space_destroy(mass->spaces[i]);
    sateen_store_clear(&mass->store);
    free(mass);
}

static sateen_status update(sateen_mass *mass, const sateen_mass_inputs *given)
{
    if (!mass->updatable)
        return sateen_fail(SATEEN_INVALID, "the mass operator was not created as updatable");
    sateen_mass_inputs inputs;
    SATEEN_TRY(read_inputs(given, &inputs));
    SATEEN_TRY(take_values(mass, &inputs));
    for (int b = 0; b < block_count(mass) && inputs.values; b++)
        if (inputs.values[b]) SATEEN_TRY(search_values(mass, inputs.values[b]));
    return fill_blocks(mass, &inputs);
}

sateen_status sateen_mass_update(sateen_mass *mass, const sateen_mass_inputs *inputs)
{
    if (!mass) return sateen_fail(SATEEN_INVALID, "the mass operator is NULL");
    sateen_collective call = sateen_collective_begin(mass->spaces[0]->options.comm);
    return sateen_collective_end(call, update(mass, inputs));
}

static const sateen_mass_block *find_block(const sateen_mass *mass, int row, int column)
{
    if (!mass || row < 0 || row >= mass->rows || column < 0 || column >= mass->columns) return NULL;
    return &mass->blocks[row * mass->columns + column];
}

sateen_mass_form sateen_mass_block_form(const sateen_mass *mass, int row, int column)
{
    const sateen_mass_block *block = find_block(mass, row, column);
    return block ? block->form : SATEEN_MASS_ZERO;
}

sateen_stencil *sateen_mass_block_matrix(const sateen_mass *mass, int row, int column)
{
    const sateen_mass_block *block = find_block(mass, row, column);
    return block && block->form == SATEEN_MASS_STORED ? block->matrix : NULL;
}

const char *sateen_mass_form_name(sateen_mass_form form)
{
    static const char *const names[] = {"auto",      "stored",     "matrix-free",
                                        "kronecker", "plane-line", "zero"};
    return (size_t)form < SATEEN_LENGTH(names) ? names[form] : "unknown";
}
