/* Scaling and sums of stencil matrices. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "linalg/stencil.h"
#include "runtime/integer.h"

static sateen_status rescale(sateen_scalar alpha, bool conjugate, sateen_stencil *b)
{
    SATEEN_TRY(sateen_stencil_check_output(b, "the matrix"));
    SATEEN_TRY(sateen_space_check_scalar(b->info.domain, alpha, "the factor"));
    return sateen_view_combine(b->info.domain->tools, alpha, &b->view, conjugate, SATEEN_SCALAR(0),
                               &b->view);
}

sateen_status sateen_stencil_scale(sateen_scalar alpha, sateen_stencil *b)
{
    return rescale(alpha, false, b);
}

sateen_status sateen_stencil_conjugate(sateen_stencil *b)
{
    return rescale(SATEEN_SCALAR(1), true, b);
}

/* Keeps the rows at one place in their cells, and `count` slots from `first` on. */
static sateen_view select_phase(sateen_view view, int axis, int phase, int shift, int first,
                                int count)
{
    view = sateen_view_slice(view, axis, phase, view.extent[axis]);
    view.extent[axis] = sateen_ceil_div(view.extent[axis], shift);
    view.stride[axis] *= shift;
    return sateen_view_slice(view, SATEEN_AXES + axis, first, first + count);
}

/* Adds the live slots of a narrower matrix. Its dead ones may be live in the wider one. */
static sateen_status add_live_slots(sateen_scalar alpha, const sateen_stencil *a, sateen_view from,
                                    const sateen_stencil *b, sateen_view to, int axis)
{
    if (axis == SATEEN_AXES)
        return sateen_view_combine(b->info.domain->tools, alpha, &from, false, SATEEN_SCALAR(1),
                                   &to);
    const sateen_band *band = &a->bands[axis];
    for (int phase = 0; phase < band->row_shift; phase++) {
        int first = sateen_band_first_live(band, phase), count = band->slots - first;
        int target = first + b->bands[axis].before - band->before;
        SATEEN_TRY(add_live_slots(
            alpha, a, select_phase(from, axis, phase, band->row_shift, first, count), b,
            select_phase(to, axis, phase, band->row_shift, target, count), axis + 1));
    }
    return SATEEN_OK;
}

/* Fails unless `term` has the spaces of `sum`, and at most its pads. */
static sateen_status check_term(const sateen_stencil *term, const char *name,
                                const sateen_stencil *sum, const char *sum_name)
{
    if (!term) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    char own[32], other[32];
    snprintf(other, sizeof other, "%s's", sum_name);
    snprintf(own, sizeof own, "%s's domain", name);
    SATEEN_TRY(sateen_space_check_same(term->info.domain, own, sum->info.domain, other));
    snprintf(own, sizeof own, "%s's codomain", name);
    SATEEN_TRY(sateen_space_check_same(term->info.codomain, own, sum->info.codomain, other));
    for (int j = 0; j < sum->info.domain->options.ndim; j++)
        if (term->info.pads[j] > sum->info.pads[j])
            return sateen_fail(SATEEN_INVALID,
                               "direction %d: %s has pads %" PRId64 ", but %s has only %" PRId64, j,
                               name, term->info.pads[j], sum_name, sum->info.pads[j]);
    return SATEEN_OK;
}

static sateen_status check_factors(const sateen_stencil *sum, sateen_scalar alpha,
                                   sateen_scalar beta)
{
    SATEEN_TRY(sateen_space_check_scalar(sum->info.domain, alpha, "alpha"));
    return sateen_space_check_scalar(sum->info.domain, beta, "beta");
}

static bool have_equal_pads(const sateen_stencil *a, const sateen_stencil *b)
{
    return memcmp(a->info.pads, b->info.pads, sizeof a->info.pads) == 0;
}

sateen_status sateen_stencil_axpby(sateen_scalar alpha, const sateen_stencil *a, sateen_scalar beta,
                                   sateen_stencil *b)
{
    SATEEN_TRY(sateen_stencil_check_output(b, "B"));
    SATEEN_TRY(check_term(a, "A", b, "B"));
    SATEEN_TRY(check_factors(b, alpha, beta));
    if (!sateen_views_equal(&a->view, &b->view) && sateen_views_overlap(&a->view, &b->view))
        return sateen_fail(SATEEN_INVALID, "B overlaps A");

    if (have_equal_pads(a, b))
        return sateen_view_combine(b->info.domain->tools, alpha, &a->view, false, beta, &b->view);
    if (beta.re != 1 || beta.im != 0) SATEEN_TRY(rescale(beta, false, b));
    return add_live_slots(alpha, a, a->view, b, b->view, 0);
}

sateen_status sateen_stencil_sum(sateen_scalar alpha, const sateen_stencil *a, sateen_scalar beta,
                                 const sateen_stencil *b, sateen_stencil *out)
{
    SATEEN_TRY(sateen_stencil_check_output(out, "out"));
    SATEEN_TRY(check_term(a, "A", out, "out"));
    SATEEN_TRY(check_term(b, "B", out, "out"));
    SATEEN_TRY(check_term(out, "out", b, "B"));
    SATEEN_TRY(check_factors(out, alpha, beta));
    if (sateen_views_overlap(&a->view, &out->view) || sateen_views_overlap(&b->view, &out->view))
        return sateen_fail(SATEEN_INVALID, "out overlaps A or B");

    sateen_view_tools *tools = out->info.domain->tools;
    if (have_equal_pads(a, out))
        return sateen_view_sum(tools, alpha, &a->view, beta, &b->view, &out->view);
    SATEEN_TRY(sateen_view_combine(tools, beta, &b->view, false, SATEEN_SCALAR(0), &out->view));
    return add_live_slots(alpha, a, a->view, out, out->view, 0);
}
