/* Which modes a basis has, and in which order. */
#include "sateen/basis.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/error.h"
#include "runtime/integer.h"
#include "runtime/text.h"

static const char *const type_names[] = {[SATEEN_BASIS_SERENDIPITY] = "serendipity",
                                         [SATEEN_BASIS_TENSOR] = "tensor",
                                         [SATEEN_BASIS_HYBRID] = "hybrid",
                                         [SATEEN_BASIS_GKHYBRID] = "gkhybrid"};

const char *sateen_basis_type_name(sateen_basis_type type)
{
    return (size_t)type < SATEEN_LENGTH(type_names) ? type_names[type] : "unknown";
}

sateen_status sateen_basis_type_from_name(const char *name, sateen_basis_type *out)
{
    if (!name || !out) return sateen_fail(SATEEN_INVALID, "%s is NULL", name ? "out" : "name");
    for (size_t type = 0; type < SATEEN_LENGTH(type_names); type++) {
        if (strcmp(name, type_names[type]) != 0) continue;
        *out = (sateen_basis_type)type;
        return SATEEN_OK;
    }
    const char *nearest = sateen_nearest_name(name, type_names, SATEEN_LENGTH(type_names));
    if (nearest)
        return sateen_fail(SATEEN_INVALID, "there is no basis '%s': did you mean '%s'?", name,
                           nearest);
    return sateen_fail(SATEEN_INVALID,
                       "there is no basis '%s': use serendipity, tensor, hybrid or gkhybrid", name);
}

static bool is_hybrid(const sateen_basis *basis)
{
    return basis->type == SATEEN_BASIS_HYBRID || basis->type == SATEEN_BASIS_GKHYBRID;
}

int sateen_basis_degree(const sateen_basis *basis, int direction)
{
    bool quadratic = (basis->type == SATEEN_BASIS_HYBRID && direction >= basis->cdim) ||
                     (basis->type == SATEEN_BASIS_GKHYBRID && direction == basis->cdim);
    return quadratic ? 2 : basis->order;
}

static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    for (int i = 0; i < exponent; i++) result *= base;
    return result;
}

static sateen_status check_hybrid(const sateen_basis *basis)
{
    const char *name = type_names[basis->type];
    if (basis->order != 1)
        return sateen_fail(SATEEN_INVALID, "the %s basis has only order 1, not %d", name,
                           basis->order);
    if (basis->ndim < 2)
        return sateen_fail(SATEEN_INVALID,
                           "the %s basis needs a configuration and a velocity direction, but "
                           "there is only one direction",
                           name);
    if (basis->cdim < 1 || basis->cdim >= basis->ndim)
        return sateen_fail(SATEEN_INVALID,
                           "the %s basis in %dD needs cdim, the number of configuration "
                           "directions, from 1 to %d, not %d",
                           name, basis->ndim, basis->ndim - 1, basis->cdim);
    return SATEEN_OK;
}

sateen_status sateen_basis_check(const sateen_basis *basis)
{
    if (!basis) return sateen_fail(SATEEN_INVALID, "basis is NULL");
    if ((size_t)basis->type >= SATEEN_LENGTH(type_names))
        return sateen_fail(SATEEN_INVALID, "the basis type is %d, which is no sateen_basis_type",
                           (int)basis->type);
    if (basis->ndim < 1 || basis->ndim > SATEEN_MAX_DIM)
        return sateen_fail(SATEEN_INVALID, "the basis has %d directions: it needs 1 to %d",
                           basis->ndim, SATEEN_MAX_DIM);
    if (is_hybrid(basis)) return check_hybrid(basis);
    if (basis->cdim < 0 || basis->cdim > basis->ndim)
        return sateen_fail(SATEEN_INVALID, "cdim is %d, but the basis has %d directions",
                           basis->cdim, basis->ndim);
    int highest = SATEEN_MAX_ORDER;
    while (power(highest + 1, basis->ndim) > SATEEN_MAX_MODES) highest--;
    if (basis->order < 0 || basis->order > highest)
        return sateen_fail(SATEEN_INVALID, "the order is %d: in %dD it must be 0 to %d",
                           basis->order, basis->ndim, highest);
    return SATEEN_OK;
}

static int binomial(int n, int k)
{
    int result = 1;
    for (int i = 1; i <= k; i++) result = result * (n - k + i) / i;
    return result;
}

int sateen_basis_size(const sateen_basis *basis)
{
    int ndim = basis->ndim, order = basis->order;
    if (basis->type == SATEEN_BASIS_HYBRID) return (2 + ndim - basis->cdim) << (ndim - 1);
    if (basis->type == SATEEN_BASIS_GKHYBRID) return 3 << (ndim - 1);
    if (basis->type == SATEEN_BASIS_TENSOR || order == 0) return (int)power(order + 1, ndim);
    int size = 0;
    /* Choose the directions that are more than linear, and share the order among them. */
    for (int curved = 0; curved <= ndim && 2 * curved <= order; curved++)
        size += binomial(ndim, curved) * binomial(order - curved, curved) << (ndim - curved);
    return size;
}

enum { DEGREE_BITS = 4 };
_Static_assert(SATEEN_MAX_ORDER < 1 << DEGREE_BITS, "a degree must fit its bits of a sort key");

/* From the top: the total degree, the degrees from largest to smallest, the degrees reversed. */
static uint64_t sort_key(const int *degrees, int ndim, int order)
{
    int occurrences[SATEEN_MAX_ORDER + 1] = {0};
    uint64_t key = 0;
    for (int j = 0; j < ndim; j++) {
        key += (uint64_t)degrees[j];
        occurrences[degrees[j]]++;
    }
    for (int degree = order; degree >= 0; degree--)
        for (int i = 0; i < occurrences[degree]; i++) key = key << DEGREE_BITS | (uint64_t)degree;
    for (int j = ndim - 1; j >= 0; j--) key = key << DEGREE_BITS | (uint64_t)degrees[j];
    return key;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Lists the serendipity or tensor modes of the basis's order, and returns how many there are. */
static int sorted_modes(const sateen_basis *basis, uint8_t (*modes)[SATEEN_MAX_DIM])
{
    uint64_t keys[SATEEN_MAX_MODES];
    int count = 0, tuples = (int)power(basis->order + 1, basis->ndim);
    int degrees[SATEEN_MAX_DIM + 1] = {0};
    for (int tuple = 0; tuple < tuples; tuple++) {
        int superlinear = 0;
        for (int j = 0; j < basis->ndim; j++) superlinear += degrees[j] >= 2 ? degrees[j] : 0;
        if (basis->type == SATEEN_BASIS_TENSOR || superlinear <= basis->order)
            keys[count++] = sort_key(degrees, basis->ndim, basis->order);
        for (int j = 0; ++degrees[j] > basis->order && j < basis->ndim; j++) degrees[j] = 0;
    }
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    memset(modes, 0, (size_t)count * sizeof *modes);
    for (int k = 0; k < count; k++)
        for (int j = 0; j < basis->ndim; j++)
            modes[k][j] = keys[k] >> (DEGREE_BITS * j) & ((1 << DEGREE_BITS) - 1);
    return count;
}

void sateen_basis_modes(const sateen_basis *basis, uint8_t (*degrees)[SATEEN_MAX_DIM])
{
    int sorted = sorted_modes(basis, degrees), count = sorted;
    for (int j = 0; j < basis->ndim; j++) {
        if (sateen_basis_degree(basis, j) == basis->order) continue;
        for (int k = 0; k < sorted; k++) { /* A hybrid's quadratic direction. */
            if (degrees[k][j] != 0) continue;
            memcpy(degrees[count], degrees[k], sizeof *degrees);
            degrees[count++][j] = 2;
        }
    }
}
