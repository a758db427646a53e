/* Taking packed snapshots, and multiplying by them. */
#include "linalg/packed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "linalg/product.h"
#include "runtime/integer.h"

static const double DEFAULT_TOLERANCE = 1e-12;

static void close_packing(sateen_context *ctx, sateen_packing *packing)
{
    sateen_free(ctx, packing->storage);
    sateen_reading_close(&packing->reading);
    sateen_packing_gpu_close(ctx, packing);
    sateen_tiling_close(&packing->tiling);
    free(packing->used);
    free(packing->diagonals);
    free(packing->terms);
}

static sateen_status open_cpu_plan(const sateen_packed *packed, sateen_packing *packing)
{
    const int *order = packed->order;
    sateen_tiling_request request = {.bands = packed->bands,
                                     .order = order,
                                     .terms = packing->term_count,
                                     .mirrored = packing->term_count > packing->diagonal_count};
    SATEEN_TRY(sateen_tiling_open(packed->info.codomain, &request, &packing->tiling));
    sateen_tiling_group(&packing->tiling, packing->terms, packing->term_count);
    packing->lines = (sateen_tile_lines){
        .data = packing->storage + packing->origin,
        .stride = {packing->cell_stride[order[0]], packing->cell_stride[order[1]]},
        .part_stride = packing->part_stride};
    return SATEEN_OK;
}

static sateen_reading_request request_for(const sateen_packed *packed,
                                          const sateen_diagonal *diagonals, int count,
                                          const int *begin, const int *end)
{
    return (sateen_reading_request){.transposed = packed->transposed,
                                    .mirrored = packed->options.symmetry != SATEEN_GENERAL,
                                    .order = packed->order,
                                    .diagonals = diagonals,
                                    .count = count,
                                    .begin = begin,
                                    .end = end};
}

static sateen_status plan_filling(const sateen_packed *packed, const sateen_stencil *a,
                                  sateen_packing *packing)
{
    const sateen_reading_request request = request_for(
        packed, packing->diagonals, packing->diagonal_count, packing->begin, packing->end);
    SATEEN_TRY(sateen_reading_open(a, &request, &packing->reading));
    sateen_reading_args *args = &packing->reading.args;
    args->storage = packing->storage + (a->gpu ? 0 : packing->origin);
    args->part_stride = packing->part_stride;
    memcpy(args->cell_stride, packing->cell_stride, sizeof args->cell_stride);
    args->conjugate =
        packed->options.symmetry == SATEEN_HERMITIAN && (packed->options.flags & SATEEN_TRANSPOSE);
    return SATEEN_OK;
}

/* Builds all of a packing from `used`, with zeros for entries. */
static sateen_status open_packing(const sateen_packed *packed, const sateen_stencil *a,
                                  sateen_packing *packing)
{
    const sateen_space *space = packed->info.codomain;
    SATEEN_TRY(sateen_packing_lay_out(packed, packing));
    SATEEN_TRY(
        sateen_alloc(space->ctx, packing->doubles * sizeof(double), (void **)&packing->storage));
    int parts = space->shape.parts;
    sateen_view all = sateen_view_dense(
        packing->storage, (int64_t[]){1, 1, packing->doubles / parts, 1, 1, 1}, parts);
    SATEEN_TRY(sateen_view_zero(space->tools, &all));
    SATEEN_TRY(plan_filling(packed, a, packing));
    return space->ctx->cuda ? sateen_packing_gpu_open(packed, packing)
                            : open_cpu_plan(packed, packing);
}

/* Its findings are a word for each candidate, and then the fault of a check. */
static sateen_status plan_survey(const sateen_stencil *a, sateen_packed *packed)
{
    int64_t candidates = sateen_packed_candidates(packed);
    packed->surveyed = calloc(candidates, sizeof *packed->surveyed);
    if (!packed->surveyed)
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a list of diagonals");
    int begin[SATEEN_AXES], end[SATEEN_AXES];
    int count = sateen_packed_list_candidates(packed, packed->surveyed, begin, end);
    const sateen_reading_request request = request_for(packed, packed->surveyed, count, begin, end);
    SATEEN_TRY(sateen_reading_open(a, &request, &packed->survey));
    sateen_reading_args *args = &packed->survey.args;
    SATEEN_TRY(sateen_alloc(packed->survey.ctx, (candidates + 1) * sizeof *args->used,
                            (void **)&args->used));
    args->fault = args->used + candidates;
    args->conjugate = packed->options.symmetry == SATEEN_HERMITIAN;
    args->tolerance = packed->options.tolerance;
    return SATEEN_OK;
}

enum { POINT_TEXT_BYTES = 96 };

/* Adds an index, which counts from the first owned one, to the text of a global point. */
static void append_index(char text[POINT_TEXT_BYTES], const sateen_axis *held, int index)
{
    size_t used = strlen(text);
    snprintf(text + used, POINT_TEXT_BYTES - used, "%s%" PRId64, used ? ", " : "",
             ((held->begin + index) % held->points + held->points) % held->points);
}

static sateen_status report_asymmetry(const sateen_packed *packed, int64_t fault)
{
    const sateen_reading_args *args = &packed->survey.args;
    const sateen_space *space = packed->info.domain;
    const sateen_diagonal *diagonal = &packed->surveyed[(fault - 1) % args->strand_count];
    int cell[SATEEN_AXES];
    sateen_reading_cell(args, (fault - 1) / args->strand_count, cell);
    char row[POINT_TEXT_BYTES] = "", column[POINT_TEXT_BYTES] = "";
    for (int axis = SATEEN_AXES - space->options.ndim; axis < SATEEN_AXES; axis++) {
        const sateen_band *band = &packed->bands[axis];
        int point = cell[axis] * band->row_shift + diagonal->phase[axis];
        append_index(row, &space->axes[axis], point);
        append_index(column, &space->axes[axis],
                     sateen_band_origin(band, point) + diagonal->slot[axis]);
    }
    return sateen_fail(SATEEN_INVALID,
                       "the matrix is not %s: the entry in row (%s) and column (%s) and its mirror "
                       "are not finite, or differ by more than %g of the largest in either row",
                       args->conjugate ? "Hermitian" : "symmetric", row, column, args->tolerance);
}

/* For this rank's rows. */
static sateen_status survey(const sateen_packed *packed, const sateen_stencil *a, int64_t *findings)
{
    const sateen_reading *reading = &packed->survey;
    int64_t candidates = sateen_packed_candidates(packed);
    size_t bytes = (candidates + 1) * sizeof *findings;
    SATEEN_TRY(sateen_zero(reading->ctx, reading->args.used, bytes));
    SATEEN_TRY(sateen_reading_run(reading, SATEEN_SURVEY, a));
    if (packed->options.symmetry != SATEEN_GENERAL)
        SATEEN_TRY(sateen_reading_run(reading, SATEEN_CHECK, a));
    SATEEN_TRY(sateen_download(reading->ctx, findings, reading->args.used, bytes));
    return findings[candidates] ? report_asymmetry(packed, findings[candidates]) : SATEEN_OK;
}

/* All ranks keep the same diagonals, so that the order of sums does not depend on the split. */
static sateen_status find_used(const sateen_packed *packed, const sateen_stencil *a, int64_t **out)
{
    sateen_comm *comm = packed->info.domain->options.comm;
    int64_t candidates = sateen_packed_candidates(packed);
    int64_t *used = *out = calloc(candidates + 1, sizeof *used);
    double *votes = calloc(candidates, sizeof *votes);
    bool allocated = used && votes;
    sateen_status status = sateen_comm_agree(
        comm, allocated ? survey(packed, a, used)
                        : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a list of diagonals"));
    if (allocated && status == SATEEN_OK) {
        for (int64_t k = 0; k < candidates; k++) votes[k] = (double)used[k];
        status = sateen_comm_sum(comm, NULL, votes, candidates);
        for (int64_t k = 0; k < candidates; k++) used[k] = votes[k] > 0;
    }
    free(votes);
    return status;
}

static sateen_status fill(const sateen_packing *packing, const sateen_stencil *a)
{
    SATEEN_TRY(sateen_reading_run(&packing->reading, SATEEN_PACK, a));
    sateen_cuda *cuda = packing->reading.ctx->cuda;
    return cuda ? sateen_cuda_synchronize(cuda) : SATEEN_OK;
}

static sateen_status take_snapshot(sateen_packed *packed, sateen_stencil *a)
{
    sateen_context *ctx = packed->info.domain->ctx;
    sateen_comm *comm = packed->info.domain->options.comm;
    if (packed->transposed || packed->options.symmetry != SATEEN_GENERAL)
        SATEEN_TRY(sateen_stencil_fetch_ghosts(a, packed->options.flags));
    sateen_packing fresh = {0}, *current = &packed->packing;
    sateen_status status = find_used(packed, a, &fresh.used);
    size_t used_bytes = sateen_packed_candidates(packed) * sizeof *fresh.used;
    if (status == SATEEN_OK &&
        (!current->used || memcmp(current->used, fresh.used, used_bytes) != 0)) {
        status = sateen_comm_agree(comm, open_packing(packed, a, &fresh));
        if (status == SATEEN_OK) {
            sateen_packing outdated = *current;
            *current = fresh;
            fresh = outdated;
            packed->info.diagonals = current->term_count;
            packed->info.stored_diagonals = current->diagonal_count;
            packed->info.bytes = current->doubles * sizeof(double);
            packed->info.generation++;
        }
    }
    close_packing(ctx, &fresh);
    return status == SATEEN_OK ? sateen_comm_agree(comm, fill(current, a)) : status;
}

static sateen_status read_packed_options(const sateen_stencil *a,
                                         const sateen_packed_options *given,
                                         sateen_packed_options *opt)
{
    *opt = (sateen_packed_options){0};
    if (given) SATEEN_TRY(sateen_read_options(given, opt, sizeof *opt));
    SATEEN_TRY(sateen_check_flags(opt->flags, SATEEN_TRANSPOSE | SATEEN_MATRIX_GHOSTS_CURRENT));
    if ((unsigned)opt->symmetry > SATEEN_HERMITIAN)
        return sateen_fail(SATEEN_INVALID, "symmetry is %d, which is no sateen_symmetry",
                           opt->symmetry);
    if (!(opt->tolerance >= 0 && opt->tolerance < 1))
        return sateen_fail(SATEEN_INVALID, "tolerance is %g: it must be from 0 to below 1",
                           opt->tolerance);
    if (opt->tolerance == 0) opt->tolerance = DEFAULT_TOLERANCE;
    return opt->symmetry == SATEEN_GENERAL ? SATEEN_OK : sateen_stencil_check_square(a);
}

static sateen_status prepare_packed(const sateen_stencil *a, const sateen_packed_options *options,
                                    sateen_packed **out)
{
    sateen_packed_options opt;
    SATEEN_TRY(read_packed_options(a, options, &opt));
    sateen_packed *packed = *out = calloc(1, sizeof *packed);
    if (!packed) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a snapshot");
    packed->options = opt;
    packed->transposed = (opt.flags & SATEEN_TRANSPOSE) && opt.symmetry == SATEEN_GENERAL;
    packed->info.symmetry = opt.symmetry;
    packed->info.domain =
        sateen_space_retain(packed->transposed ? a->info.codomain : a->info.domain);
    packed->info.codomain =
        sateen_space_retain(packed->transposed ? a->info.domain : a->info.codomain);
    memcpy(packed->pads, a->info.pads, sizeof packed->pads);
    if (a->gpu)
        sateen_packed_gpu_order(a, packed->order);
    else
        sateen_tiling_order(packed->info.codomain, &a->view, packed->order);
    sateen_folded source = sateen_stencil_fold(a, packed->transposed, true);
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        packed->bands[axis] = source.a.axes[axis].band;
        packed->folds[axis] = source.folds[axis];
    }
    return plan_survey(a, packed);
}

static sateen_status check_same_on_all_ranks(const sateen_stencil *a,
                                             const sateen_packed_options *opt)
{
    const sateen_setting settings[] = {{"symmetry", -1, opt->symmetry}, {"flags", -1, opt->flags}};
    SATEEN_TRY(sateen_halo_agree(&a->halo, SATEEN_OK, 0));
    return sateen_comm_check_same(a->halo.comm, SATEEN_OK, settings, 2);
}

sateen_status sateen_packed_create(sateen_stencil *a, const sateen_packed_options *options,
                                   sateen_packed **out)
{
    if (!out) return sateen_comm_fail(sateen_stencil_comm(a), SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!a) return sateen_fail(SATEEN_INVALID, "the matrix is NULL");
    sateen_packed *packed = NULL;
    sateen_status status =
        sateen_comm_agree(a->info.domain->options.comm, prepare_packed(a, options, &packed));
    if (packed && status == SATEEN_OK) status = check_same_on_all_ranks(a, &packed->options);
    if (packed && status == SATEEN_OK) status = take_snapshot(packed, a);
    if (status == SATEEN_OK)
        *out = packed;
    else
        sateen_packed_destroy(packed);
    return status;
}

static sateen_status check_source(const sateen_packed *packed, const sateen_stencil *a)
{
    if (!a) return sateen_fail(SATEEN_INVALID, "the matrix is NULL");
    const sateen_packed_info *info = &packed->info;
    SATEEN_TRY(sateen_space_check_same(a->info.domain, "the matrix's domain",
                                       packed->transposed ? info->codomain : info->domain,
                                       "that of the matrix packed before"));
    SATEEN_TRY(sateen_space_check_same(a->info.codomain, "the matrix's codomain",
                                       packed->transposed ? info->domain : info->codomain,
                                       "that of the matrix packed before"));
    for (int j = 0; j < info->domain->options.ndim; j++)
        if (a->info.pads[j] != packed->pads[j])
            return sateen_fail(SATEEN_INVALID,
                               "direction %d: the matrix has pads %" PRId64
                               ", but the snapshot has %" PRId64,
                               j, a->info.pads[j], packed->pads[j]);
    return SATEEN_OK;
}

sateen_status sateen_packed_refresh(sateen_packed *packed, sateen_stencil *a)
{
    if (!packed)
        return sateen_comm_fail(sateen_stencil_comm(a), SATEEN_INVALID, "the snapshot is NULL");
    SATEEN_TRY(sateen_comm_agree(packed->info.domain->options.comm, check_source(packed, a)));
    return take_snapshot(packed, a);
}

void sateen_packed_destroy(sateen_packed *packed)
{
    if (!packed) return;
    close_packing(packed->info.domain->ctx, &packed->packing);
    sateen_free(packed->survey.ctx, packed->survey.args.used);
    sateen_reading_close(&packed->survey);
    free(packed->surveyed);
    sateen_space_destroy(packed->info.domain);
    sateen_space_destroy(packed->info.codomain);
    free(packed);
}

const sateen_packed_info *sateen_packed_describe(const sateen_packed *packed)
{
    return &packed->info;
}

static sateen_status multiply(const void *matrix, const sateen_product *product)
{
    const sateen_packed *packed = matrix;
    const sateen_context *ctx = packed->info.domain->ctx;
    if (ctx->cuda) return sateen_packing_gpu_multiply(packed, product);
    return SATEEN_ISA_SELECT(ctx->isa, sateen_tiling_run)(
        &packed->packing.tiling, product, SATEEN_ISA_SELECT(ctx->isa, sateen_sum_packed),
        &packed->packing.lines);
}

static sateen_status check_product_flags(const sateen_packed *packed, unsigned flags)
{
    SATEEN_TRY(sateen_check_flags(flags, SATEEN_TRANSPOSE | SATEEN_CONJUGATE |
                                             SATEEN_VECTOR_GHOSTS_CURRENT |
                                             SATEEN_MATRIX_GHOSTS_CURRENT));
    if ((flags & SATEEN_TRANSPOSE) && packed->info.symmetry == SATEEN_GENERAL)
        return sateen_fail(SATEEN_INVALID, "a snapshot with no symmetry cannot be applied "
                                           "transposed: pack it with SATEEN_TRANSPOSE instead");
    return SATEEN_OK;
}

sateen_status sateen_packed_apply(sateen_packed *packed, unsigned flags, sateen_scalar alpha,
                                  sateen_vector *x, sateen_scalar beta, sateen_vector *y)
{
    if (!packed)
        return sateen_comm_fail(sateen_vector_comm(x), SATEEN_INVALID, "the snapshot is NULL");
    sateen_status status = check_product_flags(packed, flags);
    if ((flags & SATEEN_TRANSPOSE) && packed->info.symmetry == SATEEN_HERMITIAN)
        flags ^= SATEEN_CONJUGATE;
    sateen_multiplier multiplier = {packed->info.domain, packed->info.codomain, packed->bands,
                                    packed, multiply};
    if (status == SATEEN_OK) status = sateen_product_check(&multiplier, alpha, x, beta, y);
    SATEEN_TRY(sateen_product_agree(&multiplier, status, flags, alpha, x));
    return sateen_product_run(&multiplier, flags & SATEEN_CONJUGATE,
                              flags & SATEEN_VECTOR_GHOSTS_CURRENT, alpha, x, beta, y);
}

sateen_status sateen_packed_dot(sateen_packed *packed, sateen_vector *x, sateen_vector *y)
{
    return sateen_packed_apply(packed, 0, SATEEN_SCALAR(1), x, SATEEN_SCALAR(0), y);
}
