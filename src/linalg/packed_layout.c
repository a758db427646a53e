/* Which diagonals a snapshot keeps, and where.
 *
 * Of two diagonals that mirror each other in a symmetric matrix, the one with the greater offset is
 * stored, and the other reads it at the column's cell. Where that cell cannot be found by wrapping,
 * the stored diagonal extends beyond the owned cells. */
#include <stdlib.h>
#include <string.h>

#include "linalg/packed.h"
#include "runtime/integer.h"

static int64_t class_count(const sateen_packed *packed)
{
    return (int64_t)packed->folds[0].count * packed->folds[1].count * packed->folds[2].count;
}

int64_t sateen_packed_candidates(const sateen_packed *packed)
{
    const sateen_band *bands = packed->bands;
    return class_count(packed) * bands[0].row_shift * bands[1].row_shift * bands[2].row_shift;
}

/* Over the owned cells. */
static sateen_diagonal find_candidate(const sateen_packed *packed, int64_t number)
{
    const sateen_band *bands = packed->bands;
    const sateen_fold *folds = packed->folds;
    sateen_diagonal c = {.entries = number};
    sateen_unravel(number / class_count(packed),
                   (int[]){bands[0].row_shift, bands[1].row_shift, bands[2].row_shift}, c.phase);
    sateen_unravel(number % class_count(packed),
                   (int[]){folds[0].count, folds[1].count, folds[2].count}, c.slot);
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        c.slot[axis] += folds[axis].first;
        c.end[axis] = (int)sateen_ceil_div(bands[axis].rows, bands[axis].row_shift);
    }
    return c;
}

static sateen_term term_of(const sateen_packed *packed, const sateen_diagonal *c)
{
    sateen_term term = {0};
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        sateen_term_set(&term, axis, &packed->bands[axis], c->phase[axis], c->slot[axis]);
    return term;
}

/* The term that uses a stored one's entries again. Gives 1 if `term` is the one to store, 0 if it
 * has no mirror but itself, and -1 if the mirror is stored instead. */
static int find_mirror(const sateen_packed *packed, const sateen_term *term, sateen_term *mirror)
{
    if (packed->options.symmetry == SATEEN_GENERAL) return 0;
    const int *order = packed->order;
    *mirror = sateen_term_mirror(term);
    mirror->conjugate = packed->options.symmetry == SATEEN_HERMITIAN;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        const sateen_band *band = &packed->bands[axis];
        int slot =
            band->before + mirror->offset[axis] * band->column_shift + mirror->column_phase[axis];
        sateen_term_set(mirror, axis, band, mirror->row_phase[axis],
                        sateen_fold_slot(&packed->folds[axis], band, slot));
    }
    for (int k = 0; k < SATEEN_AXES; k++)
        if (term->offset[order[k]] != mirror->offset[order[k]])
            return term->offset[order[k]] > mirror->offset[order[k]] ? 1 : -1;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (term->row_phase[axis] != mirror->row_phase[axis])
            return term->row_phase[axis] < mirror->row_phase[axis] ? 1 : -1;
    return 0;
}

/* A term with what it is sorted by. Terms that differ only in the last key make a run. */
enum { SORT_KEYS = 4 * SATEEN_AXES };
typedef struct {
    int keys[SORT_KEYS];
    sateen_term term;
    int diagonal;
} sorted_term;

/* A run of stored terms is followed by its mirror, while its entries are still in a cache. */
static sorted_term make_sorted(const int *order, const sateen_term *term, const sateen_term *stored,
                               int diagonal)
{
    const int *phase = term->row_phase, *other = term->column_phase;
    return (sorted_term){{phase[0], phase[1], phase[2], other[0], other[1], other[2],
                          stored->offset[order[0]], stored->offset[order[1]], term->mirrored,
                          term->offset[order[2]]},
                         *term,
                         diagonal};
}

static int compare_terms(const void *left, const void *right)
{
    const sorted_term *a = left, *b = right;
    for (int k = 0; k < SORT_KEYS; k++)
        if (a->keys[k] != b->keys[k]) return a->keys[k] < b->keys[k] ? -1 : 1;
    return a->diagonal - b->diagonal;
}

/* SIMD lanes cannot wrap, and no one can wrap to another rank. */
static void extend_for_mirror(const sateen_packed *packed, const sateen_term *mirror,
                              sateen_diagonal *diagonal)
{
    const sateen_space *space = packed->info.codomain;
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        bool in_lanes = !space->ctx->cuda && axis == packed->order[SATEEN_LANE_AXIS];
        if (!in_lanes && !sateen_axis_is_split(&space->axes[axis])) continue;
        diagonal->begin[axis] += (int)sateen_min(mirror->offset[axis], 0);
        diagonal->end[axis] += (int)sateen_max(mirror->offset[axis], 0);
    }
}

/* Says whether a candidate is stored if it is used, and if so widens a box to hold its cells. */
static bool store_candidate(const sateen_packed *packed, sateen_diagonal *diagonal, int *begin,
                            int *end)
{
    sateen_term term = term_of(packed, diagonal), mirror;
    int rank = find_mirror(packed, &term, &mirror);
    if (rank < 0) return false;
    if (rank > 0) extend_for_mirror(packed, &mirror, diagonal);
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        begin[axis] = (int)sateen_min(begin[axis], diagonal->begin[axis]);
        end[axis] = (int)sateen_max(end[axis], diagonal->end[axis]);
    }
    return true;
}

int sateen_packed_list_candidates(const sateen_packed *packed, sateen_diagonal *diagonals,
                                  int begin[SATEEN_AXES], int end[SATEEN_AXES])
{
    int count = 0;
    for (int axis = 0; axis < SATEEN_AXES; axis++) begin[axis] = end[axis] = 0;
    for (int64_t number = 0; number < sateen_packed_candidates(packed); number++) {
        diagonals[count] = find_candidate(packed, number);
        count += store_candidate(packed, &diagonals[count], begin, end);
    }
    return count;
}

static void choose_diagonals(const sateen_packed *packed, sateen_packing *packing,
                             sorted_term *terms)
{
    const sateen_diagonal first = find_candidate(packed, 0);
    memcpy(packing->end, first.end, sizeof packing->end);
    for (int64_t number = 0; number < sateen_packed_candidates(packed); number++) {
        sateen_diagonal diagonal = find_candidate(packed, number);
        if (!packing->used[number] ||
            !store_candidate(packed, &diagonal, packing->begin, packing->end))
            continue;
        int index = packing->diagonal_count++;
        packing->diagonals[index] = diagonal;
        sateen_term term = term_of(packed, &diagonal), mirror;
        terms[packing->term_count++] = make_sorted(packed->order, &term, &term, index);
        if (find_mirror(packed, &term, &mirror) > 0)
            terms[packing->term_count++] = make_sorted(packed->order, &mirror, &term, index);
    }
    qsort(terms, packing->term_count, sizeof *terms, compare_terms);
}

/* On the CPU the diagonals of one line of cells lie together in the order of their use, so that a
 * product reads one stream. Real parts come before imaginary ones. */
static void place_by_lines(const sateen_packed *packed, const sorted_term *terms,
                           sateen_packing *packing)
{
    const int *order = packed->order;
    int lane_axis = order[SATEEN_LANE_AXIS], parts = packed->info.domain->shape.parts;
    int64_t size = 0;
    packing->part_stride = packing->end[lane_axis] - packing->begin[lane_axis];
    for (int t = 0; t < packing->term_count; t++) {
        if (terms[t].term.mirrored) continue;
        sateen_diagonal *diagonal = &packing->diagonals[terms[t].diagonal];
        diagonal->entries = size - diagonal->begin[lane_axis];
        size += (parts - 1) * packing->part_stride + diagonal->end[lane_axis] -
                diagonal->begin[lane_axis];
    }
    packing->cell_stride[lane_axis] = 1;
    size = sateen_round_up(size, SATEEN_MOST_LANES);
    for (int k = SATEEN_LANE_AXIS - 1; k >= 0; k--) {
        packing->cell_stride[order[k]] = size;
        packing->origin -= packing->begin[order[k]] * size;
        size *= packing->end[order[k]] - packing->begin[order[k]];
    }
    packing->doubles = size + SATEEN_MOST_LANES; /* Idle lanes read past the last entry. */
}

/* On a GPU each diagonal is one array, so that a warp reads it coalesced. */
static void place_by_diagonals(const sateen_packed *packed, const sorted_term *terms,
                               sateen_packing *packing)
{
    enum { WARP_DOUBLES = 32 };
    int64_t size = packed->info.domain->shape.parts;
    packing->part_stride = 1;
    for (int k = SATEEN_AXES - 1; k >= 0; k--) {
        int axis = packed->order[k];
        packing->cell_stride[axis] = size;
        packing->origin -= packing->begin[axis] * size;
        size *= packing->end[axis] - packing->begin[axis];
    }
    for (int t = 0; t < packing->term_count; t++) {
        if (terms[t].term.mirrored) continue;
        packing->diagonals[terms[t].diagonal].entries = packing->doubles;
        packing->doubles += sateen_round_up(size, WARP_DOUBLES);
    }
}

sateen_status sateen_packing_lay_out(const sateen_packed *packed, sateen_packing *packing)
{
    int64_t candidates = sateen_packed_candidates(packed);
    packing->diagonals = calloc(candidates, sizeof *packing->diagonals);
    packing->terms = calloc(candidates, sizeof *packing->terms);
    sorted_term *terms = calloc(candidates, sizeof *terms);
    if (!packing->diagonals || !packing->terms || !terms) {
        free(terms);
        return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate the list of a snapshot's diagonals");
    }
    choose_diagonals(packed, packing, terms);
    if (packed->info.domain->ctx->cuda)
        place_by_diagonals(packed, terms, packing);
    else
        place_by_lines(packed, terms, packing);
    for (int t = 0; t < packing->term_count; t++) {
        packing->terms[t] = terms[t].term;
        packing->terms[t].entries = packing->diagonals[terms[t].diagonal].entries;
    }
    free(terms);
    return SATEEN_OK;
}
