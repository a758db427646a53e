/* Shapes and tables for a GPU's products and quotients of configuration fields. */
#include <stdlib.h>

#include "field/weak_cells.h"
#include "runtime/text.h"

enum { WARP = 32, MOST_PRODUCT_THREADS = 256, PRODUCT_VALUES = 1024 };
enum { QUOTIENT_THREADS = 64, MOST_SOLO_MODES = 20, MOST_KEPT_ROWS = 12, MOST_OWN_ENTRIES = 56 };

/* See kernels/weak_quotient.cu. */
typedef struct {
    int rows, columns, size;
    int room, kept_rows;
} team_shape;

/* One thread, or else the smallest team whose registers hold the matrix. */
static team_shape choose_team(int modes, int cube)
{
    team_shape team = {1, 1, 1, 0,
                       (int)sateen_min(modes, MOST_KEPT_ROWS - (modes > MOST_KEPT_ROWS))};
    int64_t room =
        sateen_max((modes * (modes + 1) - team.kept_rows * (team.kept_rows + 1)) / 2, modes);
    while (modes > MOST_SOLO_MODES && team.size < WARP &&
           modes * (modes + team.rows) > 2 * MOST_OWN_ENTRIES * team.size) {
        *(team.rows == team.columns ? &team.rows : &team.columns) *= 2;
        team.size *= 2;
        room = sateen_max(cube, modes * (modes + 3) / 2);
    }
    /* Neighbouring teams then read their columns from different banks. */
    team.room = (int)(sateen_ceil_div(room, team.rows) | 1) * team.rows;
    return team;
}

/* The bytes of a weak_tile, and of `more` values for each item. */
static int shared_bytes(int modes, int items, int more)
{
    return items * (3 + 2 * (modes | 1) + more) * (int)sizeof(double);
}

static void print_table(FILE *stream, const char *name, const double *values, int count)
{
    fprintf(stream, "SATEEN_TABLE double %s[] = {", name);
    for (int i = 0; i < count; i++) {
        sateen_print_double(stream, values[i]);
        fputc(',', stream);
    }
    fputs("};\n", stream);
}

static void print_team(FILE *stream, const sateen_line_algebra *lines, int modes, team_shape team)
{
    fprintf(stream, "#define PAIRS %d\n#define ROWS %d\n#define COLUMNS %d\n", lines->pairs,
            team.rows, team.columns);
    print_table(stream, "to_pairs", lines->to_pairs, lines->pairs * lines->side);
    fputs("SATEEN_TABLE uint16_t entries[] = {", stream);
    for (int row = 0; row < modes; row += team.rows)
        for (int column = 0; column < modes; column += team.columns)
            for (int member = 0; member < team.size; member++)
                fprintf(stream, "%d,",
                        lines->entries[sateen_min(row + member % team.rows, modes - 1)]
                                      [sateen_min(column + member / team.rows, modes - 1)]);
    fputs("};\n", stream);
}

/* An entry of the matrix, as a sum over the divisor's coefficients. */
static void print_entry(FILE *stream, const sateen_line_algebra *lines, int cdim, int modes,
                        int entry)
{
    int terms = 0;
    for (int k = 0; k < modes; k++) {
        double weight = 1.0;
        for (int j = 0, pairs = entry, degrees = lines->places[k]; j < cdim;
             j++, pairs /= lines->pairs, degrees /= lines->side)
            weight *= lines->to_pairs[pairs % lines->pairs * lines->side + degrees % lines->side];
        if (weight == 0.0) continue;
        fputs("fma(", stream);
        sateen_print_double(stream, weight);
        fprintf(stream, ", divisor[%d], ", k);
        terms++;
    }
    for (fputs("0.0", stream); terms > 0; terms--) fputc(')', stream);
}

static void print_solo(FILE *stream, const sateen_line_algebra *lines, int cdim, int modes,
                       team_shape team)
{
    fprintf(stream,
            "#define KEPT_ROWS %d\ntemplate <int ROW> SATEEN_INLINE void "
            "assemble_row(const double *divisor, double *entries) {\n",
            team.kept_rows);
    for (int row = 0; row < modes; row++) {
        fprintf(stream, "if constexpr (ROW == %d) {\n", row);
        for (int column = 0; column <= row; column++) {
            fprintf(stream, "entries[%d] = ", column);
            print_entry(stream, lines, cdim, modes, lines->entries[row][column]);
            fputs(";\n", stream);
        }
        fputs("}\n", stream);
    }
    fputs("}\n", stream);
}

static void print_definitions(FILE *stream, const sateen_weak_cells *plan,
                              const sateen_basis *basis, team_shape team)
{
    const sateen_line_algebra *lines = &plan->lines;
    fprintf(
        stream,
        "#include \"runtime/cuda/kernels/prelude.h\"\n#define SIDE %d\n#define POINTS %d\n"
        "#define PRODUCT_ITEMS %d\n#define QUOTIENT_CELLS %d\n#define TEAM %d\n#define ROOM %d\n",
        lines->side, lines->points, plan->product.items, plan->quotient.items, team.size,
        team.room);
    print_table(stream, "to_points", lines->to_points, lines->points * lines->side);
    print_table(stream, "to_modes", lines->to_modes, lines->side * lines->points);
    int modes = sateen_basis_size(basis);
    fputs("SATEEN_TABLE short mode_at[] = {", stream);
    for (int place = 0; place < sateen_cube_size(lines->side, basis->ndim); place++)
        fprintf(stream, "%d,", lines->mode_at[place] < modes ? lines->mode_at[place] : -1);
    fputs("};\n", stream);
    if (team.size == 1)
        print_solo(stream, lines, basis->ndim, modes, team);
    else
        print_team(stream, lines, modes, team);
}

sateen_status sateen_weak_cells_compile(sateen_weak_cells *plan, sateen_context *ctx,
                                        const sateen_basis *basis, const sateen_cell_work *work)
{
    const sateen_line_algebra *lines = &plan->lines;
    int modes = sateen_basis_size(basis);
    int planes = lines->points * sateen_cube_size(lines->side, basis->ndim - 1);
    int items = WARP;
    while (2 * items * lines->points <= MOST_PRODUCT_THREADS && 2 * items * modes <= PRODUCT_VALUES)
        items *= 2;
    team_shape team = choose_team(modes, sateen_cube_size(lines->pairs, basis->ndim));
    plan->product.items = items;
    int threads = team.size == 1 && modes > team.kept_rows ? WARP : QUOTIENT_THREADS;
    plan->quotient.items = threads / team.size;

    sateen_text definitions;
    SATEEN_TRY(sateen_text_open(&definitions));
    print_definitions(definitions.stream, plan, basis, team);
    SATEEN_TRY(sateen_text_close(&definitions));
    sateen_status status =
        sateen_cell_runner_init(&plan->runner, ctx, basis, work, definitions.data);
    free(definitions.data);
    SATEEN_TRY(status);
    SATEEN_TRY(sateen_cuda_kernel_find(ctx->cuda, plan->runner.module, "multiply",
                                       items * lines->points, shared_bytes(modes, items, planes),
                                       &plan->product.kernel));
    return sateen_cuda_kernel_find(ctx->cuda, plan->runner.module, "divide", threads,
                                   shared_bytes(modes, plan->quotient.items, team.room),
                                   &plan->quotient.kernel);
}
