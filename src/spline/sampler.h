/* One component of a function, or the caller's array, on boxes of a tensor grid of points. */
#ifndef SATEEN_SPLINE_SAMPLER_H
#define SATEEN_SPLINE_SAMPLER_H

#include "function/function.h"
#include "sateen/mass.h"
#include "spline/points.h"

/* Starts zeroed. It must not move once it is prepared. */
typedef struct sateen_sampler {
    const sateen_points *points;
    char name[64];             /* What messages call it. */
    sateen_function *function; /* Of the points' numbers. NULL if it reads `values`. */
    const double *values;      /* Row-major over the owned points. The owner sets it. */
    sateen_directions varies;  /* The axes along which it may change. */
    bool is_constant;
    double constant;
    sateen_projection *plan;
    sateen_context *host;          /* Owned. If set, it samples there, and not on the GPU. */
    struct sateen_sampler *copies; /* Optional: one for each thread. */
} sateen_sampler;

/* `function` takes the grid's coordinates. NULL makes a sampler of `values`. */
sateen_status sateen_sampler_init(sateen_sampler *sampler, const sateen_points *points,
                                  const sateen_function *function, int component);
/* Allocates and compiles what filling needs, unless that is done. */
sateen_status sateen_sampler_prepare(sateen_sampler *sampler);
void sateen_sampler_clear(sateen_sampler *sampler);

/* Looking at a few samples takes a CPU less time than compiling their kernel. The first call moves
 * a new sampler to the host if that is so, and the second brings it back, unprepared. */
sateen_status sateen_sampler_visit_host(sateen_sampler *sampler);
void sateen_sampler_leave_host(sateen_sampler *sampler);

/* Gives a prepared sampler its copies, if threads would gain by them. Each fills on the thread that
 * calls it, after sateen_sampler_check() has passed on the original. */
sateen_status sateen_sampler_copy_for_threads(sateen_sampler *sampler);

/* In whose memory it writes. */
static inline sateen_context *sateen_sampler_context(const sateen_sampler *sampler)
{
    return sampler->host ? sampler->host : sampler->points->space->ctx;
}

/* Whether the graph needs neither the user's code nor the user's memory. */
bool sateen_is_self_contained(const sateen_graph *graph);

/* Fails as filling would on the time and the parameters. */
sateen_status sateen_sampler_check(sateen_sampler *sampler, const sateen_mass_inputs *inputs);

/* Queues the writing of an array of samples over the points of `box`. Its groups are owned ones, or
 * their periodic images below 0. Of `inputs` it takes the time and the parameters. */
sateen_status sateen_sampler_fill(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                  const sateen_box *box, double *out);
/* The same for the owned points among those of any box. The others are left alone. */
sateen_status sateen_sampler_fill_owned(sateen_sampler *sampler, const sateen_mass_inputs *inputs,
                                        const sateen_box *layout, double *out);

/* How many samples to hold at once. */
int64_t sateen_sample_budget(const sateen_context *ctx);

/* Gives SATEEN_NOT_FINITE for the points from `first` to `last`. */
sateen_status sateen_sampler_refuse(const sateen_sampler *sampler, const int64_t *first,
                                    const int64_t *last);

#endif
