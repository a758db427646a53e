/* The bytes of a file that is being read. */
#ifndef SATEEN_IO_SOURCE_H
#define SATEEN_IO_SOURCE_H

#include <stdio.h>

#include "sateen/status.h"

typedef struct {
    FILE *stream;
    int64_t size;
    int64_t position;        /* Of the next read. Set it freely, from 0 to `size`. */
    int64_t stream_position; /* Seeking only when the two differ keeps short reads cheap. */
    int threads;             /* That may share a long read. */
    char buffer[1 << 15];
} sateen_source;

/* Close it even after a failure. It must not move while it is open. */
sateen_status sateen_source_open(const char *path, sateen_source *source);
void sateen_source_close(sateen_source *source);

/* Both fail, naming `what`, if the file ends first. */
sateen_status sateen_source_read(sateen_source *source, void *to, int64_t bytes, const char *what);
sateen_status sateen_source_skip(sateen_source *source, int64_t bytes, const char *what);

#endif
