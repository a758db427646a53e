#include "linalg/operator/steps.h"

#include "runtime/integer.h"

void sateen_leave_out_faces(const sateen_space *space, unsigned faces, int axis, int *begin,
                            int *end)
{
    const sateen_axis *held = faces ? &space->axes[axis] : NULL;
    if (faces >> 2 * axis & 1) *begin = (int)sateen_max(*begin, 1 - held->begin);
    if (faces >> 2 * axis & 2) *end = (int)sateen_min(*end, held->points - 1 - held->begin);
}

/* Axes of one point go first, so that threads and lanes run along the others. */
static void order_axes(const int extent[SATEEN_AXES], int order[SATEEN_AXES])
{
    int count = 0;
    for (int is_long = 0; is_long < 2; is_long++)
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            if ((extent[axis] != 1) == is_long) order[count++] = axis;
}

static sateen_pass_axis shape_axis(const sateen_array *x, const sateen_array *y,
                                   const sateen_table *table, const sateen_pass_request *request,
                                   int axis)
{
    sateen_pass_axis shaped = table->axes[axis];
    if (shaped.slots == 0) {
        shaped.slots = shaped.row_shift = shaped.column_shift = 1;
        shaped.column_begin = y->begin[axis];
        shaped.column_end = y->begin[axis] + y->extent[axis];
    }
    if (!x) shaped.column_end = shaped.column_begin;
    shaped.first_row = shaped.keep_begin = y->begin[axis];
    shaped.rows = y->extent[axis];
    shaped.keep_end = shaped.first_row + shaped.rows;
    sateen_leave_out_faces(request->x_space, request->x.faces, axis, &shaped.column_begin,
                           &shaped.column_end);
    sateen_leave_out_faces(request->y_space, request->y.faces, axis, &shaped.keep_begin,
                           &shaped.keep_end);
    return shaped;
}

/* All but the values and factor of a pass. `x` is NULL for one that writes zeros. */
static sateen_pass shape_pass(const sateen_array *x, const sateen_array *y,
                              const sateen_table *table, const sateen_pass_request *request,
                              int order[SATEEN_AXES])
{
    sateen_pass pass = {.inner = 2, .outer = 1, .lane_bits = table->lane_bits};
    order_axes(y->extent, order);
    int banded = -1;
    for (int k = 0; k < SATEEN_AXES; k++) {
        pass.axes[k] = shape_axis(x, y, table, request, order[k]);
        if (pass.axes[k].slots == 1) continue;
        pass.outer = banded >= 0 ? banded : (k + 1) % SATEEN_AXES;
        pass.inner = banded = k;
    }
    pass.threads = (int64_t)y->extent[0] * y->extent[1] * y->extent[2] << pass.lane_bits;
    pass.rows[0] = sateen_divisor_make(pass.axes[1].rows);
    pass.rows[1] = sateen_divisor_make(pass.axes[2].rows);
    return pass;
}

static void add_real_pass(sateen_program *program, const sateen_pass *pass,
                          const int order[SATEEN_AXES], const int *x, int x_part, int y, int y_part)
{
    sateen_step *step = sateen_program_add_step(program, SATEEN_STEP_PASS, x != NULL, x, 1, &y);
    if (!step) return;
    step->pass = *pass;
    step->x_part = x_part;
    step->y_part = y_part;
    for (int k = 0; k < SATEEN_AXES; k++) step->axes[k] = order[k];
}

/* On a GPU, small arrays take real passes, which share launches. */
static bool suits_scaling(const sateen_program *program, const sateen_table *table,
                          const sateen_space *space)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (table->axes[axis].slots > 0) return false;
    return program->parts == 2 && space &&
           (!program->ctx->cuda || sateen_space_points(space) > SATEEN_MOST_SMALL_POINTS);
}

static void add_scaling(sateen_program *program, sateen_pass pass, const int order[SATEEN_AXES],
                        const sateen_table *table, const sateen_pass_request *request)
{
    pass.accumulate = program->arrays[request->y.array].written;
    pass.alpha = 1;
    for (sateen_pass_axis *axis = pass.axes; axis < pass.axes + SATEEN_AXES; axis++) {
        axis->keep_begin = (int)sateen_max(axis->keep_begin, axis->column_begin);
        axis->keep_end = (int)sateen_min(axis->keep_end, axis->column_end);
    }
    pass.values = table->re;
    sateen_step *step = sateen_program_add_step(program, SATEEN_STEP_SCALING, 1, &request->x.array,
                                                1, &request->y.array);
    if (!step) return;
    step->scaling =
        (sateen_scaling){pass, .factor = {creal(request->factor), cimag(request->factor)},
                         .conjugate = request->conjugate};
    for (int k = 0; k < SATEEN_AXES; k++) step->axes[k] = order[k];
}

void sateen_add_pass(sateen_program *program, const sateen_table *table,
                     const sateen_pass_request *request)
{
    if (program->status != SATEEN_OK || request->factor == 0) return;
    const sateen_array *x = &program->arrays[request->x.array];
    sateen_array *y = &program->arrays[request->y.array];
    if (!x->written) return;
    int order[SATEEN_AXES];
    sateen_pass pass = shape_pass(x, y, table, request, order);
    bool was_written = y->written;
    y->zero_faces = was_written ? y->zero_faces & request->y.faces : request->y.faces;
    if (suits_scaling(program, table, request->y_space)) {
        add_scaling(program, pass, order, table, request);
        return;
    }

    const double *values[2] = {table->re, table->im};
    double complex factors[2] = {request->factor, request->factor * (request->conjugate ? -I : I)};
    for (int y_part = 0; y_part < program->parts; y_part++) {
        pass.accumulate = was_written;
        for (int term = 0; term < (table->im ? 2 : 1) * program->parts; term++) {
            int x_part = term % program->parts, of_table = term / program->parts;
            double complex factor = factors[of_table];
            pass.alpha = x_part == y_part ? creal(factor) : y_part ? cimag(factor) : -cimag(factor);
            pass.values = values[of_table];
            if (pass.alpha == 0) continue;
            add_real_pass(program, &pass, order, &request->x.array, x_part, request->y.array,
                          y_part);
            pass.accumulate = true;
        }
    }
}

void sateen_add_copy(sateen_program *program, double complex factor, sateen_masked x,
                     sateen_masked y)
{
    if (program->status != SATEEN_OK) return;
    const sateen_space *space = program->arrays[y.array].space;
    y.faces |= x.faces;
    sateen_add_pass(program, &(sateen_table){0},
                    &(sateen_pass_request){x, y, space, space, factor, false});
}

void sateen_add_zeros(sateen_program *program, int array)
{
    if (program->status != SATEEN_OK || program->arrays[array].written) return;
    int order[SATEEN_AXES];
    sateen_pass pass = shape_pass(NULL, &program->arrays[array], &(sateen_table){0},
                                  &(sateen_pass_request){0}, order);
    for (int part = 0; part < program->parts; part++)
        add_real_pass(program, &pass, order, NULL, part, array, part);
}

void sateen_add_sweep(sateen_program *program, const sateen_lu *lu, int axis, double alpha, int x,
                      int y)
{
    if (program->status != SATEEN_OK) return;
    sateen_array *out = &program->arrays[y];
    out->zero_faces = 0;
    const int axes[SATEEN_AXES] = {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2, axis};
    sateen_sweep sweep = {.alpha = alpha,
                          .lu = *lu,
                          .slow.extent = out->extent[axes[0]],
                          .fast.extent = out->extent[axes[1]],
                          .line.extent = lu->points};
    for (int part = 0; part < (lu->elements > lu->points ? 1 : program->parts); part++) {
        sateen_step *step = sateen_program_add_step(program, SATEEN_STEP_SWEEP, 1, &x, 1, &y);
        if (!step) return;
        const sateen_step *before = step > program->steps ? step - 1 : NULL;
        sweep.reversed = before && before->kind == SATEEN_STEP_SWEEP && !before->sweep.reversed;
        step->sweep = sweep;
        step->x_part = step->y_part = part;
        for (int k = 0; k < SATEEN_AXES; k++) step->axes[k] = axes[k];
    }
}

static bool mixes_rows(const sateen_step *step, int axis)
{
    int k = sateen_step_place_of(step, axis);
    if (step->kind == SATEEN_STEP_SWEEP) return k == 2;
    const sateen_pass_axis *along = &step->pass.axes[k];
    return along->slots > 1 || along->value_stride != 0;
}

/* Whether each slab would read all values of a 2D factor again. */
static bool has_plane_of_values(const sateen_step *step, int axis)
{
    const sateen_pass_axis *axes = step->pass.axes;
    int k = sateen_step_place_of(step, axis);
    return step->kind == SATEEN_STEP_PASS && axes[(k + 1) % SATEEN_AXES].slots > 1 &&
           axes[(k + 2) % SATEEN_AXES].slots > 1;
}

void sateen_chain_steps(sateen_program *program, int first, int x)
{
    if (program->status != SATEEN_OK || program->ctx->cuda || program->step_count - first < 2)
        return;
    sateen_step *steps = program->steps;
    const int *extent = program->arrays[steps[program->step_count - 1].y[0]].extent;
    int axis = extent[0] > 1 ? 0 : 1;
    for (const sateen_step *step = steps + first; step < steps + program->step_count; step++)
        if (step->kind == SATEEN_STEP_CALL || step->kind == SATEEN_STEP_SCALING ||
            step->x_count == 0 || has_plane_of_values(step, axis) ||
            (mixes_rows(step, axis) && (step->x[0] != x || step->kind == SATEEN_STEP_SWEEP)))
            return;
    steps[first].chain_length = program->step_count - first;
    steps[first].slab_axis = axis;
}

int sateen_add_masked(sateen_program *program, sateen_masked x, bool as_vector)
{
    if (program->status != SATEEN_OK) return 0;
    sateen_array *given = &program->arrays[x.array];
    int array = x.array;
    x.faces &= ~given->zero_faces;
    if (given->staged >= 0 && given->staged_faces == x.faces) {
        array = given->staged;
    } else if (x.faces || !given->written || (as_vector && given->home == SATEEN_ARRAY_FIXED)) {
        array = sateen_program_add_array(program, SATEEN_ARRAY_TEMPORARY, given->space);
        sateen_add_copy(program, 1, x, (sateen_masked){array, 0});
        sateen_add_zeros(program, array);
        program->arrays[x.array].staged = array;
        program->arrays[x.array].staged_faces = x.faces;
    }
    program->arrays[array].needs_vector |= as_vector;
    return array;
}

static sateen_status exchange_ghosts(sateen_program *program, const sateen_step *step)
{
    sateen_vector *x = program->arrays[step->x[0]].vector;
    SATEEN_TRY(sateen_halo_start(&x->space->halo, &x->view));
    return sateen_halo_finish(&x->space->halo, &x->view);
}

int sateen_add_ghosts(sateen_program *program, int array)
{
    array = sateen_add_masked(program, (sateen_masked){array, 0}, true);
    if (program->status != SATEEN_OK || program->arrays[array].ghosts_current) return array;
    program->arrays[array].ghosts_current = true;
    sateen_program_add_call(program, (sateen_call){.run = exchange_ghosts, .fences = true}, 1,
                            &array, 0, NULL);
    return array;
}

int sateen_output_vector(sateen_program *program, sateen_masked y, bool direct)
{
    if (program->status != SATEEN_OK) return 0;
    const sateen_array *given = &program->arrays[y.array];
    int array = direct && !y.faces && given->home != SATEEN_ARRAY_FIXED
                    ? y.array
                    : sateen_program_add_array(program, SATEEN_ARRAY_TEMPORARY, given->space);
    program->arrays[array].needs_vector = true;
    program->arrays[array].zero_faces = 0;
    return array;
}

void sateen_add_delivery(sateen_program *program, double complex factor, int vector,
                         sateen_masked y)
{
    if (vector != y.array) sateen_add_copy(program, factor, (sateen_masked){vector, 0}, y);
}
