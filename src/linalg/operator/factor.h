/* One factor of a Kronecker product, as every rank holds it on the host. */
#ifndef SATEEN_LINALG_OPERATOR_FACTOR_H
#define SATEEN_LINALG_OPERATOR_FACTOR_H

#include "linalg/operator/node.h"

enum { SATEEN_MOST_FACTOR_POINTS = 1 << 29 }; /* In a direction. */

/* Global indices along each of the factor's axes. An unused second one is zero. */
typedef struct {
    int32_t row[2], column[2];
    double complex value;
} sateen_nonzero;

typedef struct {
    int ndim;
    int axes[2];
    int64_t count, capacity;
    sateen_nonzero *entries; /* Repeated places add up. */
    bool is_complex;
} sateen_sparse;

/* `matrix` starts with no entries, and is passed to sateen_sparse_release() in any case. */
sateen_status sateen_sparse_read(const sateen_factor *factor, const sateen_space *domain,
                                 const sateen_space *codomain, sateen_sparse *matrix);
/* Zeros are left out. */
sateen_status sateen_sparse_add(sateen_sparse *matrix, sateen_nonzero entry);
void sateen_sparse_release(sateen_sparse *matrix);

/* Whether the spaces have one point along the matrix's axes, and its one entry then. */
bool sateen_sparse_is_number(const sateen_sparse *matrix, const sateen_space *domain,
                             const sateen_space *codomain);
double complex sateen_sparse_sum(const sateen_sparse *matrix);
sateen_checksum sateen_sparse_checksum(const sateen_sparse *matrix);

/* The most cells between a row and its columns, along the matrix's axis `k`. */
int64_t sateen_sparse_reach(const sateen_sparse *matrix, int k, const sateen_space *domain,
                            const sateen_space *codomain);

/* This rank's rows of the matrix or its transpose, which maps `from` to `to`, in the context's
 * memory. The caller frees `out->re`. Columns that no row reads are outside the table's range. */
sateen_status sateen_sparse_table(const sateen_sparse *matrix, bool transposed,
                                  const sateen_space *from, const sateen_space *to,
                                  sateen_table *out);

/* The product of the factors, whose entries it takes in any case. Collective. */
sateen_status sateen_kronecker_create(sateen_space *domain, sateen_space *codomain,
                                      sateen_status status, int count, sateen_sparse *factors,
                                      sateen_operator **out);

/* How a Kronecker inverse solves along each axis. */
typedef enum { SATEEN_BY_SIZE, SATEEN_BY_SWEEPS, SATEEN_BY_DENSE_INVERSES } sateen_inverse_method;

/* `a` is a Kronecker product, and `faces` as for sateen_operator_invert(). Collective. */
sateen_status sateen_kronecker_invert(sateen_operator *a, unsigned faces,
                                      sateen_inverse_method method, sateen_operator **out);

/* What `self` of a Kronecker product points to. */
typedef struct {
    int count;
    sateen_sparse factors[SATEEN_AXES];  /* Last axis first. */
    sateen_table tables[2][SATEEN_AXES]; /* Plain and transposed, each made when needed. */
    char kind[sizeof "Kronecker (0)(1)(2)"];
} sateen_kronecker;

#endif
