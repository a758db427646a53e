/* Stencil matrices: their shape, and the checks in front of the back ends. */
#include "linalg/stencil.h"

#include <inttypes.h>
#include <stdlib.h>

#include "linalg/product.h"
#include "runtime/integer.h"

enum { MOST_CELL_ENTRIES = 1 << 24, FAR_COLUMN = 3 << 29 };

int64_t sateen_stencil_diagonal_count(int64_t pads, int64_t domain_shift, int64_t codomain_shift)
{
    if (pads < 0 || pads > SATEEN_MAX_PADS || sateen_min(domain_shift, codomain_shift) < 1 ||
        sateen_max(domain_shift, codomain_shift) > SATEEN_MAX_SHIFT)
        return -1;
    return sateen_slots_before((int)pads, (int)domain_shift, (int)codomain_shift) + pads + 1;
}

/* Finds the matrix's pads from the extent of a slot axis, or 0 for the default. */
static sateen_status find_pads(int j, int64_t diagonals, sateen_stencil_info *info)
{
    int64_t space_pads = info->domain->options.pads[j];
    int64_t from = info->domain->options.shifts[j], to = info->codomain->options.shifts[j];
    int64_t most = sateen_stencil_diagonal_count(space_pads, from, to), pads = 0;
    if (diagonals == 0) diagonals = most;
    if (diagonals < 0 || diagonals > most)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: the matrix has %" PRId64
                           " diagonals, but pads of %" PRId64 " allow 1 to %" PRId64,
                           j, diagonals, space_pads, most);
    while (sateen_stencil_diagonal_count(pads, from, to) < diagonals) pads++;
    if (sateen_stencil_diagonal_count(pads, from, to) != diagonals)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: no pads give %" PRId64 " diagonals: %" PRId64
                           " give %" PRId64 ", and %" PRId64 " give %" PRId64,
                           j, diagonals, pads - 1,
                           sateen_stencil_diagonal_count(pads - 1, from, to), pads,
                           sateen_stencil_diagonal_count(pads, from, to));
    int64_t widest = sateen_max(diagonals, sateen_stencil_diagonal_count(pads, to, from));
    if (widest > SATEEN_MOST_SLOTS)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: the matrix or its transpose has %" PRId64
                           " diagonals, but the limit is %d",
                           j, widest, SATEEN_MOST_SLOTS);
    info->pads[j] = pads;
    info->diagonals[j] = diagonals;
    return SATEEN_OK;
}

static sateen_status check_cells(int j, const sateen_space_options *domain,
                                 const sateen_space_options *codomain)
{
    int64_t from = domain->shifts[j], to = codomain->shifts[j];
    if (domain->periodic[j] && domain->points[j] / from != codomain->points[j] / to)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d is periodic, but the domain has %" PRId64
                           " cells and the codomain has %" PRId64,
                           j, domain->points[j] / from, codomain->points[j] / to);
    if (domain->owned.begin[j] / from != codomain->owned.begin[j] / to)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: the domain's first owned cell is %" PRId64
                           ", but the codomain's is %" PRId64,
                           j, domain->owned.begin[j] / from, codomain->owned.begin[j] / to);
    return SATEEN_OK;
}

static sateen_status make_band(const sateen_space *from, const sateen_space *to, int axis, int pads,
                               sateen_band *band)
{
    const sateen_axis *columns = &from->axes[axis];
    *band = (sateen_band){.rows = (int)(to->axes[axis].end - to->axes[axis].begin),
                          .row_shift = to->shifts[axis],
                          .column_shift = from->shifts[axis],
                          .pads = pads,
                          .before = sateen_slots_before(pads, from->shifts[axis], to->shifts[axis]),
                          .first_column = -FAR_COLUMN,
                          .end_column = FAR_COLUMN};
    band->slots = band->before + pads + 1;
    if (!columns->periodic) {
        band->first_column = (int)-sateen_min(columns->begin, FAR_COLUMN);
        band->end_column = (int)sateen_min(columns->points - columns->begin, FAR_COLUMN);
    } else if (!sateen_axis_is_split(columns)) {
        band->period = (int)columns->points;
        band->bias = (unsigned)sateen_round_up(2 * columns->ghosts, columns->points);
        band->reciprocal = UINT32_MAX / (unsigned)band->period;
    }

    int64_t cells = sateen_ceil_div(band->rows, band->row_shift) + pads / band->column_shift;
    int64_t reach = cells * band->column_shift;
    int64_t held = columns->end - columns->begin + columns->ghosts;
    if (reach >= FAR_COLUMN || sateen_min(reach, band->end_column) > held)
        return sateen_fail(SATEEN_INVALID,
                           "direction %d: the owned rows of the matrix or its transpose reach "
                           "column %" PRId64 ", but the ghosts end at %" PRId64,
                           sateen_space_direction(from, axis), columns->begin + reach - 1,
                           columns->begin + held - 1);
    return SATEEN_OK;
}

static sateen_status make_bands(sateen_stencil *a, const int64_t *diagonals)
{
    sateen_stencil_info *info = &a->info;
    int64_t cell_entries = 1;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int j = sateen_space_direction(info->domain, axis);
        if (j >= 0) {
            SATEEN_TRY(check_cells(j, &info->domain->options, &info->codomain->options));
            SATEEN_TRY(find_pads(j, diagonals[j], info));
        }
        int pads = j < 0 ? 0 : (int)info->pads[j];
        SATEEN_TRY(make_band(info->domain, info->codomain, axis, pads, &a->bands[axis]));
        SATEEN_TRY(make_band(info->codomain, info->domain, axis, pads, &a->transposed_bands[axis]));
        cell_entries *= (int64_t)a->bands[axis].row_shift * a->bands[axis].slots;
    }
    if (cell_entries > MOST_CELL_ENTRIES)
        return sateen_fail(SATEEN_INVALID,
                           "the rows of one cell have %" PRId64 " slots, but the limit is %d",
                           cell_entries, MOST_CELL_ENTRIES);
    return SATEEN_OK;
}

/* Everything that needs no other rank. */
static sateen_status prepare_stencil(sateen_stencil *a, const sateen_stencil_options *options)
{
    sateen_stencil_info *info = &a->info;
    sateen_stencil_options opt = {0};
    if (options) SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    SATEEN_TRY(
        sateen_space_check_alike(info->domain, "the domain", info->codomain, "the codomain"));
    SATEEN_TRY(make_bands(a, opt.diagonals));

    int64_t slots[SATEEN_AXES] = {a->bands[0].slots, a->bands[1].slots, a->bands[2].slots};
    SATEEN_TRY(sateen_space_view(info->codomain, slots, opt.data, opt.strides, &a->view));
    sateen_halo_open_beside(&info->codomain->halo, &a->view, &a->halo);
    a->owns_data = !opt.data;
    a->read_only = sateen_view_repeats_entries(&a->view);
    info->data = a->view.data;
    int ndim = info->domain->options.ndim;
    for (int j = 0; j < ndim; j++) {
        info->strides[j] = a->view.stride[SATEEN_AXES - ndim + j] / a->view.parts;
        info->strides[ndim + j] = a->view.stride[SATEEN_VIEW_AXES - ndim + j] / a->view.parts;
    }
    return info->domain->ctx->cuda ? sateen_stencil_gpu_create(a) : sateen_stencil_cpu_create(a);
}

static sateen_status check_same_on_all_ranks(const sateen_stencil_info *info)
{
    sateen_setting settings[3 * SATEEN_SPACE_DIM];
    int count = 0;
    for (int j = 0; j < SATEEN_SPACE_DIM; j++) {
        settings[count++] = (sateen_setting){"the domain's number of points", j,
                                             (double)info->domain->options.points[j]};
        settings[count++] = (sateen_setting){"the codomain's number of points", j,
                                             (double)info->codomain->options.points[j]};
        settings[count++] = (sateen_setting){"diagonals", j, (double)info->diagonals[j]};
    }
    return sateen_comm_check_same(info->codomain->options.comm, SATEEN_OK, settings, count);
}

sateen_status sateen_stencil_create(sateen_space *domain, sateen_space *codomain,
                                    const sateen_stencil_options *options, sateen_stencil **out)
{
    sateen_comm *comm = codomain ? codomain->options.comm : domain ? domain->options.comm : NULL;
    if (!out) return sateen_comm_fail(comm, SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!domain || !codomain)
        return sateen_comm_fail(comm, SATEEN_INVALID,
                                domain ? "codomain is NULL" : "domain is NULL");
    sateen_stencil *a = calloc(1, sizeof *a);
    if (!a) return sateen_comm_fail(comm, SATEEN_NO_MEMORY, "cannot allocate a matrix");
    a->info.domain = sateen_space_retain(domain);
    a->info.codomain = sateen_space_retain(codomain);
    sateen_status status = sateen_comm_agree(comm, prepare_stencil(a, options));
    if (status == SATEEN_OK) status = check_same_on_all_ranks(&a->info);
    if (status == SATEEN_OK)
        *out = a;
    else
        sateen_stencil_destroy(a);
    return status;
}

void sateen_stencil_destroy(sateen_stencil *a)
{
    if (!a) return;
    sateen_context *ctx = a->info.codomain->ctx;
    sateen_halo_close(&a->halo);
    if (a->owns_data) sateen_free(ctx, a->view.data);
    sateen_stencil_cpu_destroy(a->cpu);
    sateen_stencil_gpu_destroy(a->gpu);
    sateen_space_destroy(a->info.domain);
    sateen_space_destroy(a->info.codomain);
    free(a);
}

const sateen_stencil_info *sateen_stencil_describe(const sateen_stencil *a)
{
    return &a->info;
}

sateen_operand sateen_stencil_operand(const sateen_stencil *a, bool transposed)
{
    sateen_operand operand = {.data = a->view.data, .transposed = transposed};
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        operand.data += a->info.codomain->axes[axis].ghosts * a->view.stride[axis];
        operand.axes[axis] = (sateen_operand_axis){
            transposed ? a->transposed_bands[axis] : a->bands[axis], a->bands[axis],
            a->view.stride[axis], a->view.stride[SATEEN_AXES + axis]};
    }
    return operand;
}

bool sateen_stencil_has_dense_rows(const sateen_stencil *a)
{
    int64_t stride = a->view.parts;
    for (int axis = SATEEN_VIEW_AXES - 1; axis >= SATEEN_AXES; axis--) {
        if (a->view.extent[axis] > 1 && a->view.stride[axis] != stride) return false;
        stride *= a->view.extent[axis];
    }
    return true;
}

sateen_status sateen_check_flags(unsigned flags, unsigned allowed)
{
    if ((flags & ~allowed) == 0) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "flags has %#x, which this call does not take",
                       flags & ~allowed);
}

sateen_status sateen_stencil_check_output(const sateen_stencil *a, const char *name)
{
    if (!a) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    if (!a->read_only) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "%s cannot be written: its strides repeat entries", name);
}

sateen_status sateen_stencil_check_square(const sateen_stencil *a)
{
    if (sateen_space_check_same(a->info.domain, "its domain", a->info.codomain, "its codomain"))
        return sateen_fail(SATEEN_INVALID, "the matrix is not square: %s", sateen_last_error());
    return SATEEN_OK;
}

sateen_status sateen_stencil_fetch_ghosts(sateen_stencil *a, unsigned flags)
{
    if ((flags & SATEEN_MATRIX_GHOSTS_CURRENT) || !sateen_halo_is_split(&a->halo)) return SATEEN_OK;
    SATEEN_TRY(sateen_comm_agree(
        a->halo.comm, sateen_stencil_check_output(a, "the matrix, whose ghost rows are needed,")));
    SATEEN_TRY(sateen_halo_start(&a->halo, &a->view));
    return sateen_halo_finish(&a->halo, &a->view);
}

sateen_status sateen_stencil_update_ghosts(sateen_stencil *a)
{
    sateen_status status = sateen_stencil_check_output(a, "the matrix");
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_stencil_comm(a), status);
    return sateen_halo_update(&a->halo, &a->view);
}

sateen_status sateen_stencil_assemble(sateen_stencil *a)
{
    sateen_status status = sateen_stencil_check_output(a, "the matrix");
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_stencil_comm(a), status);
    return sateen_halo_assemble(&a->halo, &a->view);
}

static sateen_status multiply(const sateen_stencil *a, bool transposed,
                              const sateen_product *product)
{
    return a->gpu ? sateen_stencil_gpu_multiply(a, transposed, product)
                  : sateen_stencil_cpu_multiply(a, transposed, product);
}

static sateen_status multiply_plain(const void *a, const sateen_product *product)
{
    return multiply(a, false, product);
}

static sateen_status multiply_transposed(const void *a, const sateen_product *product)
{
    return multiply(a, true, product);
}

static sateen_status check_flags_and_target(const sateen_stencil *a, unsigned flags,
                                            const sateen_vector *y)
{
    SATEEN_TRY(sateen_check_flags(flags, SATEEN_TRANSPOSE | SATEEN_CONJUGATE |
                                             SATEEN_VECTOR_GHOSTS_CURRENT |
                                             SATEEN_MATRIX_GHOSTS_CURRENT));
    if (y && sateen_views_overlap(&a->view, &y->owned))
        return sateen_fail(SATEEN_INVALID, "y overlaps the matrix");
    return SATEEN_OK;
}

sateen_status sateen_stencil_apply(sateen_stencil *a, unsigned flags, sateen_scalar alpha,
                                   sateen_vector *x, sateen_scalar beta, sateen_vector *y)
{
    if (!a) return sateen_comm_fail(sateen_vector_comm(x), SATEEN_INVALID, "the matrix is NULL");
    sateen_status status = check_flags_and_target(a, flags, y);
    if (status != SATEEN_OK) return sateen_comm_agree(a->halo.comm, status);
    sateen_multiplier multiplier = {a->info.domain, a->info.codomain, a->bands, a, multiply_plain};
    if (flags & SATEEN_TRANSPOSE)
        multiplier = (sateen_multiplier){a->info.codomain, a->info.domain, a->transposed_bands, a,
                                         multiply_transposed};
    status = sateen_product_check(&multiplier, alpha, x, beta, y);
    SATEEN_TRY(sateen_product_agree(&multiplier, status, flags, alpha, x));
    if (flags & SATEEN_TRANSPOSE) SATEEN_TRY(sateen_stencil_fetch_ghosts(a, flags));
    return sateen_product_run(&multiplier, flags & SATEEN_CONJUGATE,
                              flags & SATEEN_VECTOR_GHOSTS_CURRENT, alpha, x, beta, y);
}

sateen_status sateen_stencil_dot(sateen_stencil *a, sateen_vector *x, sateen_vector *y)
{
    return sateen_stencil_apply(a, 0, SATEEN_SCALAR(1), x, SATEEN_SCALAR(0), y);
}

static sateen_status check_transpose(const sateen_stencil *a, unsigned flags,
                                     const sateen_stencil *out)
{
    SATEEN_TRY(sateen_check_flags(flags, SATEEN_TRANSPOSE | SATEEN_CONJUGATE |
                                             SATEEN_MATRIX_GHOSTS_CURRENT));
    SATEEN_TRY(sateen_stencil_check_output(out, "the target"));
    SATEEN_TRY(sateen_space_check_same(out->info.domain, "the target's domain", a->info.codomain,
                                       "the matrix's codomain"));
    SATEEN_TRY(sateen_space_check_same(out->info.codomain, "the target's codomain", a->info.domain,
                                       "the matrix's domain"));
    for (int j = 0; j < a->info.domain->options.ndim; j++)
        if (out->info.pads[j] != a->info.pads[j])
            return sateen_fail(SATEEN_INVALID,
                               "direction %d: the target has pads %" PRId64
                               ", but the matrix has %" PRId64,
                               j, out->info.pads[j], a->info.pads[j]);
    if (sateen_views_overlap(&a->view, &out->view))
        return sateen_fail(SATEEN_INVALID, "the target overlaps the matrix");
    return SATEEN_OK;
}

sateen_status sateen_stencil_transpose(sateen_stencil *a, unsigned flags, sateen_stencil *out)
{
    if (!a) return sateen_comm_fail(sateen_stencil_comm(out), SATEEN_INVALID, "the matrix is NULL");
    SATEEN_TRY(sateen_halo_agree(&a->halo, check_transpose(a, flags, out), flags));
    SATEEN_TRY(sateen_stencil_fetch_ghosts(a, flags));
    bool conjugate = flags & SATEEN_CONJUGATE;
    return sateen_comm_defer(a->halo.comm, a->halo.ctx,
                             a->gpu ? sateen_stencil_gpu_transpose(a, conjugate, out)
                                    : sateen_stencil_cpu_transpose(a, conjugate, out));
}

sateen_status sateen_stencil_create_transpose(sateen_stencil *a, unsigned flags,
                                              sateen_stencil **out)
{
    if (!out) return sateen_comm_fail(sateen_stencil_comm(a), SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!a) return sateen_fail(SATEEN_INVALID, "the matrix is NULL");
    sateen_stencil_options options = {.struct_size = sizeof options};
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int j = sateen_space_direction(a->info.domain, axis);
        if (j >= 0) options.diagonals[j] = a->transposed_bands[axis].slots;
    }
    sateen_stencil *transpose;
    SATEEN_TRY(sateen_stencil_create(a->info.codomain, a->info.domain, &options, &transpose));
    sateen_status status = sateen_stencil_transpose(a, flags, transpose);
    if (status == SATEEN_OK)
        *out = transpose;
    else
        sateen_stencil_destroy(transpose);
    return status;
}
