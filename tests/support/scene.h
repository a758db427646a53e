/* Spaces and block vectors on shared cells, on one rank or several. The host sees whole global
 * vectors, as complex numbers. A scene owns all that is made in it. */
#ifndef TESTS_SCENE_H
#define TESTS_SCENE_H

#include "support/banded.h"

enum { SCENE_MOST_BLOCKS = 6 };

typedef struct {
    sateen_context *ctx;
    sateen_comm *comm; /* May be NULL. */
    uint64_t seed;     /* The same on all ranks. */
    int ndim, parts;
    int64_t cells[3], pads[3];
    bool periodic[3];
    int cuts[3]; /* Default: Psydac's. */
    struct scene_item *items;
} scene;

/* Real scenes of 4 x 5 and 4 x 5 x 3 cells, of which the first direction is open. */
scene scene_small_plane(sateen_context *ctx, sateen_comm *comm);
scene scene_small_box(sateen_context *ctx);
void scene_close(scene *s);
/* Each gives `item`, which the scene then destroys. */
void *scene_keep(scene *s, void *item, void (*destroy)(void *));
sateen_operator *scene_keep_operator(scene *s, sateen_operator *item);
/* Zeros. */
double complex *scene_numbers(scene *s, int64_t count);
double complex *scene_random_numbers(scene *s, int64_t count);
/* The same numbers as entries of the scene's type. */
double *scene_entries(scene *s, const double complex *values, int64_t count);
/* The spaces of a block vector. Block k begins at `starts[k]` of the flat vector. */
typedef struct {
    int count;
    banded_side sides[SCENE_MOST_BLOCKS];
    sateen_space *spaces[SCENE_MOST_BLOCKS];
    int64_t starts[SCENE_MOST_BLOCKS + 1];
} scene_spaces;

/* One block. Zeros in `side` mean a shift of 1, and no points beyond the cells. */
scene_spaces scene_space(scene *s, banded_side side);
scene_spaces scene_join(scene_spaces first, scene_spaces second);
scene_spaces scene_block(const scene_spaces *list, int block);
bool scene_same_spaces(const scene_spaces *a, const scene_spaces *b);

static inline int64_t scene_size(const scene_spaces *list)
{
    return list->starts[list->count];
}

static inline sateen_spaces scene_list(const scene_spaces *list)
{
    return (sateen_spaces){list->count, list->spaces};
}

/* The indices of the point with a row-major number. */
void scene_index(const banded_side *side, int64_t point, int64_t index[3]);

/* Vectors of random strides, which hold `values` or, if that is NULL, NaN. Ghosts hold NaN. */
sateen_blocks scene_vectors(scene *s, const scene_spaces *list, const double complex *values);
void scene_write(scene *s, sateen_blocks vectors, const double complex *values);
double complex *scene_read(scene *s, sateen_blocks vectors);
/* A x, by the library. */
double complex *scene_apply(scene *s, sateen_operator *a, unsigned flags, const scene_spaces *from,
                            const double complex *x, const scene_spaces *to);

double scene_norm(const double complex *values, int64_t count);
/* Fails unless each difference is at most `bound`. */
void scene_assert_near(const char *name, const double complex *got, const double complex *expected,
                       int64_t count, double bound);

#endif
