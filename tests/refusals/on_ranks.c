/* Bad calls that take a communicator. All ranks must get one message. */
#include <stdlib.h>
#include <string.h>

#include "mpi/ranks.h"
#include "refusals/algebra.h"
#include "support/folder.h"

#define ALL_REFUSED(words, call) assert_all_fail(ranks, call, SATEEN_INVALID, words)

static void communicators(void **state)
{
    const test_ranks *ranks = *state;
    const sateen_comm_options *options = SATEEN_COMM_OPTIONS(.transport = sateen_mpi_transport(),
                                                             .handle = MPI_Comm_c2f(ranks->mpi));
    OWNED(comm, comm);
    ALL_REFUSED("out is NULL", sateen_comm_create(options, ranks->rank ? &comm : NULL));
    setenv("SATEEN_GPU_ROUTE", ranks->rank ? "staged" : "fast", 1);
    ALL_REFUSED("SATEEN_GPU_ROUTE is 'fast'", sateen_comm_create(options, &comm));
    setenv("SATEEN_GPU_ROUTE", "direct", 1);
    assert_ok(sateen_comm_create(options, &comm));
    assert_int_equal(sateen_comm_describe(comm)->route, SATEEN_ROUTE_DIRECT);
    unsetenv("SATEEN_GPU_ROUTE");
}

/* The ghosts of an array whose stride is zero are its owned entries too. */
static void ghosts_that_repeat_entries(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size == 1) return;
    OWNED(context, ctx);
    OWNED(spline_space, splines);
    OWNED(vector, x);
    assert_ok(sateen_context_create(SATEEN_CONTEXT_OPTIONS(.threads = 1), &ctx));
    assert_ok(
        sateen_spline_space_create(ctx,
                                   SATEEN_SPLINE_OPTIONS(.grid = &(sateen_grid){1, {0}, {1}, {16}},
                                                         .degree = {1}, .comm = ranks->comm),
                                   &splines));
    sateen_space *space = sateen_spline_space_vectors(splines);
    double one = 1;
    assert_ok(sateen_vector_wrap(space, &one, (int64_t[]){0}, &x));
    VECTOR(y, space);
    MATRIX(a, space, space);
    OPERATOR(product, stencil, a);
    ALL_REFUSED("strides repeat", sateen_stencil_dot(a, x, y));
    ALL_REFUSED("strides repeat",
                sateen_operator_apply(product, 0, SATEEN_BLOCKS(x), SATEEN_BLOCKS(y)));
    ALL_REFUSED("strides repeat", sateen_spline_evaluate(splines, x, 0, NULL, NULL, NULL));
}

static void ownership(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size != 2) return;
    int64_t rank = ranks->rank;
    OWNED(context, ctx);
    OWNED(space, diagonal);
    assert_ok(sateen_context_create(SATEEN_CONTEXT_OPTIONS(.threads = 1), &ctx));
    ALL_REFUSED(
        "some points have no owner",
        sateen_space_create(ctx,
                            SATEEN_SPACE_OPTIONS(.ndim = 2, .points = {2, 2},
                                                 .owned = {2, {rank, rank}, {rank + 1, rank + 1}},
                                                 .comm = ranks->comm),
                            &diagonal));

    OWNED(spline_space, even);
    OWNED(spline_space, uneven);
    OWNED(mass, mass);
    sateen_spline_options options =
        *SATEEN_SPLINE_OPTIONS(.grid = &(sateen_grid){1, {0}, {1}, {4}}, .comm = ranks->comm);
    assert_ok(sateen_spline_space_create(ctx, &options, &even));
    options.owned = (sateen_box){1, {rank ? 1 : 0}, {rank ? 4 : 1}};
    assert_ok(sateen_spline_space_create(ctx, &options, &uneven));
    ALL_REFUSED("own different cells",
                sateen_mass_create(ctx, SATEEN_MASS_OPTIONS(.domains = &even, .codomains = &uneven),
                                   &mass));
}

static const sateen_file_header one_cell = {.grid = {1, {0}, {1}, {1}}};

static void shared_writers(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size == 1) return;
    const char *path = test_shared_path(ranks, "f.gkyl");
    OWNED(writer, writer);
    assert_ok(sateen_writer_create_shared(ranks->comm, path, &one_cell, &writer));
    REFUSED("takes only boxes", sateen_writer_append(writer, &(double){1}, 1));
}

/* The others are told of a hidden file that they cannot see, as when each node has its own disk. */
static const char *misname_draft(sateen_group *group, void *data, int bytes, int root)
{
    const char *reason = sateen_mpi_transport()->broadcast(group, data, bytes, root);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *name = memmem(data, (size_t)bytes, ".sateen-", strlen(".sateen-"));
    if (name && rank != root) *name = '_';
    return reason;
}

static void a_folder_that_only_one_rank_sees(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size == 1) return;
    sateen_transport transport = *sateen_mpi_transport();
    transport.broadcast = misname_draft;
    OWNED(comm, comm);
    OWNED(writer, writer);
    assert_ok(sateen_comm_create(
        SATEEN_COMM_OPTIONS(.transport = &transport, .handle = MPI_Comm_c2f(ranks->mpi)), &comm));
    const char *path = test_shared_path(ranks, "f.gkyl");
    assert_all_fail(ranks, sateen_writer_create_shared(comm, path, &one_cell, &writer), SATEEN_IO,
                    "must see the same folder");
    assert_int_equal(folder_file_count(), 0);
    assert_non_null(transport.file_open(path, &(int64_t){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(communicators), cmocka_unit_test(ghosts_that_repeat_entries),
        cmocka_unit_test(ownership), cmocka_unit_test(shared_writers),
        cmocka_unit_test(a_folder_that_only_one_rank_sees)};
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
