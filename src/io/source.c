#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/error.h"
#include "runtime/integer.h"

enum { LEAST_PIECE_BYTES = 1 << 18 };

sateen_status sateen_source_open(const char *path, sateen_source *source)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    source->stream = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    struct stat info;
    if (!source->stream || fstat(descriptor, &info) != 0) {
        sateen_set_error("%s", strerror(errno));
        if (!source->stream && descriptor >= 0) close(descriptor);
        return SATEEN_IO;
    }
    if (!S_ISREG(info.st_mode))
        return sateen_fail(SATEEN_IO, "it is %s, not a file",
                           S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
    setvbuf(source->stream, source->buffer, _IOFBF, sizeof source->buffer);
    source->size = info.st_size;
    source->position = source->stream_position = 0;
    return SATEEN_OK;
}

void sateen_source_close(sateen_source *source)
{
    if (source->stream) fclose(source->stream);
}

sateen_status sateen_source_skip(sateen_source *source, int64_t bytes, const char *what)
{
    if (bytes > source->size - source->position)
        return sateen_fail(SATEEN_IO,
                           "the file is truncated: it has %" PRId64 " bytes, but needs %" PRIu64
                           " for %s",
                           source->size, (uint64_t)source->position + (uint64_t)bytes, what);
    source->position += bytes;
    return SATEEN_OK;
}

/* Returns 0, a system's error number, or EOF. */
static int read_piece(int descriptor, char *to, int64_t start, int64_t bytes)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pread(descriptor, to + done, (size_t)(bytes - done), start + done);
        if (count == 0) return EOF;
        if (count < 0 && errno != EINTR) return errno;
        if (count > 0) done += count;
    }
    return 0;
}

/* One thread cannot copy from the system's cache at the speed of memory. Each takes one stretch,
 * which suits the system's reading ahead. */
static int read_with_threads(const sateen_source *source, char *to, int64_t start, int64_t bytes)
{
    int pieces = (int)sateen_min(source->threads, bytes / LEAST_PIECE_BYTES);
    int64_t piece_bytes = sateen_ceil_div(bytes, pieces);
    int descriptor = fileno(source->stream), error = 0;
#pragma omp parallel for num_threads(source->threads) schedule(static, 1)
    for (int64_t at = 0; at < bytes; at += piece_bytes) {
        int own = read_piece(descriptor, to + at, start + at, sateen_min(piece_bytes, bytes - at));
#pragma omp critical(sateen_read_error)
        if (own) error = own;
    }
    return error;
}

static int read_buffered(sateen_source *source, char *to, int64_t start, int64_t bytes)
{
    bool in_place = source->stream_position == start;
    source->stream_position = -1;
    clearerr(source->stream);
    if ((!in_place && fseeko(source->stream, start, SEEK_SET) != 0) ||
        fread(to, 1, (size_t)bytes, source->stream) != (size_t)bytes)
        return feof(source->stream) ? EOF : errno;
    source->stream_position = start + bytes;
    return 0;
}

sateen_status sateen_source_read(sateen_source *source, void *to, int64_t bytes, const char *what)
{
    int64_t start = source->position;
    SATEEN_TRY(sateen_source_skip(source, bytes, what));
    bool is_shared = source->threads > 1 && bytes / LEAST_PIECE_BYTES > 1;
    int error = is_shared ? read_with_threads(source, to, start, bytes)
                          : read_buffered(source, to, start, bytes);
    if (error == 0) return SATEEN_OK;
    return sateen_fail(SATEEN_IO, "%s",
                       error == EOF ? "the file was truncated while it was open" : strerror(error));
}
