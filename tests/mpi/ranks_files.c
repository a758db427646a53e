/* Projections and files across ranks, against the same work on one. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "mpi/splits.h"
#include "support/folder.h"

enum { PATH_BYTES = 512 };

static const sateen_grid grid = {3, {-1, -4, 0}, {1, 4, 9}, {7, 9, 5}};
static const sateen_basis basis = {.type = SATEEN_BASIS_SERENDIPITY, .ndim = 3, .order = 1};
static const char *const smooth = "(1 + 0.3*sin(3*x0)) * exp(-(x1*x1/2 + x2) / (2 + x0))";

/* In the folder of rank 0. */
static void shared_path(const test_ranks *ranks, const char *name, char path[PATH_BYTES])
{
    snprintf(path, PATH_BYTES, "%s", test_shared_path(ranks, name));
}

static int64_t values_in(const sateen_box *box)
{
    return sateen_box_volume(box) * sateen_basis_size(&basis);
}

/* A field over `layout`, for sateen_free(), with the formula in the cells of `range`. */
static sateen_status project(sateen_context *ctx, const char *formula, sateen_box layout,
                             const sateen_box *range, sateen_field *out)
{
    sateen_function *function;
    sateen_projection *plan;
    assert_ok(sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = 3, .components = 1, .formulas = &formula), &function));
    assert_ok(sateen_projection_create(
        ctx, SATEEN_PROJECTION_OPTIONS(.grid = &grid, .basis = &basis, .function = function),
        &plan));
    *out = (sateen_field){grid, basis, 1, layout, NULL};
    assert_ok(sateen_alloc(ctx, (size_t)values_in(&layout) * sizeof(double), (void **)&out->data));
    sateen_status status = sateen_projection_run(
        plan, SATEEN_RUN_OPTIONS(.out = out->data, .layout = &layout, .range = range));
    sateen_projection_destroy(plan);
    sateen_function_destroy(function);
    return status;
}

static void assert_same_bytes(const char *path, const char *other_path)
{
    size_t size, other_size;
    char *bytes = file_load(path, &size), *other = file_load(other_path, &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(bytes, other, size);
    free(bytes);
    free(other);
}

static void a_split_projection_writes_the_serial_file(void **state)
{
    const test_ranks *ranks = *state;
    char serial[PATH_BYTES], shared[PATH_BYTES];
    shared_path(ranks, "serial.gkyl", serial);
    shared_path(ranks, "nfs:a name 100%.gkyl", shared);
    sateen_field field;
    if (ranks->rank == 0) {
        assert_ok(project(ranks->ctx, smooth, sateen_grid_box(&grid, NULL), NULL, &field));
        assert_ok(sateen_field_write(ranks->ctx, &field, serial, 0.5, 3));
        sateen_free(ranks->ctx, field.data);
    }
    for (uint64_t round = 0, seed = 1; round < 4; round++) {
        sateen_box owned, layout;
        assert_true(test_split_cells(ranks, 3, grid.cells, &seed, &owned));
        layout = owned;
        layout.begin[round % 3]--;
        layout.end[round % 3]++;
        assert_ok(project(ranks->ctx, smooth, layout, &owned, &field));
        assert_ok(
            sateen_field_write_shared(ranks->comm, ranks->ctx, &field, &owned, shared, 0.5, 3));
        sateen_free(ranks->ctx, field.data);
        assert_same_bytes(shared, serial);
    }
}

static void check_reading_in_shares(const test_ranks *ranks, const char *path, uint64_t seed)
{
    sateen_file *file;
    assert_ok(sateen_comm_agree(ranks->comm, sateen_file_open(path, &file)));
    const sateen_file_header *header = &sateen_file_describe(file)->header;
    sateen_box whole = sateen_grid_box(&header->grid, NULL), share;
    if (!test_split_cells(ranks, whole.ndim, whole.end, &seed, &share)) share = whole;
    int64_t cell_values = sateen_file_header_cell_values(header);
    int64_t count = sateen_box_volume(&whole) * cell_values;
    double *memory;
    assert_ok(sateen_alloc(ranks->ctx, (size_t)count * sizeof(double), (void **)&memory));
    assert_ok(sateen_file_read(file, ranks->ctx, memory, &share, NULL));
    double *got = test_download(ranks->ctx, memory, sateen_box_volume(&share) * cell_values);

    /* The values end the file. */
    size_t size, cell_bytes = (size_t)cell_values * sizeof(double);
    char *bytes = file_load(path, &size);
    const char *values = bytes + size - (size_t)count * sizeof(double);
    for (int64_t cell = 0, index[SATEEN_MAX_DIM]; cell < sateen_box_volume(&share); cell++) {
        sateen_box_index(&share, cell, index);
        assert_memory_equal(got + cell * cell_values,
                            values + (size_t)sateen_box_offset(&whole, index) * cell_bytes,
                            cell_bytes);
    }
    free(bytes);
    free(got);
    sateen_free(ranks->ctx, memory);
    sateen_file_close(file);
}

static void files_read_back_on_any_split(void **state)
{
    char path[PATH_BYTES];
    shared_path(*state, "nfs:a name 100%.gkyl", path);
    check_reading_in_shares(*state, path, 7);
    check_reading_in_shares(*state, "tests/data/dg/gkhyb_2x2v_maxwellian_gauss3.gkyl", 8);
}

static void an_unchecked_nan_ends_the_next_collective_call(void **state)
{
    const test_ranks *ranks = *state;
    sateen_context *ctx;
    assert_ok(sateen_comm_create_context(
        ranks->comm, SATEEN_CONTEXT_OPTIONS(.device = sateen_context_device(ranks->ctx)), &ctx));
    sateen_field field;
    sateen_box cell = {3, {ranks->size - 1 - ranks->rank}, {ranks->size - ranks->rank, 1, 1}};
    project(ctx, "x0 < -0.75 ? sqrt(x0) : 1", cell, NULL, &field);
    sateen_synchronize(ctx);
    assert_all_fail(ranks, sateen_comm_synchronize(ranks->comm, ctx), SATEEN_NOT_FINITE,
                    "(0, 0, 0)");
    assert_ok(sateen_comm_synchronize(ranks->comm, ctx));
    sateen_free(ctx, field.data);
    sateen_context_destroy(ctx);
}

/* Each failure must leave the earlier file alone, and no draft beside it. */
static void failures_reach_all_ranks_and_lose_nothing(void **state)
{
    const test_ranks *ranks = *state;
    sateen_comm *comm = ranks->comm;
    sateen_context *ctx = ranks->ctx;
    bool is_last = ranks->rank == ranks->size - 1;
    char path[PATH_BYTES], missing[PATH_BYTES], folder[PATH_BYTES];
    shared_path(ranks, ".", folder);
    shared_path(ranks, "earlier.gkyl", path);
    shared_path(ranks, "no folder/f.gkyl", missing);
    if (ranks->rank == 0) file_save(path, "earlier", 7);
    int files = ranks->rank == 0 ? folder_file_count() : 0;
    sateen_box owned;
    assert_ok(sateen_comm_split(comm, SATEEN_SPLIT_OPTIONS(.ndim = 3, .cells = {7, 9, 5}), &owned));

    sateen_field field, other;
    sateen_status status = sateen_comm_agree(
        comm, project(ctx, "x0 > 0.9 && x1 > 3.5 && x2 > 8 ? sqrt(-x2) : 1", owned, NULL, &field));
    if (status == SATEEN_OK)
        status = sateen_field_write_shared(comm, ctx, &field, NULL, path, 0, 0);
    assert_all_fail(ranks, status, SATEEN_NOT_FINITE, "(6, 8, 4)");
    sateen_free(ctx, field.data);

    assert_ok(project(ctx, smooth, owned, NULL, &field));
    assert_all_fail(ranks, sateen_field_write_shared(comm, ctx, &field, NULL, missing, 0, 0),
                    SATEEN_IO, "folder does not exist");
    assert_all_fail(ranks, sateen_field_write_shared(comm, ctx, &field, NULL, folder, 0, 0),
                    SATEEN_IO, "a regular file");
    assert_all_fail(ranks,
                    sateen_field_write_shared(comm, ctx, is_last ? NULL : &field, NULL, path, 0, 0),
                    SATEEN_INVALID, "is NULL");
    sateen_box short_range = owned;
    short_range.end[0] -= is_last;
    assert_all_fail(ranks, sateen_field_write_shared(comm, ctx, &field, &short_range, path, 0, 0),
                    SATEEN_INVALID, "overlap or leave gaps");

    /* A limit on the size of files stands for a disk that fills up under one rank. */
    struct rlimit usual, tight;
    getrlimit(RLIMIT_FSIZE, &usual);
    tight = (struct rlimit){is_last ? 20000 : usual.rlim_cur, usual.rlim_max};
    sateen_writer *writer;
    assert_ok(sateen_writer_create_shared(
        comm, path, &(sateen_file_header){.grid = grid, .basis = basis}, &writer));
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    status = sateen_writer_append_box(writer, ctx, field.data, NULL, &owned);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, is_last ? SATEEN_IO : SATEEN_OK);
    assert_all_fail(ranks, sateen_writer_commit(writer), SATEEN_IO, "File too large");
    sateen_writer_destroy(writer);

    if (ranks->size > 1) {
        other = field;
        other.grid.cells[1] += is_last;
        assert_all_fail(ranks, sateen_field_write_shared(comm, ctx, &other, NULL, path, 0, 0),
                        SATEEN_INVALID, "direction 1: cells is 10, but on rank 0 it is 9");
        assert_all_fail(
            ranks,
            sateen_field_write_shared(comm, ctx, &field, NULL, is_last ? missing : path, 0, 0),
            SATEEN_INVALID, "but on rank 0 it is");
    }
    sateen_free(ctx, field.data);

    MPI_Barrier(ranks->mpi);
    if (ranks->rank != 0) return;
    char *text = test_read_text(path);
    assert_string_equal(text, "earlier");
    assert_int_equal(folder_file_count(), files);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_split_projection_writes_the_serial_file),
        cmocka_unit_test(files_read_back_on_any_split),
        cmocka_unit_test(an_unchecked_nan_ends_the_next_collective_call),
        cmocka_unit_test(failures_reach_all_ranks_and_lose_nothing),
    };
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
