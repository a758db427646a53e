/* Stencil matrices as the library's own layers see them. */
#ifndef SATEEN_LINALG_STENCIL_H
#define SATEEN_LINALG_STENCIL_H

#include "linalg/kernels/band.h"
#include "linalg/space.h"
#include "sateen/stencil.h"

typedef struct sateen_stencil_cpu sateen_stencil_cpu;
typedef struct sateen_stencil_gpu sateen_stencil_gpu;

struct sateen_stencil {
    sateen_stencil_info info;
    sateen_view view; /* With the ghost rows. */
    sateen_band bands[SATEEN_AXES];
    sateen_band transposed_bands[SATEEN_AXES];
    sateen_halo halo;
    bool owns_data;
    bool read_only;          /* Its strides reach some entry twice. */
    sateen_stencil_cpu *cpu; /* The plans of the context's back end. The other is NULL. */
    sateen_stencil_gpu *gpu;
};

static inline int sateen_slot_count(const sateen_band bands[SATEEN_AXES])
{
    return bands[0].slots * bands[1].slots * bands[2].slots;
}

sateen_operand sateen_stencil_operand(const sateen_stencil *a, bool transposed);
/* Whether the slots of a row follow one another in memory, in row-major order. */
bool sateen_stencil_has_dense_rows(const sateen_stencil *a);
/* Fails if `flags` has any but the allowed ones. */
sateen_status sateen_check_flags(unsigned flags, unsigned allowed);

/* As sateen_vector_comm(). */
static inline sateen_comm *sateen_stencil_comm(const sateen_stencil *a)
{
    return a ? a->halo.comm : NULL;
}

/* Fails unless the matrix exists and can be written. */
sateen_status sateen_stencil_check_output(const sateen_stencil *a, const char *name);
sateen_status sateen_stencil_check_square(const sateen_stencil *a);
/* Refreshes the ghost rows along split axes, unless `flags` says that they are current. */
sateen_status sateen_stencil_fetch_ghosts(sateen_stencil *a, unsigned flags);

/* The back ends. A transposition writes the owned rows of `out`, and destructors accept NULL. */
sateen_status sateen_stencil_cpu_create(sateen_stencil *a);
void sateen_stencil_cpu_destroy(sateen_stencil_cpu *cpu);
sateen_status sateen_stencil_cpu_multiply(const sateen_stencil *a, bool transposed,
                                          const sateen_product *product);
sateen_status sateen_stencil_cpu_transpose(const sateen_stencil *a, bool conjugate,
                                           const sateen_stencil *out);

sateen_status sateen_stencil_gpu_create(sateen_stencil *a);
void sateen_stencil_gpu_destroy(sateen_stencil_gpu *gpu);
sateen_status sateen_stencil_gpu_multiply(const sateen_stencil *a, bool transposed,
                                          const sateen_product *product);
sateen_status sateen_stencil_gpu_transpose(const sateen_stencil *a, bool conjugate,
                                           const sateen_stencil *out);
/* Where the plan keeps the module of kernels/rowwise.cu, once that is needed. */
sateen_cuda_module **sateen_stencil_gpu_rowwise(sateen_stencil_gpu *gpu);

#endif
