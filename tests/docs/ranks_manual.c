/* The C examples of the page on MPI, on the ranks and the device under test. */
#include <stdio.h>
#include <unistd.h>

#include "mpi/ranks.h"
#include "support/projection.h"

#undef MPI_COMM_WORLD
#define MPI_COMM_WORLD ranks->mpi
#define SATEEN_DEVICE_CUDA sateen_context_device(ranks->ctx)

static void a_space_is_split(void **state)
{
    const test_ranks *ranks = *state;
#include "manual/mpi_1.inc"
    int64_t points = sateen_box_volume(&sateen_space_describe(space)->owned);
    MPI_Allreduce(MPI_IN_PLACE, &points, 1, MPI_INT64_T, MPI_SUM, ranks->mpi);
    assert_int_equal(points, 128 * 128 * 64);
    sateen_space_destroy(space);
    sateen_context_destroy(ctx);
    sateen_comm_destroy(comm);
}

static void ranks_write_one_file(void **state)
{
    const test_ranks *ranks = *state;
    sateen_comm *comm = ranks->comm;
    sateen_context *ctx = ranks->ctx;
    assert_int_equal(chdir(test_shared_path(ranks, ".")), 0);

    sateen_field field = {.grid = {1, {0}, {2}, {16}}, .basis = {SATEEN_BASIS_TENSOR, 1, 1, 0}};
    sateen_box owned;
    assert_ok(sateen_comm_split(comm, SATEEN_SPLIT_OPTIONS(.ndim = 1, .cells = {16}), &owned));
    field.layout = owned;
    assert_ok(sateen_alloc(ctx, sizeof(double[16][2]), (void **)&field.data));
    sateen_function *function = test_parse(1, 1, (const char *[]){"3*x0"});
    sateen_projection *plan;
    assert_ok(sateen_projection_create(
        ctx,
        SATEEN_PROJECTION_OPTIONS(.grid = &field.grid, .basis = &field.basis, .function = function),
        &plan));
    double time = 0, integral;
    int frame = ranks->size;
#include "manual/mpi_2.inc"
    sateen_free(ctx, field.data);
    assert_ok(sateen_field_read(ctx, "f.gkyl", &field));
    assert_ok(sateen_field_integrate(ctx, &field, NULL, &integral));
    assert_close("integral", &integral, &(double){6}, 1, 1e-14);
    sateen_free(ctx, field.data);
    sateen_projection_destroy(plan);
    sateen_function_destroy(function);
    MPI_Barrier(ranks->mpi);
    if (ranks->rank == 0) assert_int_equal(remove("f.gkyl"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_space_is_split),
                                       cmocka_unit_test(ranks_write_one_file)};
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
