/* Reading Gkeyll's files, the format's rarer variants, and damaged files. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/folder.h"
#include "support/reference.h"
#include "support/sample_file.h"

/* All values of a field or a series, for free(). */
static double *read_all(sateen_file *file, int64_t *count)
{
    const sateen_file_info *info = sateen_file_describe(file);
    sateen_box cells = sateen_grid_box(&info->header.grid, NULL);
    bool is_series = info->kind == SATEEN_FILE_SERIES;
    *count = (is_series ? info->samples : sateen_box_volume(&cells)) *
             sateen_file_header_cell_values(&info->header);
    double *values = malloc((size_t)(*count + info->samples) * sizeof *values);
    assert_ok(is_series ? sateen_file_read_series(file, 0, info->samples, values + *count, values)
                        : sateen_file_read(file, NULL, values, NULL, NULL));
    return values;
}

/* The files are in tests/test_data of github.com/ammarhakim/postgkyl. */
static void public_files_have_their_checksums(void **state)
{
    static const struct {
        const char *name;
        int modes, count;
        double sum, weighted_sum, time_sum;
    } files[] = {
        {"twostream-f-p2", 8, 64 * 32 * 8, 340.2737745259, 2785741.284192, 0},
        {"bimaxwellian-elc", 12, 2 * 16 * 8 * 12, 2.656932421325e-10, 3.843060677847e-07, 0},
        {"bimaxwellian-mapc2p-vel", 0, 16 * 8 * 4, 69301887.08418, 140656497931.5, 0},
        {"bimaxwellian-jacobvel", 0, 2 * 16 * 8, 3.2765143215e-07, 4.253325153597e-05, 0},
        {"shock-f-ser-p1", 0, 8 * 8 * 4, 64, 12224, 0},
        {"shock-rtheta-ser", 0, 8 * 8 * 8, 0, -2452.994312886, 0},
        {"hll-euler", 0, 50 * 50 * 5, 8118.308691967, 59657709.07067, 0},
        {"twostream-field-energy", 0, 6113 * 6, 7.868401438705, 277317.4952381, 122229.0019079472},
    };
    const char *folder = getenv("SATEEN_PUBLIC_GKYL");
    if (!folder) folder = "../shared/reference/public-gkyl";
    if (access(folder, R_OK) != 0) skip();
    for (size_t f = 0; f < SATEEN_LENGTH(files); f++) {
        char path[512];
        snprintf(path, sizeof path, "%s/%s.gkyl", folder, files[f].name);
        sateen_file *file;
        assert_ok(sateen_file_open(path, &file));
        const sateen_file_info *info = sateen_file_describe(file);
        const sateen_basis *basis = &info->header.basis;
        assert_int_equal(basis->ndim ? sateen_basis_size(basis) : 0, files[f].modes);
        int64_t count;
        double *values = read_all(file, &count), sum = 0, weighted_sum = 0, time_sum = 0;
        assert_int_equal(count, files[f].count);
        for (int64_t i = 0; i < count; i++) {
            sum += values[i];
            weighted_sum += (double)(i + 1) * values[i];
        }
        for (int64_t i = 0; i < info->samples; i++) time_sum += values[count + i];
        if (files[f].sum != 0) assert_close(path, &sum, &files[f].sum, 1, 1e-11);
        assert_close(path, &weighted_sum, &files[f].weighted_sum, 1, 1e-11);
        assert_close(path, &time_sum, &files[f].time_sum, 1, 1e-13);
        free(values);
        sateen_file_close(file);
    }
}

static void gkeylls_files_give_their_grid_basis_and_values(void **state)
{
    cJSON *cases = reference_load("cases.json");
    for (const cJSON *entry = cases->child; entry; entry = entry->next) {
        char path[256];
        snprintf(path, sizeof path, REFERENCE_FOLDER "%s", reference_string(entry, "file"));
        sateen_file *file;
        assert_ok(sateen_file_open(path, &file));
        const sateen_file_header *header = &sateen_file_describe(file)->header;
        sateen_grid grid = reference_grid(entry);
        sateen_basis basis = reference_basis(entry);
        assert_memory_equal(header->grid.cells, grid.cells, sizeof grid.cells);
        assert_memory_equal(header->grid.lower, grid.lower, sizeof grid.lower);
        if (basis.type < SATEEN_BASIS_HYBRID) basis.cdim = 0;
        assert_memory_equal(&header->basis, &basis, sizeof basis);
        int64_t count, expected_count;
        double *values = read_all(file, &count);
        double *expected = reference_values(reference_string(entry, "file"), &expected_count);
        assert_int_equal(count, expected_count);
        assert_close(path, values, expected, count, 0.0);
        free(expected);
        free(values);
        sateen_file_close(file);
    }
    cJSON_Delete(cases);
}

enum { VERSION_0, FLOATS_OF_GKEYLL, FLOATS_OF_POSTGKYL, INTEGERS, BLOCKS, SERIES, VARIANTS };

/* Each holds 1, 2, 3, 4 in two cells on [-1, 3], or in two samples. */
static sample make_variant(int variant)
{
    if (variant == BLOCKS) return sample_blocks(1);
    if (variant == SERIES) return sample_series();
    sample file = {0};
    if (variant != VERSION_0) sample_put_preamble(&file, 1, "");
    PUT(&file, int64_t, variant == VERSION_0 ? 2 : variant == INTEGERS ? 0 : 1, 1, 2);
    if (variant == FLOATS_OF_POSTGKYL)
        sample_put(&file, (float[]){-1, 3}, 8);
    else
        PUT(&file, double, -1, 3);
    PUT(&file, int64_t, variant == VERSION_0 ? 16 : 8, variant == FLOATS_OF_POSTGKYL ? 4 : 2);
    if (variant == VERSION_0)
        sample_put(&file, (double[]){1, 2, 3, 4}, 32);
    else if (variant == INTEGERS)
        sample_put(&file, (int32_t[]){1, 2, 3, 4}, 16);
    else
        sample_put(&file, (float[]){1, 2, 3, 4}, 16);
    return file;
}

static sateen_status open_bytes(const char *bytes, size_t size, sateen_file **file)
{
    const char *path = folder_path("sample.gkyl");
    unlink(path);
    file_save(path, bytes, size);
    return sateen_file_open(path, file);
}

static void every_variant_reads(void **state)
{
    for (int variant = 0; variant < VARIANTS; variant++) {
        sample bytes = make_variant(variant);
        sateen_file *file;
        assert_ok(open_bytes(bytes.bytes, bytes.size, &file));
        int64_t count;
        double *values = read_all(file, &count);
        assert_int_equal(count, 4);
        assert_close("values", values, (double[]){1, 2, 3, 4}, 4, 0.0);
        assert_true(variant == SERIES || sateen_file_describe(file)->header.grid.upper[0] == 3.0);
        free(values);
        sateen_file_close(file);
    }
}

static void every_truncation_is_named(void **state)
{
    size_t size;
    char *bytes = file_load(REFERENCE_FOLDER "ser_1d_p1.gkyl", &size);
    sateen_file *file;
    assert_fails(open_bytes(bytes, 0, &file), SATEEN_IO, "empty");
    while (--size > 0) assert_fails(open_bytes(bytes, size, &file), SATEEN_IO, "truncated");
    free(bytes);
    for (int variant = FLOATS_OF_GKEYLL; variant < VARIANTS; variant++) {
        sample whole = make_variant(variant);
        for (size = 1; size < whole.size; size++) {
            if (variant == SERIES && size == whole.size / 2) continue; /* A whole chunk. */
            assert_fails(open_bytes(whole.bytes, size, &file), SATEEN_IO, "truncated");
        }
    }
}

static void damage_is_named(void **state)
{
    sateen_file *file;
    sample blocks = sample_blocks(2);
    assert_fails(open_bytes(blocks.bytes, blocks.size, &file), SATEEN_IO, "overlap");
    blocks = sample_blocks(3);
    assert_fails(open_bytes(blocks.bytes, blocks.size, &file), SATEEN_IO, "outside the grid");
    sample longer = make_variant(INTEGERS);
    assert_fails(open_bytes(longer.bytes, longer.size + 3, &file), SATEEN_IO, "3 bytes follow");
    assert_fails(open_bytes("return { cells = {4} }", 22, &file), SATEEN_IO, "not a .gkyl file");
    assert_fails(sateen_file_open(folder_path(""), &file), SATEEN_IO, "a folder");
    assert_fails(sateen_file_open(folder_path("absent"), &file), SATEEN_IO, "absent");
    sateen_field field;
    assert_fails(
        sateen_field_read(*state, REFERENCE_FOLDER "gk_func_2x2v_maps-jacobvel.gkyl", &field),
        SATEEN_INVALID, "which basis");
}

static void a_changed_byte_gives_an_error_or_the_same_values(void **state)
{
    size_t size;
    char *bytes = file_load(REFERENCE_FOLDER "ser_1d_p1.gkyl", &size);
    size_t header_bytes = size - 4 * sizeof(double);
    for (size_t trial = 0; trial < 2 * header_bytes; trial++) {
        int flip = trial % 2 ? 0x80 : 0x01;
        bytes[trial / 2] = (char)(bytes[trial / 2] ^ flip);
        sateen_file *file;
        sateen_status status = open_bytes(bytes, size, &file);
        bytes[trial / 2] = (char)(bytes[trial / 2] ^ flip);
        if (status == SATEEN_IO) continue;
        assert_ok(status);
        int64_t count;
        double *values = read_all(file, &count);
        assert_int_equal(count, 4);
        if (strcmp(sateen_file_describe(file)->stored_type, "float64") == 0)
            assert_memory_equal(values, bytes + header_bytes, size - header_bytes);
        free(values);
        sateen_file_close(file);
    }
    free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(public_files_have_their_checksums),
        cmocka_unit_test(gkeylls_files_give_their_grid_basis_and_values),
        cmocka_unit_test(every_variant_reads),
        cmocka_unit_test(every_truncation_is_named),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(a_changed_byte_gives_an_error_or_the_same_values),
    };
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
