/** Spaces of coefficients on a grid of 1 to 3 directions, and their vectors.
 *
 *  A vector's array holds the owned points and `shifts[j] * pads[j]` ghosts at both ends of each
 *  direction j, as in Psydac. Work is queued on the space's context. Calls marked as collective
 *  must be made by all ranks of the space's communicator. Bad input leaves outputs untouched. */
#ifndef SATEEN_VECTOR_H
#define SATEEN_VECTOR_H

#include "sateen/comm.h"

#define SATEEN_SPACE_DIM 3
#define SATEEN_MAX_PADS 127
#define SATEEN_MAX_SHIFT 32

typedef struct sateen_space sateen_space;
typedef struct sateen_vector sateen_vector;

/** An entry is a double, or two of them with the real part first. */
typedef enum { SATEEN_REAL = 0, SATEEN_COMPLEX } sateen_scalar_type;

/** A factor or a result. `im` must be zero where the entries are real. */
typedef struct {
    double re, im;
} sateen_scalar;
#define SATEEN_SCALAR(...) ((sateen_scalar){.re = __VA_ARGS__})

/** Zero selects a field's default. */
typedef struct {
    size_t struct_size;
    int ndim;                         /**< Required, 1 to 3. */
    sateen_scalar_type type;          /**< Default: real. */
    int64_t points[SATEEN_SPACE_DIM]; /**< Required: the global number of coefficients. */
    int64_t pads[SATEEN_SPACE_DIM];   /**< The widest reach of a matrix, usually the degree. */
    int64_t shifts[SATEEN_SPACE_DIM]; /**< Coefficients in a cell. Default: 1. */
    bool periodic[SATEEN_SPACE_DIM];
    /** This rank's points: 1 to 2^30 in each direction, from a multiple of the shift on.
     *  Default: all, or this rank's share by sateen_comm_split(). Each cut crosses the whole grid.
     *  With only some points and no communicator, the caller keeps ghosts current. */
    sateen_box owned;
    sateen_comm *comm; /**< Borrowed for the life of the space. Default: none. */
} sateen_space_options;
#define SATEEN_SPACE_OPTIONS(...) SATEEN_OPTIONS(sateen_space_options, __VA_ARGS__)

/** Collective. On failure `*out` is NULL. */
SATEEN_API sateen_status sateen_space_create(sateen_context *ctx,
                                             const sateen_space_options *options,
                                             sateen_space **out);
/** The space lasts until its vectors and matrices are destroyed too. */
SATEEN_API void sateen_space_destroy(sateen_space *space);
/** The space's options, with the defaults filled in. */
SATEEN_API const sateen_space_options *sateen_space_describe(const sateen_space *space);
SATEEN_API sateen_context *sateen_space_context(const sateen_space *space);
/** The global indices that a vector's array holds: the owned ones and the ghosts. */
SATEEN_API sateen_box sateen_space_layout(const sateen_space *space);

/** A vector of zeros in a row-major array of its own. */
SATEEN_API sateen_status sateen_vector_create(sateen_space *space, sateen_vector **out);
/** A vector over the caller's array, which is borrowed and read afresh at each call. `data` is
 *  the first entry, which is a ghost if there are any. `strides` counts entries, not bytes, and
 *  may be negative; NULL means row-major. Complex entries on a GPU are aligned to 16 bytes. */
SATEEN_API sateen_status sateen_vector_wrap(sateen_space *space, double *data,
                                            const int64_t *strides, sateen_vector **out);
SATEEN_API void sateen_vector_destroy(sateen_vector *x);
SATEEN_API sateen_space *sateen_vector_space(const sateen_vector *x);
SATEEN_API double *sateen_vector_data(const sateen_vector *x);

/** Copy the owned entries from and to a row-major host array without ghosts, and wait. */
SATEEN_API sateen_status sateen_vector_upload(sateen_vector *x, const double *host);
SATEEN_API sateen_status sateen_vector_download(const sateen_vector *x, double *host);

/** Gives each ghost its owner's value, or zero beyond an open end. Collective. */
SATEEN_API sateen_status sateen_vector_update_ghosts(sateen_vector *x);
/** Adds the upper ghosts to their owners, and then zeroes all ghosts. Collective. */
SATEEN_API sateen_status sateen_vector_assemble(sateen_vector *x);

/** These act on whole arrays, so ghosts that are current stay so. `x` may be `y` itself, but must
 *  not overlap it otherwise. An operand whose factor is zero is not read. */
SATEEN_API sateen_status sateen_vector_copy(const sateen_vector *x, sateen_vector *y);
SATEEN_API sateen_status sateen_vector_conjugate(const sateen_vector *x, sateen_vector *y);
SATEEN_API sateen_status sateen_vector_scale(sateen_scalar alpha, sateen_vector *y);
/** y += alpha x, and y = alpha x + beta y. */
SATEEN_API sateen_status sateen_vector_axpy(sateen_scalar alpha, const sateen_vector *x,
                                            sateen_vector *y);
SATEEN_API sateen_status sateen_vector_axpby(sateen_scalar alpha, const sateen_vector *x,
                                             sateen_scalar beta, sateen_vector *y);
/** out = alpha x + beta y, where `out` overlaps neither. One pass if it has the strides of `y`. */
SATEEN_API sateen_status sateen_vector_sum(sateen_scalar alpha, const sateen_vector *x,
                                           sateen_scalar beta, const sateen_vector *y,
                                           sateen_vector *out);

/** The sum of conj(x) y over the owned entries of all ranks. Collective, and waits. The bits
 *  depend on neither the thread count nor the strides, unless both vectors are in Fortran order. */
SATEEN_API sateen_status sateen_vector_inner(const sateen_vector *x, const sateen_vector *y,
                                             sateen_scalar *out);
/** Queues `count` inner products on one context and communicator, with one message for all.
 *  `results` is in the context's memory. Collective. On one rank it does not wait. */
SATEEN_API sateen_status sateen_vector_queue_inners(int count, const sateen_vector *const *x,
                                                    const sateen_vector *const *y,
                                                    sateen_scalar *results);
/** The 2-norm, also where squares overflow or underflow. Collective, and waits. */
SATEEN_API sateen_status sateen_vector_norm(const sateen_vector *x, double *out);

#endif
