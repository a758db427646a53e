/* One small run through the whole library, in stages. A stage asserts nothing and allocates nothing
 * itself: it returns the first failure, releases all that it made, and records its results. */
#ifndef TESTS_TOUR_H
#define TESTS_TOUR_H

#include "runtime/error.h"
#include "support/owned.h"

typedef struct {
    sateen_context *ctx;
    sateen_comm *comm; /* May be NULL. */
    const char *path;  /* A file that stages may write. */
    uint64_t digest;   /* Of all results so far. */
} tour;

typedef struct {
    const char *name;
    sateen_status (*run)(tour *t);
    bool is_collective;
} tour_stage;

/* Those that the program's arguments name, or all if it has none. NULL past the last. */
void tour_select(int argc, char **argv);
const tour_stage *tour_stage_at(int index);

/* Runs a stage from a zero digest, and waits for its work. */
sateen_status tour_run(const tour_stage *stage, tour *t);

/* The rest is for the stages. */
sateen_status tour_context(tour *t), tour_functions(tour *t), tour_projections(tour *t),
    tour_fields(tour *t), tour_files(tour *t), tour_shared_file(tour *t), tour_species(tour *t),
    tour_lua(tour *t), tour_stencils(tour *t), tour_operators(tour *t), tour_solvers(tour *t),
    tour_splines(tour *t), tour_de_rham(tour *t);

enum { TOUR_MOST_VALUES = 4096 }; /* In any array of a stage. */

void tour_record_host(tour *t, const void *data, size_t bytes);
sateen_status tour_record(tour *t, const double *memory, int64_t count);
sateen_status tour_record_field(tour *t, const sateen_field *field);
sateen_status tour_record_vector(tour *t, const sateen_vector *x);

sateen_status tour_formula(int ndim, const char *formula, sateen_function **out);
/* A new vector with entries between 1 and 2. */
sateen_status tour_vector(sateen_space *space, sateen_vector **out);

typedef struct {
    sateen_context *ctx;
    double *data;
} tour_array;
/* TOUR_MOST_VALUES zeros. */
sateen_status tour_array_create(sateen_context *ctx, tour_array *out);
void tour_array_release(tour_array *array);
#define OWNED_ARRAY(name) __attribute__((cleanup(tour_array_release))) tour_array name = {0}

#endif
