/* The CPU's plans for a stencil matrix in the caller's layout. */
#include <stdlib.h>

#include "linalg/stencil.h"
#include "linalg/tiling.h"
#include "linalg/transpose.h"
#include "runtime/integer.h"

typedef struct {
    sateen_tiling tiling;
    sateen_tile_rows rows;
    sateen_tile_work *work;
} product_plan;

struct sateen_stencil_cpu {
    product_plan plain, transposed;
    int64_t *offsets; /* Of each double in its row. */
};

static int phase_count(const sateen_stencil *a)
{
    return a->bands[0].row_shift * a->bands[1].row_shift * a->bands[2].row_shift;
}

static void unravel_slot(const sateen_stencil *a, int number, int *slot)
{
    sateen_unravel(number, (int[]){a->bands[0].slots, a->bands[1].slots, a->bands[2].slots}, slot);
}

/* The term of a slot, given by axis, in the rows of a phase that is numbered in the order given.
 * Says whether it is live. */
static bool find_term(const sateen_stencil *a, const int *order, int phase_number, const int *slot,
                      sateen_term *term)
{
    int shifts[SATEEN_AXES], phase[SATEEN_AXES];
    for (int k = 0; k < SATEEN_AXES; k++) shifts[k] = a->bands[order[k]].row_shift;
    sateen_unravel(phase_number, shifts, phase);
    bool live = true;
    *term = (sateen_term){0};
    for (int k = 0; k < SATEEN_AXES; k++) {
        const sateen_band *band = &a->bands[order[k]];
        sateen_term_set(term, order[k], band, phase[k], slot[order[k]]);
        live &= slot[order[k]] >= sateen_band_first_live(band, phase[k]);
    }
    return live;
}

static sateen_tile_rows describe_rows(const sateen_stencil *a, const int *order)
{
    sateen_tile_rows rows = {.data = sateen_stencil_operand(a, false).data,
                             .doubles = sateen_slot_count(a->bands) * a->view.parts,
                             .dense = sateen_stencil_has_dense_rows(a),
                             .offsets = a->cpu->offsets};
    for (int k = 0; k < SATEEN_AXES; k++) rows.stride[k] = a->view.stride[order[k]];
    return rows;
}

static sateen_status plan_plain(const sateen_stencil *a, product_plan *plan)
{
    int order[SATEEN_AXES];
    sateen_tiling_order(a->info.codomain, &a->view, order);
    sateen_tiling *tiling = &plan->tiling;
    sateen_tiling_request request = {.bands = a->bands,
                                     .order = order,
                                     .terms = (int64_t)phase_count(a) * sateen_slot_count(a->bands),
                                     .dead_plane = phase_count(a) > 1};
    SATEEN_TRY(sateen_tiling_open(a->info.codomain, &request, tiling));
    plan->rows = describe_rows(a, order);
    plan->work = SATEEN_ISA_SELECT(tiling->ctx->isa, sateen_sum_rows);

    sateen_tile_term *next = tiling->terms;
    for (int phase = 0; phase < phase_count(a); phase++) {
        for (int k = 0; k < plan->rows.doubles; k++) {
            int slot[SATEEN_AXES];
            unravel_slot(a, k / tiling->parts, slot);
            sateen_term term;
            bool live = find_term(a, order, phase, slot, &term);
            *next++ = (sateen_tile_term){
                a->cpu->offsets[k], live ? sateen_tiling_x_offset(tiling, &term)
                                         : tiling->column_phases * tiling->parts * tiling->x_plane};
        }
    }
    return SATEEN_OK;
}

/* All slots along such an axis name the row's own cell. */
static bool wraps_one_cell(const sateen_stencil *a, int axis)
{
    return a->bands[axis].period == a->bands[axis].column_shift && a->bands[axis].slots > 1;
}

/* Where a row reaches all lines of a period, a stored line is unpacked once for all its images. */
static void join_images(const sateen_space *domain, sateen_tiling *tiling)
{
    const sateen_axis *lines = &domain->axes[tiling->order[1]];
    const int64_t shift = tiling->bands[1].row_shift, cells = lines->points / shift;
    if (!lines->periodic || cells > tiling->line_high[1] - tiling->line_low[1]) return;
    tiling->line_period = (int)cells;
    tiling->first_owned_line = (int)(lines->begin / shift);
}

/* With few lines of slots, each addition would wait for the store before it. */
static bool can_scatter(const sateen_stencil *a, const int *order)
{
    enum { LEAST_LINES = 5 };
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (a->bands[axis].row_shift > 1 || a->bands[axis].column_shift > 1 ||
            wraps_one_cell(a, axis))
            return false;
    return a->info.domain->ctx->isa != SATEEN_ISA_BASELINE && a->view.parts == 1 &&
           sateen_stencil_has_dense_rows(a) && order[SATEEN_LANE_AXIS] == 2 &&
           a->bands[0].slots * a->bands[1].slots >= LEAST_LINES && a->bands[2].slots > 1;
}

static sateen_status plan_transposed(const sateen_stencil *a, product_plan *plan)
{
    enum { LEAST_CHUNK = 32, CHUNK_DOUBLES = 4096 };
    int order[SATEEN_AXES];
    sateen_tiling_order(a->info.domain, &a->view, order);
    sateen_tile_rows *rows = &plan->rows;
    *rows = describe_rows(a, order);
    rows->chunk = (int)sateen_max(
        LEAST_CHUNK, sateen_min(SATEEN_MOST_CHUNK_CELLS,
                                CHUNK_DOUBLES / rows->doubles / LEAST_CHUNK * LEAST_CHUNK));
    const sateen_band *lanes = &a->transposed_bands[order[SATEEN_LANE_AXIS]];
    if (lanes->rows <= 2 * LEAST_CHUNK) rows->chunk = 2 * LEAST_CHUNK;
    /* An odd number of cache lines spreads a chunk's diagonals over all sets of a cache. */
    int64_t cells = sateen_min(rows->chunk, lanes->rows) + lanes->slots;
    rows->chunk_pitch = (int)(sateen_ceil_div(cells, SATEEN_MOST_LANES) | 1) * SATEEN_MOST_LANES;

    sateen_tiling_request request = {.bands = a->transposed_bands,
                                     .order = order,
                                     .terms = (int64_t)phase_count(a) * sateen_slot_count(a->bands),
                                     .mirrored = true,
                                     .extra = (int64_t)rows->doubles * rows->chunk_pitch +
                                              SATEEN_MOST_LANES};
    SATEEN_TRY(sateen_tiling_open(a->info.domain, &request, &plan->tiling));
    sateen_isa isa = plan->tiling.ctx->isa;
    if (can_scatter(a, order)) {
        plan->work = SATEEN_ISA_SELECT(isa, sateen_scatter_rows);
        return SATEEN_OK;
    }
    plan->work = SATEEN_ISA_SELECT(isa, sateen_sum_columns);
    sateen_term *terms = malloc(request.terms * sizeof *terms);
    if (!terms) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the terms of a product");

    /* Slots along the lanes' axis run fastest, so that they fall into groups. */
    const int extent[] = {a->bands[order[0]].slots, a->bands[order[1]].slots,
                          a->bands[order[2]].slots};
    int64_t count = 0;
    for (int phase = 0; phase < phase_count(a); phase++) {
        for (int number = 0; number < sateen_slot_count(a->bands); number++) {
            int ordered[SATEEN_AXES], slot[SATEEN_AXES];
            sateen_unravel(number, extent, ordered);
            for (int k = 0; k < SATEEN_AXES; k++) slot[order[k]] = ordered[k];
            sateen_term term;
            if (!find_term(a, order, phase, slot, &term)) continue;
            int64_t in_row = (slot[0] * a->bands[1].slots + slot[1]) * a->bands[2].slots + slot[2];
            term.entries = in_row * a->view.parts * rows->chunk_pitch;
            for (int axis = 0; axis < SATEEN_AXES; axis++)
                if (wraps_one_cell(a, axis)) term.offset[axis] = 0;
            terms[count++] = sateen_term_mirror(&term);
        }
    }
    sateen_tiling_group(&plan->tiling, terms, count);
    join_images(a->info.domain, &plan->tiling);
    free(terms);
    return SATEEN_OK;
}

sateen_status sateen_stencil_cpu_create(sateen_stencil *a)
{
    int parts = a->view.parts;
    a->cpu = calloc(1, sizeof *a->cpu);
    if (a->cpu)
        a->cpu->offsets =
            calloc((size_t)sateen_slot_count(a->bands) * parts, sizeof *a->cpu->offsets);
    if (!a->cpu || !a->cpu->offsets)
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the plans of a matrix");
    for (int k = 0; k < sateen_slot_count(a->bands) * parts; k++) {
        int slot[SATEEN_AXES];
        unravel_slot(a, k / parts, slot);
        a->cpu->offsets[k] = k % parts;
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            a->cpu->offsets[k] += slot[axis] * a->view.stride[SATEEN_AXES + axis];
    }
    SATEEN_TRY(plan_plain(a, &a->cpu->plain));
    return plan_transposed(a, &a->cpu->transposed);
}

void sateen_stencil_cpu_destroy(sateen_stencil_cpu *cpu)
{
    if (!cpu) return;
    sateen_tiling_close(&cpu->plain.tiling);
    sateen_tiling_close(&cpu->transposed.tiling);
    free(cpu->offsets);
    free(cpu);
}

sateen_status sateen_stencil_cpu_multiply(const sateen_stencil *a, bool transposed,
                                          const sateen_product *product)
{
    sateen_isa isa = a->info.domain->ctx->isa;
    const product_plan *plan = transposed ? &a->cpu->transposed : &a->cpu->plain;
    return SATEEN_ISA_SELECT(isa, sateen_tiling_run)(&plan->tiling, product, plan->work,
                                                     &plan->rows);
}

sateen_status sateen_stencil_cpu_transpose(const sateen_stencil *a, bool conjugate,
                                           const sateen_stencil *out)
{
    return SATEEN_ISA_SELECT(a->info.domain->ctx->isa, sateen_transpose_rows)(a, conjugate, out);
}
