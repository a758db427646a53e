/* The spline space that the command line describes. */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "splines.h"

/* Reads one item for all directions, or one for each. Without `choices` they are numbers from
 * `least` on, of which there are as many as there are degrees. */
static bool parse_per_direction(const char *name, char *text, const char *const *choices, int least,
                                int ndim, int *out)
{
    if (!text) return true;
    int count = 0;
    for (const char *item; (item = strsep(&text, ",")); count++) {
        int *value = &out[count < ndim ? count : 0];
        if (!(choices ? parse_choice(name, item, choices, value)
                      : parse_int(name, item, least, least + SATEEN_MAX_DEGREE, value)))
            return false;
    }
    if (count != 1 && count != ndim)
        return complain("--%s has %d values: give one, or one for each of the %d directions", name,
                        count, ndim);
    for (int j = count; j < ndim; j++) out[j] = out[0];
    return true;
}

static bool parse_breakpoints(const char *text, int direction, project_job *job)
{
    int count = 1;
    for (const char *c = text; *c; c++) count += *c == ',';
    if (count < 2) return complain("--breakpoints needs at least two numbers, not '%s'", text);
    double *values = job->splines->breakpoints[direction] = calloc((size_t)count, sizeof *values);
    if (!values) return complain("out of memory");
    job->header.grid.cells[direction] = count - 1;
    return parse_numbers("breakpoints", text, count, values, &count);
}

bool splines_from_flags(const project_request *request, project_job *job)
{
    const spline_flags *flags = &request->splines;
    int ndim = job->header.grid.ndim;
    if (ndim > SATEEN_SPACE_DIM)
        return complain("the grid has %d directions: splines have 1 to %d", ndim, SATEEN_SPACE_DIM);
    if (!spline_job_create(job)) return false;
    for (int j = 0; j < flags->breakpoint_lists; j++)
        if (!parse_breakpoints(flags->breakpoints[j], j, job)) return false;
    spline_job *splines = job->splines;
    return parse_per_direction("degree", flags->degree, NULL, 0, ndim, splines->degree) &&
           parse_per_direction("multiplicity", flags->multiplicity, NULL, 1, ndim,
                               splines->multiplicity) &&
           parse_per_direction("boundary", flags->boundary, boundary_names, 0, ndim,
                               splines->boundary) &&
           parse_per_direction("normalisation", flags->normalisation, normalisation_names, 0, ndim,
                               splines->normalisation);
}
