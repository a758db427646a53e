/* Jobs whose basis is a spline space, and whose output is a NumPy file. */
#ifndef CLI_SPLINES_H
#define CLI_SPLINES_H

#include <stdio.h>

#include "job.h"

enum { DEFAULT_SPLINE_DEGREE = 3 };

typedef enum { BOUNDARY_CLAMPED = 0, BOUNDARY_PERIODIC, BOUNDARY_DIRICHLET } spline_boundary;
/* Both lists end with NULL. */
extern const char *const boundary_names[], *const normalisation_names[];

struct spline_job {
    int degree[SATEEN_SPACE_DIM], multiplicity[SATEEN_SPACE_DIM];
    int boundary[SATEEN_SPACE_DIM], normalisation[SATEEN_SPACE_DIM]; /* Places in those lists. */
    double *breakpoints[SATEEN_SPACE_DIM];                           /* Owned, or NULL. */
    sateen_function *weight;                                         /* Likewise. */

    /* The first file makes these, and later ones use them again. */
    sateen_spline_space *space;
    sateen_spline_projection *plan;
    sateen_vector *coefficients[SATEEN_MAX_SPLINE_COMPONENTS];
};

/* Gives the job a spline_job with the defaults. */
bool spline_job_create(project_job *job);
void spline_job_destroy(spline_job *splines);

/* Both fill in the job's space. The first also sets the grid, if the request has breakpoints. */
bool splines_from_flags(const project_request *request, project_job *job);
bool splines_from_input(sateen_input *input, int field, project_job *job);

/* Refuses what needs no device to be found wrong. */
bool check_spline_job(const project_request *request, const project_job *job);

bool write_splines(sateen_context *ctx, const project_job *job, const char *path);
/* The lines of the summary that describe the file and the space. */
void print_spline_summary(FILE *stream, const char *path, const project_job *job);

#endif
