#include "grid/walk.h"

#include "grid/share.h"
#include "runtime/simd.h"

/* A walk's entries from some number on, line by line. */
typedef struct {
    sateen_place line;  /* Of the first entry in the line. */
    int64_t position;   /* Of the next entry in it. */
    int64_t lines_left; /* That follow it at the stride of axis 1. */
} cursor;

static cursor open_cursor(const sateen_walk *walk, int64_t entry)
{
    int64_t line = entry, position = sateen_divide(&line, walk->extent[0]);
    int64_t lines =
        walk->axes > 1 ? walk->extent[1].value - sateen_divide(&line, walk->extent[1]) : 1;
    return (cursor){sateen_walk_place(walk, entry - position), position, lines - 1};
}

/* `entry` is the first of the next line. */
SATEEN_ALWAYS_INLINE cursor next_line(const sateen_walk *walk, cursor at, int64_t entry)
{
    if (at.lines_left == 0) return open_cursor(walk, entry);
    return (cursor){
        {at.line.x + walk->x_stride[1], at.line.y + walk->y_stride[1]}, 0, at.lines_left - 1};
}

SATEEN_ALWAYS_INLINE void combine_entries(const sateen_combine_args *args, sateen_place place,
                                          int64_t count, int64_t x_stride, int64_t y_stride,
                                          int parts)
{
    const sateen_entry alpha = args->alpha, beta = args->beta, zero = {0, 0};
    const bool conjugate = args->conjugate;
    const double *z = sateen_combine_z(args, place.y);
    if (sateen_entry_is_zero(alpha)) {
        for (int64_t i = 0; i < count; i++) sateen_entry_store(place.y + i * y_stride, zero, parts);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        sateen_entry x =
            sateen_entry_conjugate_if(conjugate, sateen_entry_load(place.x + i * x_stride, parts));
        sateen_entry_store(place.y + i * y_stride,
                           sateen_entry_combine(alpha, x, beta, z + i * y_stride, parts), parts);
    }
}

/* Lines too short for a loop are taken out of the walk as a bundle of entries. Each of these then
 * goes along the next axis, in runs that stay in the nearest cache. */
enum { MOST_BUNDLED = 16, BUNDLED_RUN = 64 };

typedef struct {
    sateen_combine_args args; /* With the axes that are left. */
    int parts, bundled;
    int64_t x_offset[MOST_BUNDLED], y_offset[MOST_BUNDLED];
} combine_task;

static void bundle_short_axes(combine_task *task)
{
    sateen_walk *walk = &task->args.walk;
    while (walk->axes > 1 && walk->extent[0].value * task->parts < SATEEN_MOST_LANES &&
           walk->extent[0].value * task->bundled <= MOST_BUNDLED) {
        const int before = task->bundled;
        task->bundled *= (int)walk->extent[0].value;
        for (int k = before; k < task->bundled; k++) {
            task->x_offset[k] = task->x_offset[k - before] + walk->x_stride[0];
            task->y_offset[k] = task->y_offset[k - before] + walk->y_stride[0];
        }
        walk->entries /= walk->extent[0].value;
        walk->axes--;
        for (int axis = 0; axis < walk->axes; axis++) {
            walk->extent[axis] = walk->extent[axis + 1];
            walk->x_stride[axis] = walk->x_stride[axis + 1];
            walk->y_stride[axis] = walk->y_stride[axis + 1];
        }
    }
}

SATEEN_ALWAYS_INLINE void combine_bundles(const combine_task *task, sateen_place place,
                                          int64_t count, int parts)
{
    const int64_t x_stride = task->args.walk.x_stride[0], y_stride = task->args.walk.y_stride[0];
    for (int64_t done = 0; done < count; done += BUNDLED_RUN) {
        for (int k = 0; k < task->bundled; k++) {
            const sateen_place first = {place.x + (done * x_stride + task->x_offset[k]),
                                        place.y + (done * y_stride + task->y_offset[k])};
            combine_entries(&task->args, first, sateen_min(BUNDLED_RUN, count - done), x_stride,
                            y_stride, parts);
        }
    }
}

SATEEN_ALWAYS_INLINE void combine_range(const combine_task *task, int64_t begin, int64_t end,
                                        int parts)
{
    enum { LEAST_ENTRIES_FOR_MEMCPY = 64 };
    const sateen_combine_args *args = &task->args;
    const sateen_walk *walk = &args->walk;
    const bool dense =
        task->bundled == 1 && walk->x_stride[0] == parts && walk->y_stride[0] == parts;
    const bool copy = args->alpha.re == 1 && args->alpha.im == 0 && !args->conjugate &&
                      sateen_entry_is_zero(args->beta) && walk->x != walk->y;
    for (cursor at = open_cursor(walk, begin);; at = next_line(walk, at, begin)) {
        int64_t count = sateen_min(walk->extent[0].value - at.position, end - begin);
        const sateen_place place = {at.line.x + at.position * walk->x_stride[0],
                                    at.line.y + at.position * walk->y_stride[0]};
        if (dense && copy && count >= LEAST_ENTRIES_FOR_MEMCPY)
            memcpy(place.y, place.x, (size_t)(count * parts) * sizeof(double));
        else if (dense)
            combine_entries(args, place, count, parts, parts, parts);
        else
            combine_bundles(task, place, count, parts);
        begin += count;
        if (begin == end) break;
    }
}

static void combine_share(const void *shared, int thread, int64_t begin, int64_t end)
{
    (void)thread;
    const combine_task *task = shared;
    if (begin == end) return;
    if (task->parts == 1)
        combine_range(task, begin, end, 1);
    else
        combine_range(task, begin, end, 2);
}

static void combine(const sateen_combine_args *args, int parts, int threads)
{
    combine_task task = {.args = *args, .parts = parts, .bundled = 1};
    bundle_short_axes(&task);
    sateen_share(sateen_threads_for(threads, args->walk.entries * parts), task.args.walk.entries,
                 combine_share, &task);
}

/* Up to a vector of doubles from consecutive entries, with zeros behind them. */
SATEEN_ALWAYS_INLINE sateen_vec load_entries(const double *from, int64_t stride, int64_t count,
                                             int parts)
{
    if (stride == parts && count * parts >= SATEEN_LANES) return sateen_vec_load(from);
#if SATEEN_LANES == 8
    if (stride == parts) return _mm512_maskz_loadu_pd((1U << count * parts) - 1, from);
#elif SATEEN_LANES == 4
    if (stride == parts)
        return _mm256_maskload_pd(from, (__m256i)((sateen_vec_mask){0, 1, 2, 3} < count * parts));
#endif
    sateen_vec value = {0};
#pragma GCC unroll 8
    for (int lane = 0; lane < SATEEN_LANES; lane++)
        if (lane / parts < count) value[lane] = from[lane / parts * stride + lane % parts];
    return value;
}

SATEEN_ALWAYS_INLINE sateen_vec exchange_parts(sateen_vec value)
{
    sateen_vec exchanged;
#pragma GCC unroll 8
    for (int lane = 0; lane < SATEEN_LANES; lane++) exchanged[lane] = value[lane ^ 1];
    return exchanged;
}

SATEEN_ALWAYS_INLINE sateen_entry inner_range(const sateen_inner_args *args, int64_t begin,
                                              int64_t end, int64_t x_stride, int64_t y_stride,
                                              int parts)
{
    enum { CHAINS = 4 }; /* Independent sums, which hide the latency of an addition. */
    const sateen_walk *walk = &args->walk;

    const int64_t width = SATEEN_LANES / parts;
    const sateen_vec scale = sateen_vec_splat(args->scale);
    sateen_vec straight[CHAINS] = {0}, crossed[CHAINS] = {0};
    for (cursor at = open_cursor(walk, begin);; at = next_line(walk, at, begin)) {
        int64_t count = sateen_min(walk->extent[0].value - at.position, end - begin);
        const sateen_place place = {at.line.x + at.position * x_stride,
                                    at.line.y + at.position * y_stride};
        for (int64_t first = 0; first < count; first += CHAINS * width) {
#pragma GCC unroll 4
            for (int chain = 0; chain < CHAINS; chain++) {
                int64_t i = first + chain * width;
                if (i >= count) break;
                sateen_vec x = load_entries(place.x + i * x_stride, x_stride, count - i, parts);
                sateen_vec y = load_entries(place.y + i * y_stride, y_stride, count - i, parts);
                x *= scale;
                y *= scale;
                straight[chain] = sateen_vec_fma(x, y, straight[chain]);
                if (parts == 2)
                    crossed[chain] = sateen_vec_fma(x, exchange_parts(y), crossed[chain]);
            }
        }
        begin += count;
        if (begin == end) break;
    }
    sateen_vec re = (straight[0] + straight[1]) + (straight[2] + straight[3]);
    sateen_vec im = (crossed[0] + crossed[1]) + (crossed[2] + crossed[3]);
    sateen_entry sum = {0, 0};
    for (int lane = 0; lane < SATEEN_LANES; lane += 2) {
        sum.re += re[lane] + re[lane + 1];
        sum.im += im[lane] - im[lane + 1];
    }
    return sum;
}

/* The entries are summed in chunks whose size depends on their number alone. */
typedef struct {
    const sateen_inner_args *args;
    int64_t chunk;
    int parts;
} inner_task;

static void inner_chunks(const void *shared, int thread, int64_t first, int64_t last)
{
    (void)thread;
    const inner_task *task = shared;
    const sateen_inner_args *args = task->args;
    for (int64_t chunk = first; chunk < last; chunk++) {
        int64_t begin = chunk * task->chunk;
        int64_t end = sateen_min(begin + task->chunk, args->walk.entries);
        const int64_t x_stride = args->walk.x_stride[0], y_stride = args->walk.y_stride[0];
        const bool dense = x_stride == task->parts && y_stride == task->parts;
        if (task->parts == 1)
            args->partials[chunk] = dense ? inner_range(args, begin, end, 1, 1, 1)
                                          : inner_range(args, begin, end, x_stride, y_stride, 1);
        else
            args->partials[chunk] = dense ? inner_range(args, begin, end, 2, 2, 2)
                                          : inner_range(args, begin, end, x_stride, y_stride, 2);
    }
}

static void inner(const sateen_inner_args *args, int parts, int threads)
{
    enum { CHUNK_UNIT = 4096 };
    int64_t entries = args->walk.entries;
    int64_t chunk = sateen_round_up(sateen_ceil_div(entries, SATEEN_MOST_PARTIALS), CHUNK_UNIT);
    int64_t chunks = sateen_ceil_div(entries, chunk);
    sateen_share(sateen_threads_for(threads, entries * parts), chunks, inner_chunks,
                 &(inner_task){args, chunk, parts});
    sateen_entry sum = {0, 0};
    for (int64_t i = 0; i < chunks; i++) sum = sateen_entry_add(sum, args->partials[i]);
    *args->result = sum;
}

const sateen_walk_loops SATEEN_ISA_NAME(sateen_walk_cpu) = {combine, inner};
