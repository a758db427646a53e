#include "input.h"

#include <stdio.h>

#include "command.h"
#include "splines.h"

bool input_open(const project_request *request, sateen_input **input, int *count)
{
    if (!succeeded(sateen_input_open(request->input, request->parameter_count, request->parameters,
                                     input)))
        return false;
    for (*count = 0; sateen_input_describe(*input, *count);) ++*count;
    return true;
}

void input_close(sateen_input *input)
{
    sateen_input_close(input);
}

bool input_function(sateen_input *input, int field, const char *key,
                    const sateen_lua_options *options, project_job *job, sateen_function **out)
{
    sateen_lua_report report;
    if (!succeeded(sateen_input_function(input, field, key, options, out, &report))) return false;
    if (!ranks_can_share(key, *out, options, &report)) return false;
    if (report.mode != SATEEN_LUA_TRACED)
        print_message("note: %s", report.note);
    else if (report.note[0])
        snprintf(job->hint, sizeof job->hint, "%s", report.note);
    return true;
}

bool job_from_input(const project_request *request, sateen_input *input, int field,
                    project_job *job)
{
    const sateen_input_field *given = sateen_input_describe(input, field);
    job->name = given->name;
    job->header = (sateen_file_header){given->grid, given->basis, .time = given->times[0]};
    if (request->has_time) {
        job->header.time = request->time;
    } else if (given->is_series) {
        job->times = given->times;
        job->time_count = given->time_count;
    }
    job->options.quadrature = given->quadrature;
    job->options.nodal = given->nodal;
    for (int j = 0; j < SATEEN_MAX_DIM; j++) job->options.points[j] = given->points[j];
    if (given->species) return species_from_input(request, input, field, job);

    sateen_lua_options options =
        *SATEEN_LUA_OPTIONS(.ndim = given->grid.ndim, .lower = given->grid.lower,
                            .upper = given->grid.upper, .time = job->header.time);
    if (!input_function(input, field, "mapc2p", &options, job, &job->map)) return false;
    options.map = job->map;
    if (job->map) options.ndim = sateen_function_components(job->map);
    if (!input_function(input, field, "init", &options, job, &job->function)) return false;
    job->header.components = sateen_function_components(job->function);
    job->options.function = job->function;
    job->options.map = job->map;
    return given->basis.ndim > 0 || splines_from_input(input, field, job);
}
