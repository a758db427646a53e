/* The jobs that a request describes: one for each field that `sateen project` writes. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "request.h"
#include "sateen/lua.h"

typedef struct species_job species_job;
typedef struct spline_job spline_job;

/* What to project, from flags or from an input file. It borrows from the request. */
typedef struct {
    const char *name;    /* Of one of several fields. Otherwise NULL or empty. */
    const double *times; /* A numbered file is written for each. NULL: one at the header's time. */
    int64_t time_count;
    sateen_file_header header;
    /* All but the grid and the basis, which are the header's. */
    sateen_projection_options options;
    int64_t parameter_count;
    const sateen_parameter *parameters;
    sateen_function *function, *map;      /* Owned, or NULL. */
    species_job *species;                 /* Likewise. It stands in for those two. */
    spline_job *splines;                  /* Likewise. It stands in for the basis. */
    char hint[sizeof(sateen_lua_report)]; /* What may lie behind a NaN. */
} project_job;

typedef struct {
    project_job *jobs;
    int count;
    sateen_input *input;
} job_list;

/* `list` starts zeroed. Call jobs_release() even after a failure. */
bool jobs_prepare(const project_request *request, job_list *list);
void jobs_release(job_list *list);

#endif
