/* A periodic band is an ordinary one of twice the width if the points are taken from both ends in
 * turn, so one LU with pivoting serves all matrices. */
#include "linalg/operator/banded.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "linalg/operator/segments.h"
#include "runtime/integer.h"

void dgbtrf_(const int *rows, const int *columns, const int *below, const int *above, double *band,
             const int *pitch, int *pivots, int *info);
void dgbtrs_(const char *transposed, const int *size, const int *below, const int *above,
             const int *count, const double *band, const int *pitch, const int *pivots,
             double *sides, const int *side_pitch, int *info, size_t length);
void dlacn2_(const int *size, double *work, double *x, int *signs, double *estimate, int *request,
             int *saved);

/* The fill between the two ends of a periodic band decays. Subnormal numbers would be slow. */
static const double NEGLIGIBLE = 1e-40;

/* How long LAPACK may pass a row on, and how much a row that is overdue is preferred otherwise. */
enum { MOST_DELAY_IN_BANDS = 8, DELAY_MERIT = 4 };

/* The real matrix R A C in LAPACK's band storage, where R and C bring each row and column to 1. */
typedef struct {
    const sateen_line_system *system;
    sateen_arena arena;
    int parts, size;
    bool folded;
    int below, above, pitch;
    double *band, *row_scales, *column_scales;
    int *pivots;
} band_matrix;

static bool is_left_out(const sateen_line_system *system, int point)
{
    return sateen_is_left_out(system->ends, system->points, point);
}

/* The row and column of the band that holds one part of a point. */
static int place_of(const band_matrix *m, int point, int part)
{
    int from_end = m->system->points - 1 - point;
    int place = !m->folded ? point : point <= from_end ? 2 * point : 2 * from_end + 1;
    return place * m->parts + part;
}

static double *entry_at(const band_matrix *m, int row, int column)
{
    return m->band + (int64_t)column * m->pitch + m->below + m->above + row - column;
}

static void widen(band_matrix *m, int row, int column, double value)
{
    (void)value;
    m->below = (int)sateen_max(m->below, row - column);
    m->above = (int)sateen_max(m->above, column - row);
}

static void add_entry(band_matrix *m, int row, int column, double value)
{
    *entry_at(m, row, column) += value;
}

static void visit_entries(band_matrix *m, void (*visit)(band_matrix *, int, int, double))
{
    const sateen_line_system *system = m->system;
    bool transposed = system->flags & SATEEN_TRANSPOSE;
    for (int64_t k = 0; k < system->matrix->count; k++) {
        const sateen_nonzero *entry = &system->matrix->entries[k];
        int row = transposed ? *entry->column : *entry->row;
        int column = transposed ? *entry->row : *entry->column;
        if (is_left_out(system, row) || is_left_out(system, column)) continue;
        double im = system->flags & SATEEN_CONJUGATE ? -cimag(entry->value) : cimag(entry->value);
        for (int i = 0; i < m->parts; i++)
            for (int j = 0; j < m->parts; j++)
                visit(m, place_of(m, row, i), place_of(m, column, j),
                      i == j ? creal(entry->value)
                      : i    ? im
                             : -im);
    }
    for (int point = 0; point < system->points; point++)
        for (int part = 0; part < m->parts && is_left_out(system, point); part++)
            visit(m, place_of(m, point, part), place_of(m, point, part), 1);
}

static sateen_status allocate_band(band_matrix *m)
{
    band_matrix folded = *m;
    folded.folded = true;
    visit_entries(m, widen);
    visit_entries(&folded, widen);
    if (folded.below + folded.above < m->below + m->above) *m = folded;
    int64_t pitch = 2 * (int64_t)m->below + m->above + 1;
    if (pitch * m->size > INT_MAX)
        return sateen_fail(SATEEN_INVALID, "it has a band of more than 2^31 entries");
    m->pitch = (int)pitch;
    SATEEN_TRY(sateen_arena_array(&m->arena, pitch * m->size, &m->band));
    SATEEN_TRY(sateen_arena_array(&m->arena, m->size, &m->row_scales));
    SATEEN_TRY(sateen_arena_array(&m->arena, m->size, &m->column_scales));
    return sateen_arena_array(&m->arena, m->size, &m->pivots);
}

/* Divides each row or column by its largest entry. Returns the largest sum of magnitudes in one. */
static double equilibrate(band_matrix *m, bool columns)
{
    double norm = 0, *scales = columns ? m->column_scales : m->row_scales;
    for (int i = 0; i < m->size; i++) {
        int first = (int)sateen_max(0, i - (columns ? m->above : m->below));
        int last = (int)sateen_min(m->size - 1, i + (columns ? m->below : m->above));
        double largest = 0, sum = 0;
        for (int j = first; j <= last; j++)
            largest = fmax(largest, fabs(*entry_at(m, columns ? j : i, columns ? i : j)));
        scales[i] = largest >= DBL_MIN ? 1 / largest : 0;
        for (int j = first; j <= last; j++)
            sum += fabs(*entry_at(m, columns ? j : i, columns ? i : j) *= scales[i]);
        norm = fmax(norm, sum);
    }
    return norm;
}

static void solve_scaled(const band_matrix *m, const char *transposed, double *x)
{
    int one = 1, info;
    dgbtrs_(transposed, &m->size, &m->below, &m->above, &one, m->band, &m->pitch, m->pivots, x,
            &m->size, &info, 1);
}

/* LAPACK's dgbcon() does the same, in a time that may grow as the square of the size. */
static sateen_status estimate_inverse_norm(band_matrix *m, bool transposed, double *estimate)
{
    double *work;
    int *signs, request = 0, saved[3];
    SATEEN_TRY(sateen_arena_array(&m->arena, 2 * (int64_t)m->size, &work));
    SATEEN_TRY(sateen_arena_array(&m->arena, m->size, &signs));
    for (;;) {
        dlacn2_(&m->size, work + m->size, work, signs, estimate, &request, saved);
        if (request == 0) return SATEEN_OK;
        solve_scaled(m, (request == 1) != transposed ? "N" : "T", work);
    }
}

static void swap_pivot(const band_matrix *m, int step, int *occupants)
{
    int other = m->pivots[step] - 1, moved = occupants[step];
    occupants[step] = occupants[other];
    occupants[other] = moved;
}

/* Whether the exchanges pass a row on for many steps. Each of those widens the recurrences. */
static bool delays_a_row(const band_matrix *m, int *occupants)
{
    for (int i = 0; i < m->size; i++) occupants[i] = i;
    for (int j = 0; j < m->size; j++) {
        swap_pivot(m, j, occupants);
        if (j - occupants[j] > MOST_DELAY_IN_BANDS * (m->below + m->above)) return true;
    }
    return false;
}

/* The row whose entry in column j is largest beside the rest of that row, or -1. */
static int choose_prompt_pivot(const band_matrix *m, int j, int last_row, int last_column,
                               const int *occupants)
{
    int chosen = -1;
    double best = 0;
    for (int i = j; i <= last_row; i++) {
        double largest = DBL_MIN;
        for (int k = j; k <= last_column; k++) largest = fmax(largest, fabs(*entry_at(m, i, k)));
        double merit = fabs(*entry_at(m, i, j)) / largest * (occupants[i] < j ? DELAY_MERIT : 1);
        if (merit > best) {
            best = merit;
            chosen = i;
        }
    }
    return chosen;
}

/* Stands for dgbtrf(), whose pivot is the largest entry. A row of an indefinite matrix that has
 * become small may then wait to the end, which would make the recurrences dense. */
static bool decompose_promptly(band_matrix *m, int *occupants)
{
    for (int i = 0; i < m->size; i++) occupants[i] = i;
    for (int j = 0; j < m->size; j++) {
        int last_row = (int)sateen_min(j + m->below, m->size - 1);
        int last_column = (int)sateen_min(j + m->below + m->above, m->size - 1);
        int pivot = choose_prompt_pivot(m, j, last_row, last_column, occupants);
        if (pivot < 0) return false;
        m->pivots[j] = pivot + 1;
        swap_pivot(m, j, occupants);
        for (int k = j; k <= last_column; k++) {
            double moved = *entry_at(m, j, k);
            *entry_at(m, j, k) = *entry_at(m, pivot, k);
            *entry_at(m, pivot, k) = moved;
        }
        for (int i = j + 1; i <= last_row; i++) {
            double multiple = *entry_at(m, i, j) /= *entry_at(m, j, j);
            for (int k = j + 1; k <= last_column; k++)
                *entry_at(m, i, k) -= multiple * *entry_at(m, j, k);
        }
    }
    return true;
}

/* Returns the norm of the scaled matrix. */
static double write_scaled(band_matrix *m, bool columns_first)
{
    memset(m->band, 0, (size_t)m->pitch * m->size * sizeof *m->band);
    visit_entries(m, add_entry);
    equilibrate(m, columns_first);
    return equilibrate(m, !columns_first);
}

/* Gives the scaled matrix's condition in the 1-norm, or with `columns_first` its transpose's. */
static sateen_status scale_and_decompose(band_matrix *m, bool columns_first, double *condition)
{
    int info, *occupants;
    SATEEN_TRY(allocate_band(m));
    SATEEN_TRY(sateen_arena_array(&m->arena, m->size, &occupants));
    double norm = write_scaled(m, columns_first), inverse_norm = 0;
    dgbtrf_(&m->size, &m->size, &m->below, &m->above, m->band, &m->pitch, m->pivots, &info);
    bool is_regular = info == 0;
    if (is_regular && delays_a_row(m, occupants)) {
        write_scaled(m, columns_first);
        is_regular = decompose_promptly(m, occupants);
    }
    if (is_regular) SATEEN_TRY(estimate_inverse_norm(m, columns_first, &inverse_norm));
    *condition = is_regular ? norm * inverse_norm : HUGE_VAL;
    return SATEEN_OK;
}

/* Scaling the rows first cannot undo columns of very different sizes, so the other order is tried
 * too. A matrix and its transpose are then accepted alike. */
static sateen_status decompose(const sateen_line_system *system, band_matrix *m)
{
    int parts = system->matrix->is_complex ? 2 : 1;
    double condition = HUGE_VAL;
    for (int columns_first = 0; columns_first < 2; columns_first++) {
        sateen_arena_free(&m->arena);
        *m = (band_matrix){.system = system, .parts = parts, .size = parts * system->points};
        SATEEN_TRY(scale_and_decompose(m, columns_first, &condition));
        if (condition < SATEEN_MOST_CONDITION) return SATEEN_OK;
    }
    return sateen_fail(SATEEN_INVALID, "it is singular%s", isinf(condition) ? "" : " to rounding");
}

/* The tables of the two recurrences. While `rows` is NULL, only the widths are found. */
typedef struct {
    double *rows;
    int width;
} draft;

/* Row `row` adds `value` times the result that lies `back` rows before it. */
static void note_term(draft *table, int row, int back, double value)
{
    if (!table->rows)
        table->width = (int)sateen_max(table->width, back);
    else
        table->rows[(int64_t)row * (table->width + 1) + (back ? table->width + 1 - back : 0)] =
            value;
}

/* LAPACK exchanges rows as it goes. Here all exchanges come first: row r goes to `targets[r]`. */
static void list_lower(const band_matrix *m, const int *targets, int *occupants, draft *table)
{
    for (int i = 0; i < m->size; i++) occupants[i] = i;
    for (int j = 0; j < m->size; j++) {
        swap_pivot(m, j, occupants);
        note_term(table, j, 0, m->row_scales[occupants[j]]);
        for (int i = j + 1; i <= j + m->below && i < m->size; i++) {
            int row = targets[occupants[i]];
            if (fabs(*entry_at(m, i, j)) > NEGLIGIBLE)
                note_term(table, row, row - j, -*entry_at(m, i, j));
        }
    }
}

static void list_upper(const band_matrix *m, draft *table)
{
    for (int i = 0; i < m->size; i++) {
        double scale = m->column_scales[i] / *entry_at(m, i, i);
        note_term(table, m->size - 1 - i, 0, scale);
        for (int j = i + 1; j <= i + m->below + m->above && j < m->size; j++)
            if (fabs(*entry_at(m, i, j)) > NEGLIGIBLE)
                note_term(table, m->size - 1 - i, j - i,
                          -scale * *entry_at(m, i, j) / m->column_scales[j]);
    }
}

static sateen_status make_recurrences(sateen_context *ctx, band_matrix *m, sateen_lu *out,
                                      void **memory)
{
    int size = m->size, points = m->system->points, *occupants, *targets;
    SATEEN_TRY(sateen_arena_array(&m->arena, size, &occupants));
    SATEEN_TRY(sateen_arena_array(&m->arena, size, &targets));
    for (int i = 0; i < size; i++) occupants[i] = i;
    for (int j = 0; j < size; j++) swap_pivot(m, j, occupants);
    for (int i = 0; i < size; i++) targets[occupants[i]] = i;

    draft lower = {0}, upper = {0};
    list_lower(m, targets, occupants, &lower);
    list_upper(m, &upper);
    int64_t upper_start = (int64_t)size * (lower.width + 1);
    int64_t places_start = upper_start + (int64_t)size * (upper.width + 1);
    SATEEN_TRY(sateen_arena_array(&m->arena, places_start + size, &lower.rows));
    upper.rows = lower.rows + upper_start;
    list_lower(m, targets, occupants, &lower);
    list_upper(m, &upper);
    int *places = (int *)(lower.rows + places_start);
    for (int element = 0; element < size; element++) {
        int place = place_of(m, element % points, element / points);
        places[element] = targets[place];
        places[size + element] = place;
    }

    if (!ctx->cuda)
        SATEEN_TRY(
            sateen_upload_table(ctx, lower.rows, (places_start + size) * sizeof(double), memory));
    const double *tables = ctx->cuda ? lower.rows : *memory;
    const int *entry = (const int *)(tables + places_start);
    *out = (sateen_lu){
        points, size, m->system->ends,
        .rows = {entry, entry + size, {tables, lower.width}, {tables + upper_start, upper.width}}};
    return ctx->cuda ? sateen_lu_to_segments(ctx, m->folded, out, memory) : SATEEN_OK;
}

sateen_status sateen_factorise(sateen_context *ctx, const sateen_line_system *system,
                               sateen_lu *out, void **memory)
{
    band_matrix m = {0};
    sateen_status status = decompose(system, &m);
    if (status == SATEEN_OK) status = make_recurrences(ctx, &m, out, memory);
    sateen_arena_free(&m.arena);
    return status;
}

static sateen_status make_inverse(sateen_context *ctx, band_matrix *m, int axis, sateen_table *out,
                                  void **memory)
{
    int points = m->system->points;
    int64_t square = (int64_t)points * points;
    /* Neighbouring threads read neighbouring values. */
    sateen_pass_axis shape = {.value_stride = out->lane_bits ? points : 1,
                              .slot_stride = out->lane_bits ? 1 : points,
                              .slots = points,
                              .row_shift = 1,
                              .column_begin = is_left_out(m->system, 0),
                              .column_end = points - is_left_out(m->system, points - 1)};
    double *inverse, *x;
    SATEEN_TRY(sateen_arena_array(&m->arena, square * m->parts, &inverse));
    SATEEN_TRY(sateen_arena_array(&m->arena, m->size, &x));
    for (int column = 0; column < points; column++) {
        if (is_left_out(m->system, column)) continue;
        for (int i = 0; i < m->size; i++) x[i] = i == place_of(m, column, 0) ? m->row_scales[i] : 0;
        solve_scaled(m, "N", x);
        for (int element = 0; element < m->size; element++) {
            int row = element % points, part = element / points, place = place_of(m, row, part);
            inverse[part * square + row * shape.value_stride + column * shape.slot_stride] =
                x[place] * m->column_scales[place];
        }
    }
    SATEEN_TRY(sateen_upload_table(ctx, inverse, square * m->parts * sizeof *inverse, memory));
    out->axes[axis] = shape;
    out->re = *memory;
    out->im = m->parts == 2 ? out->re + square : NULL;
    return SATEEN_OK;
}

sateen_status sateen_invert_densely(sateen_context *ctx, const sateen_line_system *system, int axis,
                                    sateen_table *out, void **memory)
{
    band_matrix m = {0};
    sateen_status status = decompose(system, &m);
    if (status == SATEEN_OK) status = make_inverse(ctx, &m, axis, out, memory);
    sateen_arena_free(&m.arena);
    return status;
}
