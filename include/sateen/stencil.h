/** Banded tensor-product matrices in Psydac's layout, and packed snapshots of them.
 *
 *  The array has the shape of a codomain vector, ghosts included, and then one axis of slots for
 *  each direction. With the matrix's pads q and the shifts m_d and m_c of domain and codomain,
 *  a row has L + q + 1 slots, where L = max(q, m_d (q div m_c)), and slot d of row i is column
 *  j = m_d (i div m_c) - L + d. With shifts 1 that is i - q + d.
 *
 *  Slots whose column lies beyond an open end are spurious, and those with i - m_c (j div m_d) > q
 *  are dead. No result depends on either, or on ghosts beyond an open end. */
#ifndef SATEEN_STENCIL_H
#define SATEEN_STENCIL_H

#include "sateen/vector.h"

typedef struct sateen_stencil sateen_stencil;
typedef struct sateen_packed sateen_packed;

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    /** The extents of the slot axes, at most 255, from which the matrix's pads follow. Default: the
     * most that the spaces' pads allow. */
    int64_t diagonals[SATEEN_SPACE_DIM];
    /** The caller's array, as for sateen_vector_wrap(). Default: a new array of zeros. */
    double *data;
    const int64_t *strides; /**< Of the row axes and then the slot axes. Default: row-major. */
} sateen_stencil_options;
#define SATEEN_STENCIL_OPTIONS(...) SATEEN_OPTIONS(sateen_stencil_options, __VA_ARGS__)

/** The number of slots in a direction where a matrix has these pads and its spaces these shifts,
 *  or -1 if no space has them. */
SATEEN_API int64_t sateen_stencil_diagonal_count(int64_t pads, int64_t domain_shift,
                                                 int64_t codomain_shift);

/** A matrix from `domain` to `codomain`, which agree in context, communicator, type, pads, periods
 *  and first owned cell. NULL options mean all defaults. Collective. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_stencil_create(sateen_space *domain, sateen_space *codomain,
                                               const sateen_stencil_options *options,
                                               sateen_stencil **out);
SATEEN_API void sateen_stencil_destroy(sateen_stencil *a);

typedef struct {
    sateen_space *domain, *codomain;
    int64_t pads[SATEEN_SPACE_DIM];
    int64_t diagonals[SATEEN_SPACE_DIM];
    double *data;
    int64_t strides[2 * SATEEN_SPACE_DIM]; /**< The first 2 ndim are used. */
} sateen_stencil_info;
SATEEN_API const sateen_stencil_info *sateen_stencil_describe(const sateen_stencil *a);

/** Flags of products and transposes, to be joined with |. */
enum {
    SATEEN_TRANSPOSE = 1, /**< Take the transpose of the matrix, without forming it. */
    SATEEN_CONJUGATE = 2, /**< Take the conjugates of its entries. Alone, this is Psydac's vdot. */
    /** The ghosts of the input vector are current, so ranks need not exchange them. */
    SATEEN_VECTOR_GHOSTS_CURRENT = 4,
    /** The same for the matrix's ghost rows, which only transposes read. */
    SATEEN_MATRIX_GHOSTS_CURRENT = 8,
};

/** y = A x on the owned points. The ghosts of y are left alone. Those of x are read, and first
 *  refreshed, only in directions that are split among ranks. The bits depend on neither the thread
 *  count nor the split. It allocates and compiles nothing. Collective. */
SATEEN_API sateen_status sateen_stencil_dot(sateen_stencil *a, sateen_vector *x, sateen_vector *y);
/** The same for y = alpha A x + beta y, with flags. If beta is zero, y is not read. */
SATEEN_API sateen_status sateen_stencil_apply(sateen_stencil *a, unsigned flags,
                                              sateen_scalar alpha, sateen_vector *x,
                                              sateen_scalar beta, sateen_vector *y);

/** Writes the transpose to the owned rows of `out`, which has the spaces exchanged and the same
 *  pads, with zero in spurious and dead slots. SATEEN_CONJUGATE gives the adjoint. Collective. */
SATEEN_API sateen_status sateen_stencil_transpose(sateen_stencil *a, unsigned flags,
                                                  sateen_stencil *out);
/** The same into a new matrix. */
SATEEN_API sateen_status sateen_stencil_create_transpose(sateen_stencil *a, unsigned flags,
                                                         sateen_stencil **out);

/** As for vectors, with all slots of a row. Collective. */
SATEEN_API sateen_status sateen_stencil_update_ghosts(sateen_stencil *a);
SATEEN_API sateen_status sateen_stencil_assemble(sateen_stencil *a);

/** B = alpha B, B = conj(B), and B = alpha A + beta B, ghost rows included. A has the same spaces
 *  and at most the pads of B. An operand whose factor is zero is not read. */
SATEEN_API sateen_status sateen_stencil_scale(sateen_scalar alpha, sateen_stencil *b);
SATEEN_API sateen_status sateen_stencil_conjugate(sateen_stencil *b);
SATEEN_API sateen_status sateen_stencil_axpby(sateen_scalar alpha, const sateen_stencil *a,
                                              sateen_scalar beta, sateen_stencil *b);
/** out = alpha A + beta B, where `out` has the pads of B and overlaps neither. One pass if it has
 *  the strides of B too, and A has those pads. */
SATEEN_API sateen_status sateen_stencil_sum(sateen_scalar alpha, const sateen_stencil *a,
                                            sateen_scalar beta, const sateen_stencil *b,
                                            sateen_stencil *out);

/** Flags of sateen_stencil_diagonal(), applied in this order. */
enum {
    /** Add the slots that wrap onto the diagonal in a short periodic direction. This gives the
     *  diagonal of the dense matrix; without it, the result is Psydac's. */
    SATEEN_DIAGONAL_WRAPPED = 1,
    SATEEN_DIAGONAL_INVERSE = 2,
    SATEEN_DIAGONAL_SQRT = 4,
};
/** Writes the slot with j = i of each owned row of a square matrix to a codomain vector. */
SATEEN_API sateen_status sateen_stencil_diagonal(const sateen_stencil *a, unsigned flags,
                                                 sateen_vector *out);

/** Set or add `count` entries, in order, and wait. The host arrays hold global indices,
 *  `rows[entry][direction]` and the same for columns, and values of the matrix's type.
 *  Where several slots wrap onto a column, their sum is set. Rows must be owned, except that
 *  additions may go to upper ghost rows, for sateen_stencil_assemble(). */
SATEEN_API sateen_status sateen_stencil_set(sateen_stencil *a, int64_t count, const int64_t *rows,
                                            const int64_t *columns, const double *values);
SATEEN_API sateen_status sateen_stencil_add(sateen_stencil *a, int64_t count, const int64_t *rows,
                                            const int64_t *columns, const double *values);

/** Writes a row-major host array of the owned rows by all columns, both numbered row-major. */
SATEEN_API sateen_status sateen_stencil_to_dense(const sateen_stencil *a, double *host);

/** The same rows and columns on the host, with columns in rising order and no zeros. */
typedef struct {
    int64_t rows, columns;
    int64_t *row_starts; /**< rows + 1 positions in the next two arrays. */
    int64_t *column_indices;
    double *values; /**< Of the matrix's type. */
} sateen_csr;
/** The caller passes `out` to sateen_csr_release(). On failure it is zeroed. */
SATEEN_API sateen_status sateen_stencil_to_csr(const sateen_stencil *a, sateen_csr *out);
SATEEN_API void sateen_csr_release(sateen_csr *csr);

typedef enum { SATEEN_GENERAL = 0, SATEEN_SYMMETRIC, SATEEN_HERMITIAN } sateen_symmetry;

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    sateen_symmetry symmetry; /**< If declared, it is checked, and half the entries are kept. */
    /** SATEEN_TRANSPOSE packs the transpose. SATEEN_MATRIX_GHOSTS_CURRENT holds at each refresh. */
    unsigned flags;
    /** How far mirrored entries may differ, relative to the largest slot in each of their two rows.
     *  Default: 1e-12. */
    double tolerance;
} sateen_packed_options;
#define SATEEN_PACKED_OPTIONS(...) SATEEN_OPTIONS(sateen_packed_options, __VA_ARGS__)

/** A snapshot for repeated products, with one array for each diagonal that is not all zero. Slots
 *  that wrap onto one column are merged. It does not follow later changes to `a`, and may outlive
 *  it. NULL options mean all defaults. Collective, and waits. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_packed_create(sateen_stencil *a,
                                              const sateen_packed_options *options,
                                              sateen_packed **out);
/** Takes the entries of a matrix of the same spaces and pads. The storage moves only if the set of
 *  non-zero diagonals changes. On failure the snapshot is as it was. Collective, and waits. */
SATEEN_API sateen_status sateen_packed_refresh(sateen_packed *packed, sateen_stencil *a);
SATEEN_API void sateen_packed_destroy(sateen_packed *packed);

typedef struct {
    sateen_space *domain, *codomain;
    sateen_symmetry symmetry;
    int64_t diagonals;        /**< Those that a product applies. */
    int64_t stored_diagonals; /**< With shifts, each has one entry for each cell. */
    size_t bytes;
    int64_t generation; /**< Rises when the storage moves, which outdates a recorded CUDA graph. */
} sateen_packed_info;
SATEEN_API const sateen_packed_info *sateen_packed_describe(const sateen_packed *packed);

/** As sateen_stencil_dot() and sateen_stencil_apply(). SATEEN_TRANSPOSE needs a declared symmetry;
 *  otherwise pack the transpose. */
SATEEN_API sateen_status sateen_packed_dot(sateen_packed *packed, sateen_vector *x,
                                           sateen_vector *y);
SATEEN_API sateen_status sateen_packed_apply(sateen_packed *packed, unsigned flags,
                                             sateen_scalar alpha, sateen_vector *x,
                                             sateen_scalar beta, sateen_vector *y);

#endif
