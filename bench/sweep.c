/* Operations on seeded random cases that nobody tuned for, ranked by their distance from the time
 * that memory needs for their bytes. A case is named FAMILY-SIZE-DRAW. Tenfold ones need 20 GB, and
 * run only when an argument names them. Each comes with its large case, for the growth. */
#include "sweep/sweep.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "runtime/context.h"

enum { DRAWS = 4, MOST_ROWS = 2048, COPY_BYTES = 1 << 29, PATTERN_VALUES = 100003 };

static const struct {
    const char *name;
    double bytes; /* Of the case's largest array. */
} sizes[] = {
    [SWEEP_TINY] = {"tiny", 2e4},   [SWEEP_THIN] = {"thin", 2e8},       [SWEEP_ODD] = {"odd", 2e7},
    [SWEEP_LARGE] = {"large", 4e8}, [SWEEP_TENFOLD] = {"tenfold", 4e9},
};

typedef struct {
    sweep_case drawn;
    const char *operation;
    double seconds, bytes, memory;
} row;

static row rows[MOST_ROWS];
static size_t row_count;
static double idle_memory;

int sweep_draw(sweep_case *c, int low, int high)
{
    c->seed = c->seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int)((c->seed >> 33) % (uint64_t)(high - low + 1));
}

void sweep_draw_extents(sweep_case *c, int ndim, double cell_bytes, int fewest, int64_t *extents)
{
    double cells = sizes[c->size].bytes / cell_bytes;
    int thin = c->size == SWEEP_THIN && ndim > 1 ? sweep_draw(c, 0, ndim - 1) : -1;
    int left = ndim - (thin >= 0);
    if (thin >= 0) cells /= (double)(extents[thin] = fewest + sweep_draw(c, 0, 2));
    for (int j = 0; j < ndim; j++) {
        if (j == thin) continue;
        double stretch = left == 1 ? 1 : pow(2, sweep_draw(c, -4, 4) / 4.0);
        extents[j] = sateen_max(fewest, llround(stretch * pow(cells, 1.0 / left--)));
        if (c->size == SWEEP_ODD) extents[j] |= 1;
        cells /= (double)extents[j];
    }
}

void sweep_describe(sweep_case *c, int ndim, const int64_t *extents, const char *format, ...)
{
    FILE *text = fmemopen(c->description, sizeof c->description, "w");
    if (!text) exit(EXIT_FAILURE);
    for (int j = 0; j < ndim; j++)
        fprintf(text, "%lld%s", (long long)extents[j], j + 1 < ndim ? "x" : ", ");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(text, format, arguments);
    va_end(arguments);
    fclose(text);
}

void sweep_fill(sateen_context *ctx, double *memory, size_t bytes)
{
    static double pattern[PATTERN_VALUES];
    sweep_case source = {0};
    for (int i = 0; i < PATTERN_VALUES; i++)
        pattern[i] = sweep_draw(&source, 1 << 22, 3 << 22) / 0x1p24;
    int64_t total = (int64_t)bytes, done = sateen_min(total, sizeof pattern);
    bench_check(sateen_upload(ctx, memory, pattern, (size_t)done));
    if (!ctx->cuda) {
#pragma omp parallel for num_threads(ctx->threads)
        for (int64_t at = done; at < total; at += done)
            memcpy((char *)memory + at, pattern, (size_t)sateen_min(done, total - at));
        return;
    }
    for (; done < total; done *= 2)
        bench_check(sateen_copy(ctx, (char *)memory + done, memory,
                                (size_t)sateen_min(done, total - done)));
}

double *sweep_array(sateen_context *ctx, size_t bytes)
{
    void *memory;
    bench_check(sateen_alloc(ctx, bytes, &memory));
    sweep_fill(ctx, memory, bytes);
    return memory;
}

sateen_function *sweep_function(int ndim, int components, bool splits)
{
    char texts[3][128];
    const char *formulas[3];
    for (int k = 0; k < components; k++) {
        int length = snprintf(texts[k], sizeof texts[k], splits ? "exp(%d" : "sqrt(1 + %d", k);
        for (int j = 0; j < ndim; j++)
            length += snprintf(texts[k] + length, sizeof texts[k] - length, "%c0.%d*x%d^2",
                               splits ? '-' : '+', j + 2, j);
        snprintf(texts[k] + length, sizeof texts[k] - length, ")");
        formulas[k] = texts[k];
    }
    sateen_function *function;
    bench_check(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = ndim, .components = components, .formulas = formulas),
        &function));
    return function;
}

/* The host's peak since the last call, plus what is in use on the GPU now. */
static double take_memory(sateen_context *ctx)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    FILE *peak = fopen("/proc/self/clear_refs", "w");
    if (!peak || fputs("5", peak) == EOF || fclose(peak) != 0) exit(EXIT_FAILURE);
    size_t available = 0, total = 0;
    if (ctx->cuda) sateen_cuda_memory(ctx->cuda, &available, &total);
    return 1024 * (double)usage.ru_maxrss + (double)(total - available);
}

void sweep_time(const sweep_case *c, const char *operation, void (*work)(void *), void *argument,
                double bytes)
{
    take_memory(c->ctx);
    double seconds = bench_time(c->ctx, work, argument);
    rows[row_count++] = (row){*c, operation, seconds, bytes, take_memory(c->ctx) - idle_memory};
}

/* `tenfold` begins the rows of a tenfold case, and those of its large one lie just before. */
static void print_growth(size_t tenfold)
{
    size_t count = row_count - tenfold;
    for (const row *r = rows + tenfold; r < rows + row_count; r++) {
        const row *large = r - count;
        printf("%-20s %-20s grows: bytes %5.1f, time %5.1f, memory %5.1f\n", r->drawn.name,
               r->operation, r->bytes / large->bytes, r->seconds / large->seconds,
               r->memory / large->memory);
    }
}

static sweep_case make_case(sateen_context *ctx, const char *name, size_t family, int size,
                            int draw)
{
    uint64_t seed = (family * 16 + (uint64_t)sateen_min(size, SWEEP_LARGE)) * 16 + draw;
    sweep_case c = {ctx, size, seed * 0x9E3779B97F4A7C15U, "", ""};
    snprintf(c.name, sizeof c.name, "%s-%s-%d", name, sizes[size].name, draw);
    return c;
}

static int by_size_then_slowest(const void *a, const void *b)
{
    const row *left = a, *right = b;
    if (left->drawn.size != right->drawn.size)
        return (int)left->drawn.size - (int)right->drawn.size;
    double order = left->drawn.size == SWEEP_TINY
                       ? right->seconds - left->seconds
                       : right->seconds / right->bytes - left->seconds / left->bytes;
    return (order > 0) - (order < 0);
}

static double bytes_a_second(sateen_context *ctx)
{
    double *from = sweep_array(ctx, COPY_BYTES), *to = sweep_array(ctx, COPY_BYTES);
    double seconds = bench_copy_time(ctx, to, from, COPY_BYTES);
    sateen_free(ctx, from);
    sateen_free(ctx, to);
    return 2.0 * COPY_BYTES / seconds;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(sweep_case *);
    } families[] = {{"fields", sweep_fields},
                    {"species", sweep_species},
                    {"stencils", sweep_stencils},
                    {"splines", sweep_splines}};
    bench_setup setup = bench_start(argc, argv);
    bool wants_tenfold = false;
    for (int i = 0; i < setup.filter_count; i++)
        wants_tenfold |= strstr(setup.filters[i], "tenfold") != NULL;

    idle_memory = take_memory(setup.ctx);
    for (size_t family = 0; family < SATEEN_LENGTH(families); family++)
        for (int draw = 0; draw < DRAWS; draw++) {
            const char *name = families[family].name;
            sweep_case tenfold = make_case(setup.ctx, name, family, SWEEP_TENFOLD, draw);
            bool grows = wants_tenfold && bench_selected(&setup, tenfold.name);
            for (int size = 0; size <= SWEEP_LARGE; size++) {
                sweep_case c = make_case(setup.ctx, name, family, size, draw);
                if (bench_selected(&setup, c.name) || (grows && size == SWEEP_LARGE))
                    families[family].run(&c);
            }
            if (!grows) continue;
            size_t first = row_count;
            families[family].run(&tenfold);
            print_growth(first);
        }

    double rate = bytes_a_second(setup.ctx);
    printf("A copy moves %.0f GB/s.\n%-20s %-20s %9s %10s %8s %9s\n", rate / 1e9, "", "", "MB",
           "ms", "ratio", "MB held");
    qsort(rows, row_count, sizeof *rows, by_size_then_slowest);
    for (const row *r = rows; r < rows + row_count; r++)
        printf("%-20s %-20s %9.2f %10.4f %8.2f %9.0f  %s\n", r->drawn.name, r->operation,
               r->bytes / 1e6, r->seconds * 1e3, r->seconds * rate / r->bytes, r->memory / 1e6,
               r->drawn.description);
    sateen_context_destroy(setup.ctx);
    return 0;
}
