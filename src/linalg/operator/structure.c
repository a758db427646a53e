/* If A is a Kronecker product, its factors are its slices through any entry that is not zero. So
 * those are read, and their product is compared with all of A. */
#include "linalg/operator/structure.h"

#include <stdlib.h>

#include "linalg/operator/factor.h"
#include "linalg/stencil.h"
#include "runtime/integer.h"

enum { MOST_DOUBLES_AT_ONCE = 1 << 21 };

/* An entry of the matrix, by its global row and its slot. */
typedef struct {
    int64_t row[SATEEN_AXES], slot[SATEEN_AXES];
    double complex value;
} pivot;

/* A slice along the axes whose bits are set, over all ranks. Other axes have the stride 0. */
typedef struct {
    unsigned axes;
    int64_t stride[SATEEN_AXES]; /* Of row * slots + slot. */
    int64_t count;
    double complex *values;
} slice;

typedef struct {
    const sateen_stencil *a;
    const sateen_space *rows;
    sateen_view owned;
    pivot pivot;
    int count;
    slice slices[SATEEN_AXES];
} search;

static double magnitude(double complex value)
{
    return fabs(creal(value)) + fabs(cimag(value));
}

/* A box of the owned rows and slots, and its copy on the host. */
typedef struct {
    int64_t begin[SATEEN_VIEW_AXES];
    sateen_view host;
} sample;

/* The caller frees `out->host.data`, even after a failure. */
static sateen_status download(const search *s, const int64_t *begin, const int64_t *end,
                              sample *out)
{
    sateen_view view = s->owned;
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++) {
        view = sateen_view_slice(view, axis, begin[axis], end[axis]);
        out->begin[axis] = begin[axis];
    }
    out->host = sateen_view_dense(NULL, view.extent, view.parts);
    SATEEN_TRY(sateen_host_alloc(sateen_view_entries(&view) * view.parts * sizeof(double),
                                 (void **)&out->host.data));
    return sateen_view_download(s->rows->tools, &view, out->host.data);
}

/* Gives entry `k` of a sample, or false if its slot is dead or spurious. */
static bool entry_of(const search *s, const sample *from, int64_t k, pivot *entry)
{
    entry->value = sateen_complex_at(from->host.data + k * from->host.parts, from->host.parts);
    for (int axis = SATEEN_VIEW_AXES - 1; axis >= 0; axis--) {
        int64_t index = from->begin[axis] + k % from->host.extent[axis];
        k /= from->host.extent[axis];
        if (axis >= SATEEN_AXES) {
            entry->slot[axis - SATEEN_AXES] = index;
            continue;
        }
        sateen_window window = sateen_band_window(&s->a->bands[axis], (int)index);
        if (entry->slot[axis] < window.begin || entry->slot[axis] >= window.end) return false;
        entry->row[axis] = index + s->rows->axes[axis].begin;
    }
    return true;
}

/* The largest entry of the middle line of each rank's rows. */
static sateen_status choose_pivot(search *s)
{
    sateen_comm *comm = s->rows->options.comm;
    int ranks = comm ? sateen_comm_describe(comm)->size : 1;
    int64_t begin[SATEEN_VIEW_AXES] = {s->owned.extent[0] / 2, s->owned.extent[1] / 2},
            end[SATEEN_VIEW_AXES];
    for (int axis = 0; axis < SATEEN_VIEW_AXES; axis++)
        end[axis] = axis < 2 ? begin[axis] + 1 : s->owned.extent[axis];
    sample line;
    pivot mine = {0}, entry, *all = NULL;
    sateen_status status = download(s, begin, end, &line);
    for (int64_t k = 0; status == SATEEN_OK && k < sateen_view_entries(&line.host); k++)
        if (entry_of(s, &line, k, &entry) && magnitude(entry.value) > magnitude(mine.value))
            mine = entry;
    free(line.host.data);
    if (status == SATEEN_OK) status = sateen_host_alloc(ranks * sizeof *all, (void **)&all);
    status = sateen_comm_agree(comm, status);
    if (status == SATEEN_OK) status = sateen_comm_gather(comm, &mine, sizeof mine, all);
    for (int rank = 0; status == SATEEN_OK && all && rank < ranks; rank++)
        if (magnitude(all[rank].value) > magnitude(s->pivot.value)) s->pivot = all[rank];
    free(all);
    return status;
}

static int64_t place_in(const search *s, const slice *part, int axis, int64_t row, int64_t slot)
{
    return (row * s->a->bands[axis].slots + slot) * part->stride[axis];
}

/* This rank's share of a slice, divided by `divisor`. */
static sateen_status read_own_share(const search *s, slice *part, double complex divisor,
                                    sateen_arena *arena)
{
    int64_t begin[SATEEN_VIEW_AXES], end[SATEEN_VIEW_AXES];
    bool has_share = true;
    part->count = 1;
    for (int axis = SATEEN_AXES - 1; axis >= 0; axis--) {
        const sateen_axis *held = &s->rows->axes[axis];
        bool along = part->axes >> axis & 1;
        part->stride[axis] = along ? part->count : 0;
        part->count *= along ? held->points * s->a->bands[axis].slots : 1;
        begin[axis] = along ? 0 : s->pivot.row[axis] - held->begin;
        end[axis] = along ? s->owned.extent[axis] : begin[axis] + 1;
        begin[SATEEN_AXES + axis] = along ? 0 : s->pivot.slot[axis];
        end[SATEEN_AXES + axis] = along ? s->a->bands[axis].slots : s->pivot.slot[axis] + 1;
        has_share &= begin[axis] >= 0 && end[axis] <= s->owned.extent[axis];
    }
    SATEEN_TRY(sateen_arena_array(arena, part->count, &part->values));
    if (!has_share) return SATEEN_OK;
    sample share;
    sateen_status status = download(s, begin, end, &share);
    for (int64_t k = 0; status == SATEEN_OK && k < sateen_view_entries(&share.host); k++) {
        pivot entry;
        if (!entry_of(s, &share, k, &entry)) continue;
        int64_t place = 0;
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            place += place_in(s, part, axis, entry.row[axis], entry.slot[axis]);
        part->values[place] =
            share.host.parts == 1 ? entry.value / creal(divisor) : entry.value / divisor;
    }
    free(share.host.data);
    return status;
}

/* The deviation of one row, which is infinite if it is not a number. */
static double row_deviation(const search *s, const int64_t local[SATEEN_AXES],
                            const double *entries)
{
    const sateen_band *bands = s->a->bands;
    int parts = s->owned.parts;
    sateen_window w[SATEEN_AXES];
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        w[axis] = sateen_band_window(&bands[axis], (int)local[axis]);
    double largest = 0, worst = 0, total = 0;
    for (int d0 = w[0].begin; d0 < w[0].end; d0++)
        for (int d1 = w[1].begin; d1 < w[1].end; d1++) {
            double complex factor = 1;
            const double complex *along_last = NULL;
            for (const slice *part = s->slices; part < s->slices + s->count; part++) {
                const double complex *at =
                    part->values + place_in(s, part, 0, s->rows->axes[0].begin + local[0], d0) +
                    place_in(s, part, 1, s->rows->axes[1].begin + local[1], d1) +
                    place_in(s, part, 2, s->rows->axes[2].begin + local[2], 0);
                if (part->stride[2])
                    along_last = at;
                else
                    factor *= *at;
            }
            const double *run =
                entries + (int64_t)(d0 * bands[1].slots + d1) * bands[2].slots * parts;
            for (int d2 = w[2].begin; along_last && d2 < w[2].end; d2++) {
                double complex entry = sateen_complex_at(run + d2 * parts, parts);
                double error = parts == 1 ? fabs(run[d2] - creal(factor) * creal(along_last[d2]))
                                          : magnitude(entry - factor * along_last[d2]);
                largest = magnitude(entry) > largest ? magnitude(entry) : largest;
                worst = error > worst ? error : worst;
                total += error;
            }
        }
    return !isfinite(total) ? HUGE_VAL : worst > 0 ? worst / largest : 0;
}

static double sample_deviation(const search *s, const sample *rows)
{
    const sateen_view *host = &rows->host;
    int64_t count = host->extent[1] * host->extent[2];
    double worst = 0;
#pragma omp parallel for num_threads(s->rows->ctx->threads) reduction(max : worst) if (count > 256)
    for (int64_t k = 0; k < count; k++) {
        int64_t local[SATEEN_AXES] = {rows->begin[0], rows->begin[1] + k / host->extent[2],
                                      k % host->extent[2]};
        worst = fmax(worst, row_deviation(s, local, host->data + k * host->stride[2]));
    }
    return worst;
}

/* Over this rank's rows. It stops once the tolerance is passed. */
static sateen_status own_deviation(const search *s, double tolerance, double *deviation)
{
    const int64_t *extent = s->owned.extent;
    int64_t lines =
        sateen_max(1, MOST_DOUBLES_AT_ONCE / (extent[2] * extent[3] * extent[4] * extent[5]));
    for (int64_t i = 0; i < extent[0]; i++)
        for (int64_t j = 0; j < extent[1] && *deviation <= tolerance; j += lines) {
            int64_t begin[SATEEN_VIEW_AXES] = {i, j};
            int64_t end[] = {i + 1,     sateen_min(j + lines, extent[1]),
                             extent[2], extent[3],
                             extent[4], extent[5]};
            sample rows;
            sateen_status status = download(s, begin, end, &rows);
            if (status == SATEEN_OK) *deviation = fmax(*deviation, sample_deviation(s, &rows));
            free(rows.host.data);
            SATEEN_TRY(status);
        }
    return SATEEN_OK;
}

static sateen_status measure(search *s, double tolerance, sateen_arena *arena, double *deviation)
{
    sateen_comm *comm = s->rows->options.comm;
    for (int k = 0; k < s->count; k++) {
        slice *part = &s->slices[k];
        SATEEN_TRY(sateen_comm_agree(comm, read_own_share(s, part, k ? s->pivot.value : 1, arena)));
        SATEEN_TRY(sateen_comm_sum(comm, NULL, (double *)part->values, 2 * part->count));
    }
    int ranks = comm ? sateen_comm_describe(comm)->size : 1;
    double *all = NULL;
    sateen_status status = sateen_arena_array(arena, ranks, &all);
    if (status == SATEEN_OK) status = own_deviation(s, tolerance, deviation);
    SATEEN_TRY(sateen_comm_agree(comm, status));
    SATEEN_TRY(sateen_comm_gather(comm, deviation, sizeof *deviation, all));
    for (int rank = 0; all && rank < ranks; rank++) *deviation = fmax(*deviation, all[rank]);
    return SATEEN_OK;
}

static sateen_status make_factor(const search *s, const slice *part, sateen_sparse *matrix)
{
    const sateen_space *columns = s->a->info.domain;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (part->axes >> axis & 1) matrix->axes[matrix->ndim++] = axis;
    for (int64_t place = 0; place < part->count; place++) {
        sateen_nonzero entry = {.value = part->values[place]};
        for (int k = 0; k < matrix->ndim; k++) {
            int axis = matrix->axes[k];
            const sateen_band *band = &s->a->bands[axis];
            int64_t index = place / part->stride[axis], points = columns->axes[axis].points;
            entry.row[k] = (int32_t)(index / band->slots % s->rows->axes[axis].points);
            int64_t column = sateen_band_origin(band, entry.row[k]) + index % band->slots;
            entry.column[k] = (int32_t)((column % points + points) % points);
        }
        SATEEN_TRY(sateen_sparse_add(matrix, entry));
    }
    return SATEEN_OK;
}

/* `groups` holds the axes of each factor as bits, and ends with 0. */
static sateen_status try_structure(search *s, const unsigned *groups, double tolerance,
                                   sateen_operator **out)
{
    for (s->count = 0; groups[s->count]; s->count++) s->slices[s->count].axes = groups[s->count];
    sateen_arena arena = {0};
    double deviation = 0;
    sateen_status status = measure(s, tolerance, &arena, &deviation);
    if (status == SATEEN_OK && deviation <= tolerance) {
        sateen_sparse factors[SATEEN_AXES] = {0};
        for (int k = 0; status == SATEEN_OK && k < s->count; k++)
            status = make_factor(s, &s->slices[k], &factors[k]);
        status = sateen_kronecker_create(s->a->info.domain, s->a->info.codomain, status, s->count,
                                         factors, out);
        if (status == SATEEN_OK) (*out)->info.deviation = deviation;
    }
    sateen_arena_free(&arena);
    return status;
}

/* A factor that is the whole matrix saves nothing, and every rank would hold it. It pays only on
 * small grids, where it lets a solve run in one kernel. */
static bool is_one_long_line(const sateen_space *rows)
{
    int64_t points = sateen_space_points(rows);
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (rows->axes[axis].points == points) return points > SATEEN_MOST_SMALL_POINTS;
    return false;
}

sateen_status sateen_find_kronecker(const sateen_stencil *a, double tolerance,
                                    sateen_operator **out)
{
    static const unsigned each_axis[] = {1, 2, 4, 0};
    const sateen_space *rows = a->info.codomain;
    search s = {.a = a, .rows = rows, .owned = sateen_view_owned(a->view, rows->axes)};
    *out = NULL;
    if (is_one_long_line(rows)) return SATEEN_OK;
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (sateen_axis_is_split(&rows->axes[axis]) && !rows->options.comm) return SATEEN_OK;
    SATEEN_TRY(choose_pivot(&s));
    if (s.pivot.value == 0 || !isfinite(magnitude(s.pivot.value))) return SATEEN_OK;
    SATEEN_TRY(try_structure(&s, each_axis + SATEEN_AXES - rows->options.ndim, tolerance, out));
    for (int axis = SATEEN_AXES - 1; axis >= 0 && rows->options.ndim == 3 && !*out; axis--)
        if (rows->axes[axis].points > 1)
            SATEEN_TRY(
                try_structure(&s, (unsigned[]){7 ^ 1U << axis, 1U << axis, 0}, tolerance, out));
    return SATEEN_OK;
}
