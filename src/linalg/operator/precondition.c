/* Direct inverses, diagonals, and the preconditioners that are made of them. */
#include "linalg/operator/node.h"
#include "runtime/integer.h"

static sateen_status agree_on_square(const sateen_operator *a, const char *name)
{
    if (!a) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    return sateen_comm_agree(sateen_operator_comm(a), sateen_operator_check_square(a, name));
}

sateen_status sateen_operator_invert(sateen_operator *a, const unsigned *faces,
                                     sateen_operator **out)
{
    *out = NULL;
    SATEEN_TRY(agree_on_square(a, "the operator to invert"));
    if (a->type->invert) return a->type->invert(a, faces, out);
    return sateen_fail(SATEEN_INVALID,
                       "an operator of the kind \"%s\" has no direct inverse: that "
                       "needs a Kronecker product of 1D factors",
                       a->info.kind);
}

sateen_status sateen_operator_inverse(sateen_operator *a, sateen_operator **out)
{
    static const unsigned no_faces[SATEEN_MOST_BLOCKS];
    if (!out) return sateen_operator_deliver(sateen_operator_comm(a), SATEEN_OK, NULL, out);
    return sateen_operator_invert(a, no_faces, out);
}

typedef struct {
    int count;
    sateen_vector *vectors[SATEEN_MOST_BLOCKS];
} vector_list;

static sateen_blocks blocks_of(const vector_list *list)
{
    return (sateen_blocks){list->count, list->vectors};
}

/* Release the list even after a failure. Collective. */
static sateen_status create_vectors(sateen_spaces spaces, vector_list *list)
{
    sateen_status status = SATEEN_OK;
    for (; status == SATEEN_OK && list->count < spaces.count; list->count++)
        status = sateen_vector_create(spaces.spaces[list->count], &list->vectors[list->count]);
    return sateen_comm_agree(sateen_spaces_comm(spaces), status);
}

static void release_vectors(const vector_list *list)
{
    for (int k = 0; k < list->count; k++) sateen_vector_destroy(list->vectors[k]);
}

/* The least distance such that points so far apart, around a period too, share no row. */
static int64_t choose_spacing(const sateen_space *space, int axis, int64_t reach)
{
    int64_t shift = space->shifts[axis], points = space->axes[axis].points;
    int64_t cells = sateen_ceil_div(points, shift), spacing = sateen_min(reach + 1, cells);
    while (space->axes[axis].periodic && cells % spacing != 0 && cells % spacing <= reach)
        spacing++;
    return sateen_min(spacing * shift, points);
}

/* The owned points whose global indices leave the remainders of one colour. */
static sateen_view points_of_colour(const sateen_vector *x, const int64_t *spacing, int64_t colour)
{
    sateen_view view = x->owned;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int64_t step = spacing[axis];
        int64_t first = (colour % step + step - x->space->axes[axis].begin % step) % step;
        colour /= step;
        view =
            sateen_view_slice(view, axis, sateen_min(first, view.extent[axis]), view.extent[axis]);
        view.extent[axis] = sateen_ceil_div(view.extent[axis], step);
        view.stride[axis] *= step;
    }
    return view;
}

/* One product gives the diagonal at all points of a colour. `one` is in the context's memory. */
static sateen_status probe_block(sateen_operator *a, int block, const vector_list *x,
                                 const vector_list *y, double *one, sateen_vector *out)
{
    const sateen_space *space = out->space;
    int64_t spacing[SATEEN_AXES], colours = 1;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        colours *= spacing[axis] = choose_spacing(space, axis, a->reach[axis]);
    for (int64_t colour = 0; colour < colours; colour++) {
        sateen_view probe = points_of_colour(x->vectors[block], spacing, colour), ones = probe;
        sateen_view found = points_of_colour(y->vectors[block], spacing, colour);
        sateen_view target = points_of_colour(out, spacing, colour);
        ones.data = one;
        for (int axis = 0; axis < SATEEN_AXES; axis++) ones.stride[axis] = 0;
        sateen_status status = sateen_view_copy(space->tools, &ones, &probe);
        SATEEN_TRY(sateen_comm_defer(space->options.comm, space->ctx, status));
        SATEEN_TRY(sateen_operator_apply(a, 0, blocks_of(x), blocks_of(y)));
        status = sateen_view_copy(space->tools, &found, &target);
        if (status == SATEEN_OK) status = sateen_view_zero(space->tools, &probe);
        SATEEN_TRY(sateen_comm_defer(space->options.comm, space->ctx, status));
    }
    return SATEEN_OK;
}

sateen_status sateen_operator_probe_diagonal(sateen_operator *a, sateen_vector *const *out)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (a->reach[axis] >= SATEEN_UNKNOWN_REACH)
            return sateen_fail(SATEEN_INVALID, "the diagonal of an operator that holds a callback, "
                                               "an inverse, or a factor between periodic spaces of "
                                               "unequal cell counts is unknown");
    sateen_context *ctx = a->info.domain.spaces[0]->ctx;
    const sateen_scalar unit = {1, 0};
    vector_list x = {0}, y = {0};
    void *one = NULL;
    sateen_status status = sateen_comm_agree(sateen_operator_comm(a),
                                             sateen_upload_table(ctx, &unit, sizeof unit, &one));
    if (status == SATEEN_OK) status = create_vectors(a->info.domain, &x);
    if (status == SATEEN_OK) status = create_vectors(a->info.domain, &y);
    for (int block = 0; status == SATEEN_OK && block < x.count; block++)
        status = probe_block(a, block, &x, &y, one, out[block]);
    release_vectors(&x);
    release_vectors(&y);
    sateen_free(ctx, one);
    return status;
}

sateen_status sateen_operator_write_diagonal(sateen_operator *a, sateen_vector *const *out)
{
    return (a->type->diagonal ? a->type->diagonal : sateen_operator_probe_diagonal)(a, out);
}

sateen_status sateen_operator_write_sum_diagonal(sateen_operator *a, sateen_vector *const *out)
{
    const double complex *factors = a->self;
    vector_list term = {0};
    sateen_status status = create_vectors(a->info.domain, &term);
    for (int k = 0; status == SATEEN_OK && k < a->operand_count; k++) {
        sateen_scalar factor = {creal(factors[k]), cimag(factors[k])};
        status = sateen_operator_write_diagonal(a->operands[k], term.vectors);
        for (int block = 0; status == SATEEN_OK && block < term.count; block++) {
            const sateen_space *space = out[block]->space;
            status = sateen_comm_defer(
                space->options.comm, space->ctx,
                sateen_view_combine(space->tools, factor, &term.vectors[block]->owned, false,
                                    SATEEN_SCALAR(k > 0), &out[block]->owned));
        }
    }
    release_vectors(&term);
    return status;
}

sateen_status sateen_operator_get_diagonal(sateen_operator *a, sateen_blocks out)
{
    sateen_status status = sateen_operator_check_square(a, "the operator");
    if (status == SATEEN_OK)
        status = sateen_blocks_check(out, "out", true, a->info.domain, "the domain");
    if (status == SATEEN_OK) status = sateen_operator_check_output(a, out, "out");
    SATEEN_TRY(sateen_comm_agree(sateen_operator_comm(a), status));
    return sateen_operator_write_diagonal(a, out.vectors);
}

static sateen_status find_diagonal(sateen_operator *a, const char *name, vector_list *diagonal)
{
    SATEEN_TRY(agree_on_square(a, name));
    SATEEN_TRY(create_vectors(a->info.domain, diagonal));
    return sateen_operator_write_diagonal(a, diagonal->vectors);
}

sateen_status sateen_operator_jacobi(sateen_operator *a, sateen_operator **out)
{
    if (out) *out = NULL;
    vector_list diagonal = {0};
    sateen_status status = find_diagonal(a, "the operator", &diagonal);
    if (status == SATEEN_OK)
        status = sateen_operator_changed_diagonal(blocks_of(&diagonal), NULL,
                                                  sateen_reciprocal_or_zero, out);
    release_vectors(&diagonal);
    return status;
}

static double complex root_of_ratio(double complex of_a, double complex of_k)
{
    return of_a == 0 ? 0 : sqrt(cabs(of_k)) / sqrt(cabs(of_a));
}

sateen_status sateen_operator_scaled_inverse(sateen_operator *a, sateen_operator *k,
                                             sateen_operator **out)
{
    if (out) *out = NULL;
    sateen_status status = !a || !k ? sateen_fail(SATEEN_INVALID, "%s is NULL", a ? "K" : "A")
                                    : sateen_spaces_check_same(k->info.domain, "the domain of K",
                                                               a->info.domain, "that of A");
    SATEEN_TRY(sateen_comm_agree(sateen_operator_comm(a ? a : k), status));
    vector_list of_a = {0}, of_k = {0};
    sateen_operator *inverse = NULL, *scaling = NULL;
    status = sateen_operator_inverse(k, &inverse);
    if (status == SATEEN_OK) status = find_diagonal(a, "A", &of_a);
    if (status == SATEEN_OK) status = find_diagonal(k, "K", &of_k);
    if (status == SATEEN_OK)
        status = sateen_operator_changed_diagonal(blocks_of(&of_a), of_k.vectors, root_of_ratio,
                                                  &scaling);
    if (status == SATEEN_OK)
        status = sateen_operator_compose(3, (sateen_operator *[]){scaling, inverse, scaling}, out);
    sateen_operator_destroy(inverse);
    sateen_operator_destroy(scaling);
    release_vectors(&of_a);
    release_vectors(&of_k);
    return status;
}
