#include "support/scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grid/box.h"

struct scene_item {
    void *item;
    void (*destroy)(void *);
    struct scene_item *earlier;
};

scene scene_small_plane(sateen_context *ctx, sateen_comm *comm)
{
    return (scene){ctx,
                   comm,
                   .seed = 3,
                   .ndim = 2,
                   .parts = 1,
                   .cells = {4, 5},
                   .pads = {1, 1},
                   .periodic = {false, true}};
}

scene scene_small_box(sateen_context *ctx)
{
    return (scene){ctx,
                   .seed = 1,
                   .ndim = 3,
                   .parts = 1,
                   .cells = {4, 5, 3},
                   .pads = {1, 1, 1},
                   .periodic = {false, true, true}};
}

void *scene_keep(scene *s, void *item, void (*destroy)(void *))
{
    struct scene_item *kept = malloc(sizeof *kept);
    assert_non_null(item);
    assert_non_null(kept);
    *kept = (struct scene_item){item, destroy, s->items};
    s->items = kept;
    return item;
}

void scene_close(scene *s)
{
    for (struct scene_item *kept; (kept = s->items); free(kept)) {
        kept->destroy(kept->item);
        s->items = kept->earlier;
    }
}

static void destroy_operator(void *item)
{
    sateen_operator_destroy(item);
}

static void destroy_space(void *item)
{
    sateen_space_destroy(item);
}

static void destroy_vector(void *item)
{
    sateen_vector_destroy(item);
}

static void destroy_array(void *item)
{
    banded_array_free(item);
    free(item);
}

sateen_operator *scene_keep_operator(scene *s, sateen_operator *item)
{
    return scene_keep(s, item, destroy_operator);
}

double complex *scene_numbers(scene *s, int64_t count)
{
    return scene_keep(s, calloc(count + 1, sizeof(double complex)), free);
}

double complex *scene_random_numbers(scene *s, int64_t count)
{
    double complex *values = scene_numbers(s, count);
    for (int64_t i = 0; i < count; i++) values[i] = banded_random_value(&s->seed, s->parts);
    return values;
}

double *scene_entries(scene *s, const double complex *values, int64_t count)
{
    double *entries = (double *)scene_numbers(s, count);
    for (int64_t i = 0; i < count; i++)
        memcpy(entries + i * s->parts, values + i, s->parts * sizeof *entries);
    return entries;
}

/* Adds up the ranks' numbers. */
static void scene_sum(const scene *s, double complex *values, int64_t count)
{
    assert_ok(sateen_comm_sum(s->comm, NULL, (double *)values, 2 * count));
}

scene_spaces scene_space(scene *s, banded_side side)
{
    sateen_split_options split = {.struct_size = sizeof split, .ndim = s->ndim};
    sateen_space_options options = {.struct_size = sizeof options,
                                    .ndim = s->ndim,
                                    .type = s->parts == 2 ? SATEEN_COMPLEX : SATEEN_REAL,
                                    .comm = s->comm};
    for (int j = 0; j < 3; j++) {
        side.shifts[j] = sateen_max(side.shifts[j], 1);
        if (side.points[j] == 0) side.points[j] = j < s->ndim ? s->cells[j] * side.shifts[j] : 1;
        if (j >= s->ndim) continue;
        split.cells[j] = s->cells[j];
        split.cuts[j] = s->comm ? s->cuts[j] : 0;
        options.points[j] = split.points[j] = side.points[j];
        options.shifts[j] = split.shifts[j] = side.shifts[j];
        options.pads[j] = s->pads[j];
        options.periodic[j] = s->periodic[j];
    }
    sateen_space *space;
    assert_ok(sateen_comm_split(s->comm, &split, &options.owned));
    assert_ok(sateen_space_create(s->ctx, &options, &space));
    scene_keep(s, space, destroy_space);
    return (scene_spaces){1, {side}, {space}, {0, banded_point_count(&side)}};
}

scene_spaces scene_join(scene_spaces first, scene_spaces second)
{
    assert_true(first.count + second.count <= SCENE_MOST_BLOCKS);
    for (int k = 0; k < second.count; k++, first.count++) {
        first.sides[first.count] = second.sides[k];
        first.spaces[first.count] = second.spaces[k];
        first.starts[first.count + 1] = scene_size(&first) + banded_point_count(&second.sides[k]);
    }
    return first;
}

scene_spaces scene_block(const scene_spaces *list, int block)
{
    const banded_side *side = &list->sides[block];
    return (scene_spaces){1, {*side}, {list->spaces[block]}, {0, banded_point_count(side)}};
}

bool scene_same_spaces(const scene_spaces *a, const scene_spaces *b)
{
    return a->count == b->count && memcmp(a->sides, b->sides, a->count * sizeof *a->sides) == 0;
}

void scene_index(const banded_side *side, int64_t point, int64_t index[3])
{
    for (int j = 2; j >= 0; point /= side->points[j--]) index[j] = point % side->points[j];
}

static sateen_vector *strided_vector(scene *s, sateen_space *space)
{
    const sateen_space_options *options = sateen_space_describe(space);
    banded_shape shape = {.ndim = s->ndim, .parts = s->parts};
    banded_side own;
    for (int j = 0; j < s->ndim; j++) {
        shape.space_pads[j] = s->pads[j];
        own.points[j] = sateen_box_extent(&options->owned, j);
        own.shifts[j] = options->shifts[j];
    }
    banded_array *array = malloc(sizeof *array);
    assert_non_null(array);
    *array = banded_vector(&shape, &own);
    banded_place(scene_keep(s, array, destroy_array), s->ctx, &s->seed);
    return scene_keep(s, banded_wrap_vector(space, array), destroy_vector);
}

sateen_blocks scene_vectors(scene *s, const scene_spaces *list, const double complex *values)
{
    sateen_vector **vectors = scene_keep(s, calloc(SCENE_MOST_BLOCKS, sizeof *vectors), free);
    for (int k = 0; k < list->count; k++) vectors[k] = strided_vector(s, list->spaces[k]);
    sateen_blocks blocks = {list->count, vectors};
    if (values) scene_write(s, blocks, values);
    return blocks;
}

/* Moves the owned entries between vectors and global numbers, and gives the count of those. */
static int64_t transfer(const scene *s, sateen_blocks blocks, const double complex *from,
                        double complex *to)
{
    int64_t start = 0;
    for (int k = 0; k < blocks.count; k++) {
        const sateen_space_options *space =
            sateen_space_describe(sateen_vector_space(blocks.vectors[k]));
        sateen_box all = {.ndim = space->ndim};
        memcpy(all.end, space->points, space->ndim * sizeof *all.end);
        int64_t count = from || to ? sateen_box_volume(&space->owned) : 0, index[SATEEN_MAX_DIM];
        double *own = calloc(count + 1, s->parts * sizeof *own);
        assert_non_null(own);
        if (to) assert_ok(sateen_vector_download(blocks.vectors[k], own));
        for (int64_t i = 0; i < count; i++) {
            sateen_box_index(&space->owned, i, index);
            int64_t point = start + sateen_box_offset(&all, index);
            if (from) memcpy(own + i * s->parts, from + point, s->parts * sizeof *own);
            if (to) memcpy(to + point, own + i * s->parts, s->parts * sizeof *own);
        }
        if (from) assert_ok(sateen_vector_upload(blocks.vectors[k], own));
        free(own);
        start += sateen_box_volume(&all);
    }
    return start;
}

void scene_write(scene *s, sateen_blocks vectors, const double complex *values)
{
    transfer(s, vectors, values, NULL);
}

double complex *scene_read(scene *s, sateen_blocks vectors)
{
    double complex *values = scene_numbers(s, transfer(s, vectors, NULL, NULL));
    scene_sum(s, values, transfer(s, vectors, NULL, values));
    return values;
}

double complex *scene_apply(scene *s, sateen_operator *a, unsigned flags, const scene_spaces *from,
                            const double complex *x, const scene_spaces *to)
{
    sateen_blocks input = scene_vectors(s, from, x), output = scene_vectors(s, to, NULL);
    assert_ok(sateen_operator_apply(a, flags, input, output));
    assert_memory_equal(scene_read(s, input), x, scene_size(from) * sizeof *x);
    return scene_read(s, output);
}

double scene_norm(const double complex *values, int64_t count)
{
    double norm = 0;
    for (int64_t i = 0; i < count; i++) norm = hypot(norm, cabs(values[i]));
    return norm;
}

void scene_assert_near(const char *name, const double complex *got, const double complex *expected,
                       int64_t count, double bound)
{
    for (int64_t i = 0; i < count; i++)
        if (got[i] != expected[i] && !(cabs(got[i] - expected[i]) <= bound))
            fail_msg("%s: entry %lld is %.17g%+.17gi, not %.17g%+.17gi (bound %g)", name,
                     (long long)i, creal(got[i]), cimag(got[i]), creal(expected[i]),
                     cimag(expected[i]), bound);
}
