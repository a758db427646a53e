/* Damaged files, bad paths, and bad calls of readers and writers. */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/folder.h"
#include "support/refusal.h"
#include "support/sample_file.h"

#define DAMAGED(words, bytes) \
    NOT_MADE_AS(SATEEN_IO, words, file, sateen_file_open, sample_save(bytes))

enum { MAGIC_BYTES = 5 };

/* Replaces one of the 8-byte words that follow the magic. */
static sample with_word(sample file, size_t word, int64_t value)
{
    memcpy(file.bytes + MAGIC_BYTES + word * sizeof value, &value, sizeof value);
    return file;
}

/* A field with two values in a cell, of which the file holds only the first cell. */
static sample field_with(const char *metadata, int64_t cells)
{
    sample file = {0};
    sample_put_preamble(&file, 1, metadata);
    PUT(&file, int64_t, 2, 1, cells);
    PUT(&file, double, 0, 1);
    PUT(&file, int64_t, 16, cells);
    PUT(&file, double, 1, 2);
    return file;
}

static void damaged_structure(void **state)
{
    enum { VERSION, ELEMENT = 3, SAMPLES = 5, CELL_BYTES = 8, BLOCK_COUNT = 10, BLOCK_CELLS = 13 };
    const sample blocks = sample_blocks(1), series = sample_series();
    DAMAGED("other byte order", with_word(blocks, VERSION, INT64_C(1) << 56));
    DAMAGED("opaque records", with_word(blocks, ELEMENT, 32));
    DAMAGED("blocks hold 1 cells, but its grid has 2", with_word(blocks, BLOCK_COUNT, 1));
    DAMAGED("block 0 states 5 cells", with_word(blocks, BLOCK_CELLS, 5));
    DAMAGED("a chunk states", with_word(series, SAMPLES, -1));
    DAMAGED("its array", with_word(field_with("", INT64_C(1) << 50), CELL_BYTES, 1 << 20));

    sample longer = series;
    sample_put_preamble(&longer, 2, "");
    PUT(&longer, int64_t, 2, 8, 0);
    DAMAGED("chunk 2 differ in size", longer);
    longer = series;
    sample_put(&longer, blocks.bytes, blocks.size);
    DAMAGED("follows sample 1 is not a time series", longer);
}

/* In MessagePack, \20N begins a map of N pairs, and \240 plus N a text of N bytes. */
static void damaged_metadata(void **state)
{
    DAMAGED("not a map", field_with("\1", 1));
    DAMAGED("'poly_order' contradicts 'polyOrder'",
            field_with("\202\251polyOrder\1\252poly_order\2", 1));
    DAMAGED("'frame' is -1", field_with("\201\245frame\377", 1));
    DAMAGED("not 3 components of the tensor basis",
            field_with("\203\251polyOrder\1\251basisType\246tensor\252components\3", 1));
}

static void readers(void **state)
{
    OWNED(file, series);
    assert_ok(sateen_file_open(sample_save(sample_series()), &series));
    double values[4];
    REFUSED("out is NULL", sateen_file_open("f.gkyl", NULL));
    NOT_MADE("path is NULL", file, sateen_file_open, NULL);
    REFUSED("out is NULL", sateen_field_read(*state, "f.gkyl", NULL));
    REFUSED("file is NULL", sateen_file_read(NULL, NULL, values, NULL, NULL));
    REFUSED("holds a time series, not a field", sateen_file_read(series, NULL, values, NULL, NULL));
    REFUSED("2 samples from number 1", sateen_file_read_series(series, 1, 2, values, values));
    REFUSED("times is NULL", sateen_file_read_series(series, 0, 1, NULL, values));
}

static void a_file_that_shrinks_while_open(void **state)
{
    static double data[1 << 13];
    const sateen_field field = {{1, {0}, {1}, {SATEEN_LENGTH(data)}}, {.ndim = 1}, .data = data};
    const char *path = folder_path("shrinking.gkyl");
    assert_ok(sateen_field_write(*state, &field, path, 0, 0));
    OWNED(file, file);
    assert_ok(sateen_file_open(path, &file));
    assert_int_equal(truncate(path, 1000), 0);
    assert_fails(sateen_file_read(file, NULL, data, NULL, NULL), SATEEN_IO, "truncated while");
}

#define HEADER(...) (&(sateen_file_header){.grid = {1, {0}, {1}, {1}}, __VA_ARGS__})

static void writers(void **state)
{
    const char *path = folder_path("f.gkyl");
    REFUSED("out is NULL", sateen_writer_create(path, HEADER(), NULL));
    NOT_MADE("path is NULL", writer, sateen_writer_create, NULL, HEADER());
    NOT_MADE("header is NULL", writer, sateen_writer_create, path, NULL);
    NOT_MADE("time is inf", writer, sateen_writer_create, path, HEADER(.time = INFINITY));
    NOT_MADE("frame is -1", writer, sateen_writer_create, path, HEADER(.frame = -1));
    const sateen_file_header endless = {
        .grid = {2, {0, 0}, {1, 1}, {(1 << 30) - 1, (1 << 30) + 1}}};
    NOT_MADE_AS(SATEEN_NO_MEMORY, "length overflows", writer, sateen_writer_create, path, &endless);
    REFUSED("writer is NULL", sateen_writer_commit(NULL));
    OWNED(writer, writer);
    assert_ok(sateen_writer_create(path, HEADER(), &writer));
    REFUSED("values is NULL", sateen_writer_append(writer, NULL, 1));
}

#define BAD_PATH(words, path) \
    NOT_MADE_AS(SATEEN_IO, words, writer, sateen_writer_create, path, HEADER())

static void bad_paths(void **state)
{
    BAD_PATH("path is empty", "");
    assert_int_equal(symlink("loop", folder_path("loop")), 0);
    BAD_PATH("Too many levels", folder_path("loop"));
    char far[PATH_MAX] = "";
    for (int i = 0; i < PATH_MAX - 4; i++) far[i] = i % 2 ? '/' : '.';
    far[PATH_MAX - 4] = 'f';
    assert_int_equal(symlink(far, folder_path("far")), 0);
    BAD_PATH("path is too long", folder_path("far"));
}

static void a_read_only_file_is_not_replaced(void **state)
{
    enum { NOBODY = 65534 };
    const char *path = folder_path("kept.gkyl");
    file_save(path, "kept", 4);
    assert_int_equal(chmod(path, 0444) | chmod(folder_path(""), 0777), 0);
    uid_t user = geteuid();
    if (user == 0 && seteuid(NOBODY) != 0) skip(); /* Root may write to any file. */
    OWNED(writer, writer);
    sateen_status status = sateen_writer_create(path, HEADER(), &writer);
    assert_int_equal(seteuid(user) | chmod(folder_path(""), 0700), 0);
    assert_fails(status, SATEEN_IO, "Permission denied");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(damaged_structure),
                                       cmocka_unit_test(damaged_metadata),
                                       cmocka_unit_test(readers),
                                       cmocka_unit_test(a_file_that_shrinks_while_open),
                                       cmocka_unit_test(writers),
                                       cmocka_unit_test(bad_paths),
                                       cmocka_unit_test(a_read_only_file_is_not_replaced)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
