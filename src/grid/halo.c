#include "grid/halo.h"

#include <stdlib.h>
#include <xxhash.h>

#include "grid/neighbours.h"
#include "runtime/integer.h"

enum { ALL_AXES = -1 };
enum { FLAG_UPDATE = 256, FLAG_ASSEMBLE = 512 }; /* Above those of products. */

static bool needs_other_ranks(const sateen_axis *axis)
{
    return sateen_axis_is_split(axis) && axis->ghosts > 0;
}

bool sateen_halo_is_split(const sateen_halo *halo)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (needs_other_ranks(&halo->axes[axis])) return true;
    return false;
}

static sateen_status check_communicator(const sateen_halo *halo)
{
    if (halo->comm || !sateen_halo_is_split(halo)) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID,
                       "the space owns only some points and has no communicator, so it cannot "
                       "reach the owners of its ghosts: fill them, and say that they are current");
}

/* For the ghosts of ALL_AXES, or for the spill along one. Not collective. */
static sateen_status plan_exchange(const sateen_halo *halo, int axis, sateen_exchange **out)
{
    sateen_piece_list ghosts = {0}, owned = {0};
    bool updates = axis == ALL_AXES;
    sateen_status status =
        updates ? sateen_list_ghosts(halo->partition, halo->axes, &ghosts, &owned)
                : sateen_list_spills(halo->partition, halo->axes, axis, &ghosts, &owned);
    if (status == SATEEN_OK)
        status =
            sateen_exchange_create(halo->comm, halo->ctx, halo->tools, &halo->shape,
                                   updates ? &owned : &ghosts, updates ? &ghosts : &owned, out);
    free(ghosts.pieces);
    free(owned.pieces);
    return status;
}

static sateen_status ensure_exchange(const sateen_halo *halo, int axis, sateen_exchange **exchange)
{
    if (*exchange) return SATEEN_OK;
    sateen_status status = sateen_comm_agree(halo->comm, plan_exchange(halo, axis, exchange));
    if (status != SATEEN_OK) {
        sateen_exchange_destroy(*exchange);
        *exchange = NULL;
    }
    return status;
}

static unsigned sign(const sateen_halo *halo)
{
    int64_t sizes[SATEEN_AXES][4];
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        sizes[axis][0] = halo->axes[axis].points;
        sizes[axis][1] = halo->axes[axis].ghosts;
        sizes[axis][2] = halo->axes[axis].periodic;
        sizes[axis][3] = halo->shape.extent[SATEEN_AXES + axis];
    }
    return XXH32(sizes, sizeof sizes, (unsigned)halo->shape.parts);
}

sateen_status sateen_halo_open(sateen_context *ctx, sateen_view_tools *tools,
                               const sateen_axis *axes, int ndim, sateen_comm *comm,
                               const sateen_view *shape, sateen_halo *halo)
{
    *halo = (sateen_halo){.ctx = ctx, .tools = tools, .axes = axes, .comm = comm, .shape = *shape};
    if (!comm) return SATEEN_OK;
    halo->signature = sign(halo);
    halo->partition = calloc(1, sizeof *halo->partition);
    if (!halo->partition)
        return sateen_comm_fail(comm, SATEEN_NO_MEMORY, "cannot allocate a partition");
    halo->owns_partition = true;
    SATEEN_TRY(sateen_partition_gather(comm, axes, ndim, halo->partition));
    return sateen_halo_is_split(halo) ? ensure_exchange(halo, ALL_AXES, &halo->ghosts) : SATEEN_OK;
}

void sateen_halo_open_beside(const sateen_halo *vectors, const sateen_view *shape,
                             sateen_halo *halo)
{
    *halo = (sateen_halo){.ctx = vectors->ctx,
                          .tools = vectors->tools,
                          .axes = vectors->axes,
                          .comm = vectors->comm,
                          .shape = *shape,
                          .partition = vectors->partition};
    halo->signature = sign(halo);
}

void sateen_halo_close(sateen_halo *halo)
{
    sateen_exchange_destroy(halo->ghosts);
    for (int axis = 0; axis < SATEEN_AXES; axis++) sateen_exchange_destroy(halo->spills[axis]);
    if (halo->owns_partition) {
        sateen_partition_release(halo->partition);
        free(halo->partition);
    }
    *halo = (sateen_halo){0};
}

sateen_status sateen_halo_agree(const sateen_halo *halo, sateen_status status, unsigned flags)
{
    return halo ? sateen_comm_agree_on_flags(halo->comm, status, halo->signature + flags) : status;
}

sateen_status sateen_halo_start(sateen_halo *halo, const sateen_view *view)
{
    if (!sateen_halo_is_split(halo)) return SATEEN_OK;
    SATEEN_TRY(check_communicator(halo));
    SATEEN_TRY(ensure_exchange(halo, ALL_AXES, &halo->ghosts));
    return sateen_exchange_start(halo->ghosts, view);
}

sateen_status sateen_halo_finish(sateen_halo *halo, const sateen_view *view)
{
    return halo->ghosts ? sateen_exchange_finish(halo->ghosts, view, false) : SATEEN_OK;
}

sateen_status sateen_halo_update(sateen_halo *halo, const sateen_view *view)
{
    SATEEN_TRY(sateen_halo_agree(halo, SATEEN_OK, FLAG_UPDATE));
    SATEEN_TRY(sateen_halo_start(halo, view));
    SATEEN_TRY(sateen_halo_finish(halo, view));
    return sateen_comm_defer(halo->comm, halo->ctx,
                             sateen_view_wrap_ghosts(halo->tools, view, halo->axes));
}

/* The upper ghosts may span several periods. */
static sateen_status add_around(sateen_halo *halo, const sateen_view *view, int axis)
{
    int64_t points = halo->axes[axis].points, ghosts = halo->axes[axis].ghosts;
    for (int64_t done = 0; done < ghosts; done += points) {
        int64_t width = sateen_min(points, ghosts - done), first = ghosts + points + done;
        sateen_view spill = sateen_view_slice(*view, axis, first, first + width);
        sateen_view owners = sateen_view_slice(*view, axis, ghosts, ghosts + width);
        SATEEN_TRY(sateen_view_combine(halo->tools, SATEEN_SCALAR(1), &spill, false,
                                       SATEEN_SCALAR(1), &owners));
    }
    return SATEEN_OK;
}

static sateen_status zero_ghosts(sateen_halo *halo, const sateen_view *view)
{
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int64_t ghosts = halo->axes[axis].ghosts;
        SATEEN_TRY(sateen_view_zero_ends(halo->tools, view, axis, ghosts, ghosts));
    }
    return SATEEN_OK;
}

sateen_status sateen_halo_assemble(sateen_halo *halo, const sateen_view *view)
{
    SATEEN_TRY(sateen_halo_agree(halo, check_communicator(halo), FLAG_ASSEMBLE));
    for (int axis = 0; axis < SATEEN_AXES; axis++)
        if (needs_other_ranks(&halo->axes[axis]))
            SATEEN_TRY(ensure_exchange(halo, axis, &halo->spills[axis]));

    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        if (halo->spills[axis]) {
            SATEEN_TRY(sateen_exchange_start(halo->spills[axis], view));
            SATEEN_TRY(sateen_exchange_finish(halo->spills[axis], view, true));
        } else if (halo->axes[axis].periodic) {
            SATEEN_TRY(sateen_comm_defer(halo->comm, halo->ctx, add_around(halo, view, axis)));
        }
    }
    return sateen_comm_defer(halo->comm, halo->ctx, zero_ghosts(halo, view));
}
