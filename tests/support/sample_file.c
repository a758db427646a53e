#include "support/sample_file.h"

#include <string.h>

#include "support/folder.h"

void sample_put(sample *file, const void *bytes, size_t size)
{
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

void sample_put_preamble(sample *file, int64_t type, const char *metadata)
{
    sample_put(file, "gkyl0", 5);
    PUT(file, int64_t, 1, type, (int64_t)strlen(metadata));
    sample_put(file, metadata, strlen(metadata));
}

sample sample_blocks(int64_t other_cell)
{
    sample file = {0};
    sample_put_preamble(&file, 3, "");
    PUT(&file, int64_t, 2, 1, 2);
    PUT(&file, double, -1, 3);
    PUT(&file, int64_t, 16, 2, 2, 2, 2, 1);
    PUT(&file, double, 3, 4);
    PUT(&file, int64_t, other_cell, other_cell, 1);
    PUT(&file, double, 1, 2);
    return file;
}

sample sample_series(void)
{
    sample file = {0};
    for (int chunk = 0; chunk < 2; chunk++) {
        sample_put_preamble(&file, 2, "");
        PUT(&file, int64_t, 2, 16, 1);
        PUT(&file, double, chunk, 1 + 2 * chunk, 2 + 2 * chunk);
    }
    return file;
}

const char *sample_save(sample file)
{
    const char *path = folder_path("sample.gkyl");
    file_save(path, file.bytes, file.size);
    return path;
}
