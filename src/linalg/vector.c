#include <math.h>
#include <stdlib.h>

#include "linalg/space.h"

static sateen_status make_vector(sateen_space *space, double *data, const int64_t *strides,
                                 sateen_vector **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    if (!space) return sateen_fail(SATEEN_INVALID, "space is NULL");
    sateen_vector *x = calloc(1, sizeof *x);
    sateen_status status = x ? sateen_space_view(space, NULL, data, strides, &x->view)
                             : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a vector handle");
    if (status != SATEEN_OK) {
        free(x);
        if (status == SATEEN_NO_MEMORY && space->options.comm)
            sateen_notice_post(space->options.comm->notice, status);
        return status;
    }
    x->space = sateen_space_retain(space);
    x->owned = sateen_view_owned(x->view, space->axes);
    x->owns_data = !data;
    x->read_only = sateen_view_repeats_entries(&x->view);
    *out = x;
    return SATEEN_OK;
}

sateen_status sateen_vector_create(sateen_space *space, sateen_vector **out)
{
    return make_vector(space, NULL, NULL, out);
}

sateen_status sateen_vector_wrap(sateen_space *space, double *data, const int64_t *strides,
                                 sateen_vector **out)
{
    if (data) return make_vector(space, data, strides, out);
    if (out) *out = NULL;
    return sateen_fail(SATEEN_INVALID, "data is NULL");
}

void sateen_vector_destroy(sateen_vector *x)
{
    if (!x) return;
    if (x->owns_data) sateen_free(x->space->ctx, x->view.data);
    sateen_space_destroy(x->space);
    free(x);
}

sateen_space *sateen_vector_space(const sateen_vector *x)
{
    return x->space;
}

double *sateen_vector_data(const sateen_vector *x)
{
    return x->view.data;
}

sateen_status sateen_vector_check_input(const sateen_vector *x, const char *name,
                                        const sateen_space *space, const char *space_name)
{
    if (!x) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    return sateen_space_check_same(x->space, name, space, space_name);
}

static sateen_status check_writable(const sateen_vector *y, const char *name)
{
    if (!y) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    if (!y->read_only) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "%s cannot be written: its strides repeat entries", name);
}

sateen_status sateen_vector_check_output(const sateen_vector *y, const char *name,
                                         const sateen_space *space, const char *space_name)
{
    SATEEN_TRY(check_writable(y, name));
    return sateen_space_check_same(y->space, name, space, space_name);
}

sateen_status sateen_vector_upload(sateen_vector *x, const double *host)
{
    SATEEN_TRY(check_writable(x, "x"));
    if (!host) return sateen_fail(SATEEN_INVALID, "host is NULL");
    return sateen_view_upload(x->space->tools, &x->owned, host);
}

sateen_status sateen_vector_download(const sateen_vector *x, double *host)
{
    if (!x || !host) return sateen_fail(SATEEN_INVALID, "%s is NULL", x ? "host" : "x");
    return sateen_view_download(x->space->tools, &x->owned, host);
}

sateen_status sateen_vector_update_ghosts(sateen_vector *x)
{
    sateen_status status = check_writable(x, "x");
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_vector_comm(x), status);
    return sateen_halo_update(&x->space->halo, &x->view);
}

sateen_status sateen_vector_assemble(sateen_vector *x)
{
    sateen_status status = check_writable(x, "x");
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_vector_comm(x), status);
    return sateen_halo_assemble(&x->space->halo, &x->view);
}

static sateen_status combine(sateen_scalar alpha, const sateen_vector *x, bool conjugate,
                             sateen_scalar beta, sateen_vector *y)
{
    SATEEN_TRY(check_writable(y, "y"));
    SATEEN_TRY(sateen_vector_check_input(x, "x", y->space, "y"));
    SATEEN_TRY(sateen_space_check_scalar(y->space, alpha, "alpha"));
    SATEEN_TRY(sateen_space_check_scalar(y->space, beta, "beta"));
    if (!sateen_views_equal(&x->view, &y->view) && sateen_views_overlap(&x->view, &y->view))
        return sateen_fail(SATEEN_INVALID, "y overlaps x");
    return sateen_view_combine(y->space->tools, alpha, &x->view, conjugate, beta, &y->view);
}

sateen_status sateen_vector_copy(const sateen_vector *x, sateen_vector *y)
{
    return combine(SATEEN_SCALAR(1), x, false, SATEEN_SCALAR(0), y);
}

sateen_status sateen_vector_conjugate(const sateen_vector *x, sateen_vector *y)
{
    return combine(SATEEN_SCALAR(1), x, true, SATEEN_SCALAR(0), y);
}

sateen_status sateen_vector_scale(sateen_scalar alpha, sateen_vector *y)
{
    return combine(alpha, y, false, SATEEN_SCALAR(0), y);
}

sateen_status sateen_vector_axpy(sateen_scalar alpha, const sateen_vector *x, sateen_vector *y)
{
    return combine(alpha, x, false, SATEEN_SCALAR(1), y);
}

sateen_status sateen_vector_axpby(sateen_scalar alpha, const sateen_vector *x, sateen_scalar beta,
                                  sateen_vector *y)
{
    return combine(alpha, x, false, beta, y);
}

sateen_status sateen_vector_sum(sateen_scalar alpha, const sateen_vector *x, sateen_scalar beta,
                                const sateen_vector *y, sateen_vector *out)
{
    SATEEN_TRY(check_writable(out, "out"));
    SATEEN_TRY(sateen_vector_check_input(x, "x", out->space, "out"));
    SATEEN_TRY(sateen_vector_check_input(y, "y", out->space, "out"));
    SATEEN_TRY(sateen_space_check_scalar(out->space, alpha, "alpha"));
    SATEEN_TRY(sateen_space_check_scalar(out->space, beta, "beta"));
    if (sateen_views_overlap(&x->view, &out->view) || sateen_views_overlap(&y->view, &out->view))
        return sateen_fail(SATEEN_INVALID, "out overlaps x or y");
    return sateen_view_sum(out->space->tools, alpha, &x->view, beta, &y->view, &out->view);
}

static sateen_status check_pair(const sateen_vector *x, const sateen_vector *y)
{
    if (!x) return sateen_fail(SATEEN_INVALID, "x is NULL");
    return sateen_vector_check_input(y, "y", x->space, "x");
}

static sateen_status scaled_inner(const sateen_vector *x, const sateen_vector *y, double scale,
                                  sateen_scalar *out)
{
    sateen_space *space = x->space;
    sateen_status status =
        sateen_view_inner(space->tools, &x->owned, &y->owned, scale, space->result);
    if (status == SATEEN_OK && space->ctx->cuda) status = sateen_cuda_synchronize(space->ctx->cuda);
    if (status != SATEEN_OK) return sateen_comm_agree(space->options.comm, status);
    SATEEN_TRY(sateen_comm_sum(space->options.comm, NULL, (double *)space->result, 2));
    *out = *space->result;
    return SATEEN_OK;
}

sateen_status sateen_vector_inner(const sateen_vector *x, const sateen_vector *y,
                                  sateen_scalar *out)
{
    sateen_status status = out ? check_pair(x, y) : sateen_fail(SATEEN_INVALID, "out is NULL");
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_vector_comm(x ? x : y), status);
    return scaled_inner(x, y, 1, out);
}

static sateen_status queue_own_inners(int count, const sateen_vector *const *x,
                                      const sateen_vector *const *y, sateen_scalar *results)
{
    if (count < 1) return sateen_fail(SATEEN_INVALID, "count is %d: it must be positive", count);
    if (!x || !y) return sateen_fail(SATEEN_INVALID, "%s is NULL", x ? "y" : "x");
    for (int k = 0; k < count; k++) {
        SATEEN_TRY(check_pair(x[k], y[k]));
        if (x[k]->space->ctx != x[0]->space->ctx ||
            x[k]->space->options.comm != x[0]->space->options.comm)
            return sateen_fail(SATEEN_INVALID, "x[%d] and x[0] differ in context or communicator",
                               k);
    }
    const sateen_space *first = x[0]->space;
    SATEEN_TRY(sateen_check_memory(first->ctx, results, count * sizeof *results, "results"));
    for (int k = 0; k < count; k++)
        SATEEN_TRY(
            sateen_view_inner(x[k]->space->tools, &x[k]->owned, &y[k]->owned, 1, &results[k]));
    return SATEEN_OK;
}

sateen_status sateen_vector_queue_inners(int count, const sateen_vector *const *x,
                                         const sateen_vector *const *y, sateen_scalar *results)
{
    sateen_status status = queue_own_inners(count, x, y, results);
    sateen_comm *comm = count > 0 && x ? sateen_vector_comm(x[0]) : NULL;
    if (!comm || status != SATEEN_OK) return sateen_comm_agree(comm, status);
    return sateen_comm_sum(comm, x[0]->space->ctx, (double *)results, 2 * (int64_t)count);
}

sateen_status sateen_vector_norm(const sateen_vector *x, double *out)
{
    const double least_exact_sum = 0x1p-900, rescaling = 0x1p600;
    if (!x || !out)
        return sateen_comm_fail(sateen_vector_comm(x), SATEEN_INVALID,
                                x ? "out is NULL" : "x is NULL");
    sateen_scalar squares;
    SATEEN_TRY(scaled_inner(x, x, 1, &squares));
    double scale = isinf(squares.re) ? 1 / rescaling : squares.re < least_exact_sum ? rescaling : 1;
    if (scale != 1) SATEEN_TRY(scaled_inner(x, x, scale, &squares));
    *out = sqrt(squares.re) / scale;
    return SATEEN_OK;
}
