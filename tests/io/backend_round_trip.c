/* Moving fields between files and arrays with ghosts, on every device. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "grid/box.h"
#include "support/expansion.h"
#include "support/folder.h"

static bool contains(const sateen_box *box, const int64_t *cell)
{
    for (int j = 0; j < box->ndim; j++)
        if (cell[j] < box->begin[j] || cell[j] >= box->end[j]) return false;
    return true;
}

/* Reads `range` of the file into other random values, which must stay as they were elsewhere. */
static void check_read(sateen_context *ctx, const char *path, sateen_field field,
                       const double *written, const sateen_box *range)
{
    uint64_t seed = 99;
    double *expected = expansion_randomize(ctx, &field, &seed);
    int64_t length = expansion_length(&field), cells = sateen_box_volume(&field.layout);
    int64_t values = length / cells;
    for (int64_t i = 0; i < cells; i++) {
        int64_t cell[SATEEN_MAX_DIM];
        sateen_box_index(&field.layout, i, cell);
        if (contains(range, cell))
            memcpy(expected + i * values, written + i * values, (size_t)values * sizeof(double));
    }
    sateen_file *file;
    assert_ok(sateen_file_open(path, &file));
    assert_ok(sateen_file_read(file, ctx, field.data, &field.layout, range));
    sateen_file_close(file);
    double *got = test_download(ctx, field.data, length);
    assert_close(path, got, expected, length, 0.0);
    free(got);
    free(expected);
    sateen_free(ctx, field.data);
}

static void fields_survive_a_file(void **state)
{
    /* The first two have 160 values a cell, and only the metadata tells them apart. */
    static const struct {
        sateen_field field;
        int64_t ghosts[SATEEN_MAX_DIM];
    } cases[] = {
        {{.grid = {4, {0, 0, -1, -2}, {1, 2, 1, 2}, {2, 3, 2, 4}},
          .basis = {SATEEN_BASIS_HYBRID, 4, 1, 1},
          .components = 4},
         {1}},
        {{.grid = {4, {0, 0, -1, -2}, {1, 2, 1, 2}, {2, 3, 2, 4}},
          .basis = {SATEEN_BASIS_HYBRID, 4, 1, 2},
          .components = 5},
         {1, 1}},
        {{.grid = {2, {0, 0}, {1, 2}, {2, 3}},
          .basis = {SATEEN_BASIS_TENSOR, 2, 0, 0},
          .components = 1},
         {2, 1}},
        {{.grid = {1, {0}, {1}, {40000}}, /* More than is staged at once. */
          .basis = {SATEEN_BASIS_TENSOR, 1, 7, 0},
          .components = 2},
         {1}},
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < SATEEN_LENGTH(cases); i++) {
        sateen_field field = cases[i].field, read;
        field.layout = sateen_grid_box(&field.grid, cases[i].ghosts);
        double *host = expansion_randomize(*state, &field, &seed);
        const char *path = folder_path("field.gkyl");
        assert_ok(sateen_field_write(*state, &field, path, 1.5, 7));

        sateen_box range = sateen_grid_box(&field.grid, NULL);
        check_read(*state, path, field, host, &range);
        range.begin[range.ndim - 1] = 1;
        check_read(*state, path, field, host, &range);

        assert_ok(sateen_field_read(*state, path, &read));
        assert_memory_equal(&read.basis, &field.basis, sizeof field.basis);
        assert_memory_equal(read.grid.upper, field.grid.upper, sizeof field.grid.upper);
        assert_int_equal(read.components, field.components);
        assert_ok(sateen_field_write(*state, &read, folder_path("copy.gkyl"), 1.5, 7));
        size_t sizes[2];
        char *first = file_load(path, &sizes[0]);
        char *second = file_load(folder_path("copy.gkyl"), &sizes[1]);
        assert_int_equal(sizes[0], sizes[1]);
        assert_true(memcmp(first, second, sizes[0]) == 0);
        free(second);
        free(first);
        free(host);
        sateen_free(*state, read.data);
        sateen_free(*state, field.data);
    }
}

static void slabs_must_come_in_order(void **state)
{
    uint64_t seed = 2;
    sateen_field field = {.grid = {2, {0, 0}, {1, 2}, {3, 4}}, .basis = {.ndim = 2, .order = 1}};
    field.layout = sateen_grid_box(&field.grid, (int64_t[]){1, 1});
    double *host = expansion_randomize(*state, &field, &seed);
    sateen_box whole = sateen_grid_box(&field.grid, NULL), column = {2, {0, 0}, {2, 1}};
    sateen_writer *writer;
    const char *path = folder_path("slabs.gkyl");
    assert_ok(sateen_writer_create(
        path, &(sateen_file_header){.grid = field.grid, .basis = field.basis}, &writer));
    assert_fails(sateen_writer_append_box(writer, *state, field.data, &field.layout, &column),
                 SATEEN_INVALID, "next cells");
    for (int64_t i = 0; i < sateen_box_slab_count(&whole, 3); i++) {
        sateen_box slab = sateen_box_slab(&whole, 3, i);
        assert_fails(sateen_writer_commit(writer), SATEEN_INVALID, "still lacks");
        assert_ok(sateen_writer_append_box(writer, *state, field.data, &field.layout, &slab));
        assert_fails(sateen_writer_append_box(writer, *state, field.data, &field.layout, &slab),
                     SATEEN_INVALID, "next cells");
    }
    assert_ok(sateen_writer_commit(writer));
    sateen_writer_destroy(writer);
    check_read(*state, path, field, host, &whole);
    free(host);
    sateen_free(*state, field.data);
}

static void a_long_read_notices_that_its_file_has_shrunk(void **state)
{
    uint64_t seed = 3;
    sateen_field field = {.grid = {1, {0}, {1}, {1 << 16}}, .basis = {.ndim = 1, .order = 1}};
    field.layout = sateen_grid_box(&field.grid, NULL);
    free(expansion_randomize(*state, &field, &seed));
    const char *path = folder_path("long.gkyl");
    assert_ok(sateen_field_write(*state, &field, path, 0.0, 0));
    sateen_file *file;
    assert_ok(sateen_file_open(path, &file));
    assert_int_equal(truncate(path, 1000000), 0);
    assert_fails(sateen_file_read(file, *state, field.data, NULL, NULL), SATEEN_IO,
                 "truncated while");
    sateen_file_close(file);
    sateen_free(*state, field.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_survive_a_file),
        cmocka_unit_test(a_long_read_notices_that_its_file_has_shrunk),
        cmocka_unit_test(slabs_must_come_in_order),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
