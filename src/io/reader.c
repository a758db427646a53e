/* Reading values from an open file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "field/window.h"
#include "io/contents.h"

struct sateen_file {
    char *path;
    sateen_contents contents;
    sateen_source source;
};

/* Puts the path before the message of a failure that lies with the file. */
static sateen_status name_file(sateen_status status, const char *path)
{
    if (status != SATEEN_IO) return status;
    return sateen_fail(status, "cannot read '%s': %s", path, sateen_last_error());
}

sateen_status sateen_file_open(const char *path, sateen_file **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!path) return sateen_fail(SATEEN_INVALID, "path is NULL");
    sateen_file *file = calloc(1, sizeof *file);
    if (file) file->path = strdup(path);
    sateen_status status = file && file->path
                               ? sateen_source_open(path, &file->source)
                               : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a file handle");
    if (status == SATEEN_OK) status = sateen_contents_scan(&file->source, &file->contents);
    if (status == SATEEN_OK)
        *out = file;
    else
        sateen_file_close(file);
    return name_file(status, path);
}

void sateen_file_close(sateen_file *file)
{
    if (!file) return;
    sateen_source_close(&file->source);
    sateen_contents_release(&file->contents);
    free(file->path);
    free(file);
}

const sateen_file_info *sateen_file_describe(const sateen_file *file)
{
    return &file->contents.info;
}

/* Converts stored elements, which lie at the front of `values`, in place. */
static void widen(sateen_gkyl_element element, double *values, int64_t count)
{
    if (element == SATEEN_GKYL_FLOAT64) return;
    size_t bytes = (size_t)sateen_gkyl_element_bytes(element);
    for (int64_t i = count - 1; i >= 0; i--) {
        union {
            int32_t int32;
            float float32;
            int64_t int64;
        } stored;
        memcpy(&stored, (const char *)values + (size_t)i * bytes, bytes);
        values[i] = element == SATEEN_GKYL_FLOAT32 ? (double)stored.float32
                    : element == SATEEN_GKYL_INT32 ? (double)stored.int32
                                                   : (double)stored.int64;
    }
}

/* Reads the positions from `begin` to `end` of a window on a block, without gaps. */
static sateen_status read_packed(sateen_file *file, const sateen_block *block,
                                 const sateen_window *window, int64_t begin, int64_t end,
                                 double *out)
{
    int64_t element_bytes = sateen_gkyl_element_bytes(file->contents.element);
    for (int64_t position = begin, run; position < end; position += run) {
        run = sateen_window_run(window, position, end);
        int64_t values = run * window->cell_values;
        file->source.position =
            block->offset + sateen_window_offset(window, position) * element_bytes;
        SATEEN_TRY(sateen_source_read(&file->source, out, values * element_bytes, "its values"));
        widen(file->contents.element, out, values);
        out += values;
    }
    return SATEEN_OK;
}

static sateen_status read_block(sateen_file *file, sateen_context *ctx, const sateen_block *block,
                                const sateen_region *region)
{
    sateen_box common = sateen_box_intersect(&block->box, &region->range);
    sateen_window stored = sateen_window_make(&block->box, &common, region->cell_values);
    sateen_transfer transfer = {
        .window = sateen_window_make(&region->layout, &common, region->cell_values),
        .array = region->data,
        .into_array = true};
    int64_t staged_cells = sateen_ceil_div(SATEEN_STAGED_VALUES, region->cell_values);
    for (; transfer.begin < stored.cells; transfer.begin += transfer.count) {
        void *target;
        if (ctx->cuda) {
            transfer.count = sateen_min(staged_cells, stored.cells - transfer.begin);
            SATEEN_TRY(sateen_scratch(
                ctx, (size_t)(transfer.count * region->cell_values) * sizeof(double), &target));
        } else {
            transfer.count = sateen_window_run(&transfer.window, transfer.begin, stored.cells);
            target = region->data + sateen_window_offset(&transfer.window, transfer.begin);
        }
        transfer.packed = target;
        SATEEN_TRY(read_packed(file, block, &stored, transfer.begin,
                               transfer.begin + transfer.count, target));
        if (ctx->cuda) SATEEN_TRY(sateen_window_transfer(ctx, &transfer));
    }
    return SATEEN_OK;
}

static sateen_status check_kind(const sateen_file *file, sateen_file_kind kind)
{
    static const char *const names[] = {[SATEEN_FILE_FIELD] = "a field",
                                        [SATEEN_FILE_SERIES] = "a time series",
                                        [SATEEN_FILE_INDEX] = "the index of a multi-block run"};
    if (!file) return sateen_fail(SATEEN_INVALID, "file is NULL");
    if (file->contents.info.kind == kind) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "'%s' holds %s, not %s", file->path,
                       names[file->contents.info.kind], names[kind]);
}

sateen_status sateen_file_read(sateen_file *file, sateen_context *ctx, double *out,
                               const sateen_box *layout, const sateen_box *range)
{
    SATEEN_TRY(check_kind(file, SATEEN_FILE_FIELD));
    const sateen_contents *contents = &file->contents;
    const sateen_grid *grid = &contents->info.header.grid;
    sateen_context host = {.threads = 1}; /* Reading on the CPU needs no more of a context. */
    if (!ctx) ctx = &host;
    file->source.threads = ctx->threads;
    sateen_region region;
    SATEEN_TRY(
        sateen_region_check(ctx, grid, contents->cell_values, out, "out", layout, range, &region));
    sateen_box whole = sateen_grid_box(grid, NULL);
    SATEEN_TRY(sateen_box_check_inside(&region.range, "the range", &whole, "the file's grid"));
    for (int64_t b = 0; b < contents->info.blocks; b++)
        SATEEN_TRY(name_file(read_block(file, ctx, &contents->blocks[b], &region), file->path));
    return SATEEN_OK;
}

static sateen_status read_chunk(sateen_file *file, const sateen_block *chunk,
                                const sateen_box *wanted, double *times, double *values)
{
    sateen_box common = sateen_box_intersect(&chunk->box, wanted);
    sateen_window stored = sateen_window_make(&chunk->box, &common, file->contents.cell_values);
    if (stored.cells == 0) return SATEEN_OK;
    int64_t first = common.begin[0] - wanted->begin[0], time_bytes = sizeof *times;
    file->source.position = chunk->offset - (chunk->box.end[0] - common.begin[0]) * time_bytes;
    SATEEN_TRY(
        sateen_source_read(&file->source, times + first, stored.cells * time_bytes, "its times"));
    return read_packed(file, chunk, &stored, 0, stored.cells, values + first * stored.cell_values);
}

sateen_status sateen_file_read_series(sateen_file *file, int64_t first, int64_t count,
                                      double *times, double *values)
{
    SATEEN_TRY(check_kind(file, SATEEN_FILE_SERIES));
    const sateen_contents *contents = &file->contents;
    if (first < 0 || count < 0 || count > contents->info.samples - first)
        return sateen_fail(SATEEN_INVALID,
                           "cannot read %" PRId64 " samples from number %" PRId64
                           " on: '%s' has %" PRId64,
                           count, first, file->path, contents->info.samples);
    if (count > 0 && (!times || !values))
        return sateen_fail(SATEEN_INVALID, "%s is NULL", times ? "values" : "times");
    sateen_box wanted = {1, {first}, {first + count}};
    for (int64_t b = 0; b < contents->info.blocks; b++)
        SATEEN_TRY(
            name_file(read_chunk(file, &contents->blocks[b], &wanted, times, values), file->path));
    return SATEEN_OK;
}

static sateen_status read_field(sateen_file *file, sateen_context *ctx, sateen_field *out)
{
    SATEEN_TRY(check_kind(file, SATEEN_FILE_FIELD));
    const sateen_file_header *header = &file->contents.info.header;
    if (header->basis.ndim == 0)
        return sateen_fail(SATEEN_INVALID,
                           "'%s' does not say which basis its %" PRId64 " values a cell belong to",
                           file->path, header->components);
    *out = (sateen_field){header->grid, header->basis, header->components,
                          sateen_grid_box(&header->grid, NULL), NULL};
    size_t bytes;
    void *data;
    SATEEN_TRY(sateen_field_bytes(out, &bytes));
    SATEEN_TRY(sateen_alloc(ctx, bytes, &data));
    sateen_status status = sateen_file_read(file, ctx, data, NULL, NULL);
    if (status == SATEEN_OK)
        out->data = data;
    else
        sateen_free(ctx, data);
    return status;
}

sateen_status sateen_field_read(sateen_context *ctx, const char *path, sateen_field *out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = (sateen_field){0};
    sateen_file *file;
    SATEEN_TRY(sateen_file_open(path, &file));
    sateen_status status = read_field(file, ctx, out);
    sateen_file_close(file);
    return status;
}
