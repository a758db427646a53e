/* Operators that treat each point alone: zero, identity, masks and diagonals. */
#include <stdlib.h>
#include <string.h>

#include "linalg/operator/node.h"

static void add_no_steps(sateen_operator *a, const sateen_product_request *request)
{
    (void)a;
    (void)request;
}

sateen_status sateen_operator_zero(sateen_spaces domain, sateen_spaces codomain,
                                   sateen_operator **out)
{
    static const sateen_operator_type type = {.kind = "zero", .add_steps = add_no_steps};
    sateen_operator *a;
    sateen_status status = sateen_operator_start(&type, 0, domain, codomain, &a);
    return sateen_operator_deliver(sateen_spaces_comm(domain), status, a, out);
}

/* Of a mask's faces. */
typedef enum { BY_AXIS, BY_DIRECTION } numbering;

static sateen_status create_mask(sateen_spaces spaces, const unsigned *faces, numbering by,
                                 sateen_operator **out);

static void add_mask_steps(sateen_operator *a, const sateen_product_request *request)
{
    for (int k = 0; k < a->info.domain.count; k++) {
        sateen_masked y = {request->y[k].array, request->y[k].faces | a->faces[k]};
        sateen_add_copy(request->program, request->factor, request->x[k], y);
    }
}

static sateen_status invert_mask(sateen_operator *a, const unsigned *faces, sateen_operator **out)
{
    unsigned joined[SATEEN_MOST_BLOCKS] = {0};
    for (int k = 0; k < a->info.domain.count; k++) joined[k] = faces[k] | a->faces[k];
    return create_mask(a->info.domain, joined, BY_AXIS, out);
}

static sateen_status make_mask(sateen_spaces spaces, const unsigned *faces, numbering by,
                               sateen_operator **a)
{
    static const sateen_operator_type type = {"identity", add_mask_steps, NULL, invert_mask, NULL};
    SATEEN_TRY(sateen_operator_start(&type, SATEEN_MOST_BLOCKS * sizeof *faces, spaces, spaces, a));
    if (!faces) return sateen_fail(SATEEN_INVALID, "faces is NULL");
    unsigned *kept = (*a)->self;
    (*a)->faces = kept;
    for (int k = 0; k < spaces.count; k++) {
        const sateen_space_options *space = &spaces.spaces[k]->options;
        kept[k] = faces[k] << (by == BY_DIRECTION ? 2 * (SATEEN_AXES - space->ndim) : 0);
        sateen_checksum_add((*a)->checksums, k, faces[k]);
        if (faces[k]) (*a)->info.kind = "mask";
        if (by == BY_AXIS) continue;
        if (faces[k] >> 2 * space->ndim)
            return sateen_fail(SATEEN_INVALID, "faces[%d] is %#x, but the space has %d directions",
                               k, faces[k], space->ndim);
        for (int j = 0; j < space->ndim; j++)
            if (space->periodic[j] && faces[k] >> 2 * j & 3)
                return sateen_fail(
                    SATEEN_INVALID,
                    "faces[%d] masks direction %d, which is periodic and has no faces", k, j);
    }
    return SATEEN_OK;
}

static sateen_status create_mask(sateen_spaces spaces, const unsigned *faces, numbering by,
                                 sateen_operator **out)
{
    sateen_operator *a;
    sateen_status status = make_mask(spaces, faces, by, &a);
    return sateen_operator_deliver(sateen_spaces_comm(spaces), status, a, out);
}

sateen_status sateen_operator_mask(sateen_spaces spaces, const unsigned *faces,
                                   sateen_operator **out)
{
    return create_mask(spaces, faces, BY_DIRECTION, out);
}

sateen_status sateen_operator_identity(sateen_spaces spaces, sateen_operator **out)
{
    static const unsigned none[SATEEN_MOST_BLOCKS];
    return create_mask(spaces, none, BY_AXIS, out);
}

typedef struct {
    sateen_vector *vectors[SATEEN_MOST_BLOCKS];
    bool owns_vectors;
} diagonal;

static void add_diagonal_steps(sateen_operator *a, const sateen_product_request *request)
{
    const diagonal *self = a->self;
    for (int k = 0; k < a->info.domain.count; k++) {
        const sateen_view *entries = &self->vectors[k]->owned;
        sateen_table table = {.re = entries->data,
                              .im = entries->parts == 2 ? entries->data + 1 : NULL};
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            table.axes[axis].value_stride = entries->stride[axis];
        const sateen_space *space = a->info.domain.spaces[k];
        sateen_add_pass(request->program, &table,
                        &(sateen_pass_request){request->x[k], request->y[k], space, space,
                                               request->factor, request->flags & SATEEN_CONJUGATE});
    }
}

static void destroy_diagonal(sateen_operator *a)
{
    diagonal *self = a->self;
    for (int k = 0; self->owns_vectors && k < a->info.domain.count; k++)
        sateen_vector_destroy(self->vectors[k]);
}

double complex sateen_reciprocal_or_zero(double complex entry, double complex other)
{
    (void)other;
    return entry == 0 ? 0 : cimag(entry) == 0 ? 1 / creal(entry) : 1 / entry;
}

static sateen_status check_nonzero(const sateen_vector *entries, unsigned faces, int block)
{
    sateen_view kept = entries->owned;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int begin = 0, end = (int)kept.extent[axis];
        sateen_leave_out_faces(entries->space, faces, axis, &begin, &end);
        kept = sateen_view_slice(kept, axis, begin, end);
    }
    int64_t count = sateen_view_entries(&kept);
    if (count == 0) return SATEEN_OK;
    double *host;
    SATEEN_TRY(sateen_host_alloc(count * kept.parts * sizeof *host, (void **)&host));
    sateen_status status = sateen_view_download(entries->space->tools, &kept, host);
    for (int64_t k = 0; status == SATEEN_OK && k < count; k++)
        if (sateen_complex_at(host + k * kept.parts, kept.parts) == 0)
            status = sateen_fail(SATEEN_INVALID,
                                 "cannot invert the diagonal: its block %d holds a zero", block);
    free(host);
    return status;
}

static sateen_status invert_diagonal(sateen_operator *a, const unsigned *faces,
                                     sateen_operator **out)
{
    const diagonal *self = a->self;
    sateen_status status = SATEEN_OK;
    for (int k = 0; status == SATEEN_OK && k < a->info.domain.count; k++)
        status = check_nonzero(self->vectors[k], faces[k], k);
    SATEEN_TRY(sateen_comm_agree(sateen_operator_comm(a), status));
    sateen_operator *pair[2] = {NULL, NULL};
    status = sateen_operator_changed_diagonal((sateen_blocks){a->info.domain.count, self->vectors},
                                              NULL, sateen_reciprocal_or_zero, &pair[0]);
    if (status == SATEEN_OK) status = create_mask(a->info.domain, faces, BY_AXIS, &pair[1]);
    if (status == SATEEN_OK) status = sateen_operator_compose(2, pair, out);
    sateen_operator_destroy(pair[0]);
    sateen_operator_destroy(pair[1]);
    return status;
}

static const sateen_operator_type diagonal_type = {"diagonal", add_diagonal_steps, destroy_diagonal,
                                                   invert_diagonal, NULL};

sateen_status sateen_operator_check_output(const sateen_operator *a, sateen_blocks out,
                                           const char *name)
{
    for (int k = 0; k < a->operand_count; k++)
        if (a->operands[k]) SATEEN_TRY(sateen_operator_check_output(a->operands[k], out, name));
    const diagonal *self = a->self;
    for (int k = 0; a->type == &diagonal_type && k < a->info.domain.count; k++)
        for (int j = 0; j < out.count; j++)
            if (sateen_views_overlap(&self->vectors[k]->owned, &out.vectors[j]->owned))
                return sateen_fail(SATEEN_INVALID, "%s overlaps the entries of a diagonal operator",
                                   name);
    return SATEEN_OK;
}

static sateen_status start_diagonal(sateen_blocks entries, sateen_operator **a)
{
    sateen_space *spaces[SATEEN_MOST_BLOCKS];
    for (int k = 0; k < entries.count && k < SATEEN_MOST_BLOCKS; k++) {
        if (!entries.vectors || !entries.vectors[k])
            return sateen_fail(SATEEN_INVALID, "block %d of the entries is NULL", k);
        spaces[k] = entries.vectors[k]->space;
    }
    sateen_spaces list = {entries.count, spaces};
    return sateen_operator_start(&diagonal_type, sizeof(diagonal), list, list, a);
}

sateen_status sateen_operator_diagonal(sateen_blocks entries, sateen_operator **out)
{
    sateen_operator *a = NULL;
    sateen_status status = start_diagonal(entries, &a);
    for (int k = 0; status == SATEEN_OK && k < entries.count; k++)
        ((diagonal *)a->self)->vectors[k] = entries.vectors[k];
    sateen_vector *first = entries.count > 0 && entries.vectors ? entries.vectors[0] : NULL;
    return sateen_operator_deliver(sateen_vector_comm(first), status, a, out);
}

/* `host` has room for the owned entries of both vectors. */
static sateen_status change_entries(const sateen_vector *entries, const sateen_vector *other,
                                    sateen_entry_change *change, double *host, sateen_vector **out)
{
    int parts = entries->owned.parts;
    int64_t doubles = sateen_view_entries(&entries->owned) * parts;
    SATEEN_TRY(sateen_vector_download(entries, host));
    if (other) SATEEN_TRY(sateen_vector_download(other, host + doubles));
    for (int64_t k = 0; k < doubles; k += parts) {
        double complex value = change(sateen_complex_at(host + k, parts),
                                      sateen_complex_at(host + doubles + k, parts));
        if (!isfinite(creal(value)) || !isfinite(cimag(value)))
            return sateen_fail(SATEEN_NOT_FINITE, "the diagonal or its inverse is not finite");
        memcpy(host + k, &value, parts * sizeof *host);
    }
    SATEEN_TRY(sateen_vector_create(entries->space, out));
    return sateen_vector_upload(*out, host);
}

sateen_status sateen_operator_changed_diagonal(sateen_blocks entries, sateen_vector *const *others,
                                               sateen_entry_change *change, sateen_operator **out)
{
    sateen_operator *a = NULL;
    sateen_status status = start_diagonal(entries, &a);
    for (int k = 0; status == SATEEN_OK && k < entries.count; k++) {
        diagonal *self = a->self;
        const sateen_view *owned = &entries.vectors[k]->owned;
        self->owns_vectors = true;
        sateen_arena arena = {0};
        double *host;
        status = sateen_arena_array(&arena, 2 * sateen_view_entries(owned) * owned->parts, &host);
        if (status == SATEEN_OK)
            status = change_entries(entries.vectors[k], others ? others[k] : NULL, change, host,
                                    &self->vectors[k]);
        sateen_arena_free(&arena);
    }
    return sateen_operator_deliver(sateen_vector_comm(entries.vectors[0]), status, a, out);
}
