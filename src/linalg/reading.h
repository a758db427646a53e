/* Reading some diagonals of a matrix for a snapshot, on the matrix's device. */
#ifndef SATEEN_LINALG_READING_H
#define SATEEN_LINALG_READING_H

#include "linalg/kernels/reading.h"
#include "linalg/rowwise.h"

/* A class of slots in the rows of one phase. */
typedef struct {
    int phase[SATEEN_AXES], slot[SATEEN_AXES];
    int begin[SATEEN_AXES], end[SATEEN_AXES]; /* The cells at which it is stored. */
    int64_t entries;                          /* Where, for the first owned cell. */
} sateen_diagonal;

typedef struct {
    bool transposed;  /* The diagonals are those of the matrix's transpose. */
    bool mirrored;    /* It is square, and they may extend into its ghost rows. */
    const int *order; /* Of the axes in the storage, with the fastest last. */
    const sateen_diagonal *diagonals;
    int count;
    const int *begin, *end; /* The cells that some diagonal holds. */
} sateen_reading_request;

typedef enum { SATEEN_SURVEY, SATEEN_CHECK, SATEEN_PACK, SATEEN_READING_KINDS } sateen_reading_kind;

/* It serves any matrix of the same spaces and pads. */
typedef struct {
    sateen_context *ctx;
    bool transposed;
    sateen_reading_args args; /* The owner adds what its kinds of pass need. */
    sateen_cuda_module *module;
    sateen_cuda_kernel kernels[SATEEN_READING_KINDS];
} sateen_reading;

/* Close the reading even after a failure. */
sateen_status sateen_reading_open(const sateen_stencil *a, const sateen_reading_request *request,
                                  sateen_reading *reading);
/* Accepts a zeroed reading. */
void sateen_reading_close(sateen_reading *reading);
/* Queues one pass over all cells. */
sateen_status sateen_reading_run(const sateen_reading *reading, sateen_reading_kind kind,
                                 const sateen_stencil *a);

void sateen_read_on_cpu(const sateen_reading_args *args, sateen_reading_kind kind, int threads);

#endif
