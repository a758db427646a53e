/* Operators as the library's own layers see them: trees whose nodes add steps to programs. */
#ifndef SATEEN_LINALG_OPERATOR_NODE_H
#define SATEEN_LINALG_OPERATOR_NODE_H

#include "linalg/operator/steps.h"
#include "sateen/operator.h"

enum {
    SATEEN_MOST_BLOCKS = 64,
    SATEEN_PRODUCT_FLAGS = SATEEN_TRANSPOSE | SATEEN_CONJUGATE,
    SATEEN_UNKNOWN_REACH = 1 << 30,
};

/* y += factor A x, where `flags` changes A. There is an operand for each block. */
typedef struct {
    sateen_program *program;
    unsigned flags;
    double complex factor;
    const sateen_masked *x, *y;
} sateen_product_request;

typedef struct {
    const char *kind;
    void (*add_steps)(sateen_operator *a, const sateen_product_request *request);
    /* The others may be NULL. */
    void (*destroy)(sateen_operator *a);
    /* The inverse on the points that `faces` (by block) keep. Collective. */
    sateen_status (*invert)(sateen_operator *a, const unsigned *faces, sateen_operator **out);
    /* Writes the diagonal, which is otherwise found from products. Collective. */
    sateen_status (*diagonal)(sateen_operator *a, sateen_vector *const *out);
} sateen_operator_type;

/* A weighted sum of numbers that all ranks must give alike, and the sum of their magnitudes. */
typedef struct {
    double complex sum;
    double size;
} sateen_checksum;
void sateen_checksum_add(sateen_checksum *checksum, uint64_t place, double complex value);

struct sateen_operator {
    sateen_operator_info info;
    const sateen_operator_type *type;
    void *self;
    sateen_arena arena; /* Lasts as long as the operator. */
    int operand_count;
    sateen_operator **operands; /* Some may be NULL. */
    /* If set, the operator only masks these faces of each block, which are numbered by axis. */
    const unsigned *faces;
    int64_t reach[SATEEN_AXES]; /* The most cells between a row and a column that it holds. */
    int64_t most_points;        /* Of any space in the tree. */
    int64_t nodes, depth;
    sateen_checksum checksums[SATEEN_AXES]; /* Of this node alone. A factor's is at its axis. */
    sateen_program *programs[SATEEN_PRODUCT_FLAGS + 1];
    int64_t references;
};

static inline sateen_comm *sateen_space_comm(const sateen_space *space)
{
    return space ? space->options.comm : NULL;
}

static inline sateen_comm *sateen_spaces_comm(sateen_spaces list)
{
    return list.count > 0 && list.spaces ? sateen_space_comm(list.spaces[0]) : NULL;
}

static inline sateen_comm *sateen_operator_comm(const sateen_operator *a)
{
    return a ? sateen_spaces_comm(a->info.domain) : NULL;
}

/* The spaces of x and of y in a product with these flags. */
static inline sateen_spaces sateen_operator_input(const sateen_operator *a, unsigned flags)
{
    return flags & SATEEN_TRANSPOSE ? a->info.codomain : a->info.domain;
}

static inline sateen_spaces sateen_operator_output(const sateen_operator *a, unsigned flags)
{
    return sateen_operator_input(a, flags ^ SATEEN_TRANSPOSE);
}

static inline double complex sateen_complex_at(const double *entry, int parts)
{
    return parts == 1 ? *entry : *(const double complex *)entry;
}

/* A constructor starts with this, which checks the spaces and zeroes `self_bytes` at `self`. */
sateen_status sateen_operator_start(const sateen_operator_type *type, size_t self_bytes,
                                    sateen_spaces domain, sateen_spaces codomain,
                                    sateen_operator **a);
/* Keeps operands alive, and takes the greatest of their reaches. */
sateen_status sateen_operator_adopt(sateen_operator *a, int count,
                                    sateen_operator *const *operands);
/* And ends with this, which agrees on the status and the checksums, and gives `a` to the caller or
 * destroys it. */
sateen_status sateen_operator_deliver(sateen_comm *comm, sateen_status status, sateen_operator *a,
                                      sateen_operator **out);

/* Fails, naming the block, unless the lists hold the same spaces. */
sateen_status sateen_spaces_check_same(sateen_spaces a, const char *a_name, sateen_spaces b,
                                       const char *b_name);
sateen_status sateen_operator_check_square(const sateen_operator *a, const char *name);
sateen_status sateen_operator_check_flags(const sateen_operator *a, unsigned flags);
/* Fails unless the vectors are of these spaces. Outputs must be writable, and must not overlap. */
sateen_status sateen_blocks_check(sateen_blocks blocks, const char *name, bool is_output,
                                  sateen_spaces spaces, const char *spaces_name);

/* Fails if checked vectors overlap the entries of any diagonal in the tree. */
sateen_status sateen_operator_check_output(const sateen_operator *a, sateen_blocks out,
                                           const char *name);

/* Adds the steps of y = A x for the arrays from `first_x` and from `first_y` on. */
void sateen_operator_add_product(sateen_operator *a, unsigned flags, sateen_program *program,
                                 int first_x, int first_y);

/* A diagonal operator that owns its entries, which `change` makes from those of `entries` and of
 * `others`. That list may be NULL. Waits. */
typedef double complex sateen_entry_change(double complex entry, double complex other);
sateen_status sateen_operator_changed_diagonal(sateen_blocks entries, sateen_vector *const *others,
                                               sateen_entry_change *change, sateen_operator **out);
double complex sateen_reciprocal_or_zero(double complex entry, double complex other);

/* As sateen_operator_inverse() and sateen_operator_get_diagonal(), for checked arguments. */
sateen_status sateen_operator_invert(sateen_operator *a, const unsigned *faces,
                                     sateen_operator **out);
sateen_status sateen_operator_write_diagonal(sateen_operator *a, sateen_vector *const *out);
sateen_status sateen_operator_probe_diagonal(sateen_operator *a, sateen_vector *const *out);
/* Term by term, for a sum, whose `self` holds the factors. */
sateen_status sateen_operator_write_sum_diagonal(sateen_operator *a, sateen_vector *const *out);

#endif
