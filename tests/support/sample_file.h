/* Small .gkyl files, put together by hand. */
#ifndef TESTS_SAMPLE_FILE_H
#define TESTS_SAMPLE_FILE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char bytes[512];
    size_t size;
} sample;

void sample_put(sample *file, const void *bytes, size_t size);
#define PUT(file, type, ...) sample_put(file, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

/* From the magic to the end of the metadata. */
void sample_put_preamble(sample *file, int64_t type, const char *metadata);

/* Two blocks of one cell on [-1, 3]: the second cell with 3, 4, and then another with 1, 2. */
sample sample_blocks(int64_t other_cell);
/* Two chunks of one sample: 1, 2 at the time 0, and 3, 4 at the time 1. */
sample sample_series(void);

/* Gives the path in the test's folder. */
const char *sample_save(sample file);

#endif
