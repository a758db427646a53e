/* The arguments of `sateen project`. */
#ifndef CLI_REQUEST_H
#define CLI_REQUEST_H

#include "sateen/sateen.h"

typedef enum { DEVICE_AUTO = 0, DEVICE_CPU, DEVICE_CUDA } device_choice;

/* The values of the options that describe a spline space. */
typedef struct {
    bool is_wanted;
    char *degree, *multiplicity, *boundary, *normalisation;
    const char *weight, *breakpoints[SATEEN_SPACE_DIM];
    int breakpoint_lists;
} spline_flags;

/* Its strings are the command line's. Zero stands for an option that was not given. */
typedef struct {
    bool wants_help;
    const char *input; /* NULL in the flag form. */
    const char *output;
    device_choice device;
    int threads;
    bool has_time;
    double time;
    bool has_quadrature;
    sateen_quadrature quadrature;
    int points[SATEEN_MAX_DIM];
    int point_count;
    bool nodal;
    bool moments[SATEEN_MOMENT_COUNT];
    sateen_parameter parameters[SATEEN_MAX_PARAMETERS];
    int parameter_count;

    /* The flag form alone has these. */
    sateen_grid grid;
    sateen_basis basis;
    const char *formulas[SATEEN_MAX_COMPONENTS];
    int formula_count;
    const char *maps[SATEEN_MAX_DIM];
    int map_count;
    spline_flags splines;
} project_request;

extern const char project_usage[];

/* `request` starts zeroed. It cuts the values of --set and --moments apart, in place. */
bool request_parse(int argc, char **argv, project_request *request);

#endif
