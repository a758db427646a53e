#include "job.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "distribution.h"
#include "input.h"
#include "splines.h"

static bool parse_formulas(const project_request *request, const char *option,
                           const char *const *formulas, int count, sateen_function **out)
{
    const char *names[SATEEN_MAX_PARAMETERS];
    for (int i = 0; i < request->parameter_count; i++) names[i] = request->parameters[i].name;
    sateen_status status = sateen_function_from_formulas(
        SATEEN_FORMULA_OPTIONS(.ndim = request->grid.ndim, .components = count,
                               .formulas = formulas, .parameter_count = request->parameter_count,
                               .parameters = names),
        out);
    return status == SATEEN_OK || complain("%s: %s", option, sateen_last_error());
}

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool mentions(const char *const *formulas, int count, const char *name)
{
    for (int i = 0; i < count && formulas[i]; i++)
        for (const char *at = formulas[i]; (at = strstr(at, name)); at++)
            if ((at == formulas[i] || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)]))
                return true;
    return false;
}

/* Otherwise a slip such as --set order=2 would change nothing, in silence. */
static bool check_settings(const project_request *request)
{
    for (int i = 0; i < request->parameter_count; i++) {
        const char *name = request->parameters[i].name;
        if (!mentions(request->formulas, request->formula_count, name) &&
            !mentions(request->maps, request->map_count, name) &&
            !mentions(&request->splines.weight, 1, name))
            return complain("--set gives '%s', which no formula uses", name);
    }
    return true;
}

static bool job_from_flags(const project_request *request, project_job *job)
{
    job->header.grid = request->grid;
    job->header.basis = request->basis;
    job->header.components = request->formula_count;
    if (!parse_formulas(request, "--formula", request->formulas, request->formula_count,
                        &job->function))
        return false;
    if (request->map_count > 0 &&
        !parse_formulas(request, "--map", request->maps, request->map_count, &job->map))
        return false;
    if (!check_settings(request)) return false;
    job->options.function = job->function;
    job->options.map = job->map;
    job->parameters = request->parameters;
    job->parameter_count = request->parameter_count;
    if (!request->splines.is_wanted) return true;
    job->header.basis = (sateen_basis){0};
    return splines_from_flags(request, job) &&
           (!request->splines.weight ||
            parse_formulas(request, "--weight", &request->splines.weight, 1,
                           &job->splines->weight));
}

/* The options that both forms take. They win over an input file's. */
static bool apply_common_options(const project_request *request, project_job *job)
{
    int ndim = job->header.grid.ndim;
    if (request->point_count > 1 && request->point_count != ndim)
        return complain("--points has %d numbers: give one, or one for each of the %d directions",
                        request->point_count, ndim);
    for (int j = 0; j < ndim && request->point_count > 0; j++)
        job->options.points[j] = request->points[request->point_count > 1 ? j : 0];
    if (request->has_quadrature || request->nodal) job->options.quadrature = request->quadrature;
    if (request->has_quadrature || request->point_count > 0) job->options.nodal = false;
    if (request->nodal) {
        job->options.nodal = true;
        memset(job->options.points, 0, sizeof job->options.points);
    }
    if (request->has_time) job->header.time = request->time;
    if (job->splines) return check_spline_job(request, job);
    const char *suffix = strrchr(request->output, '.');
    if (suffix && strcmp(suffix, ".npy") == 0)
        return complain("a .npy file holds only splines: name a .gkyl file, not '%s'",
                        request->output);
    if (!job->species) return true;
    for (int i = 0; i < SATEEN_MOMENT_COUNT; i++) job->species->wants[i] |= request->moments[i];
    if (!job->options.nodal && job->options.quadrature == SATEEN_QUADRATURE_GAUSS) return true;
    return complain("a species is projected at Gauss points, not at nodes or Lobatto points");
}

bool jobs_prepare(const project_request *request, job_list *list)
{
    int count = 1;
    if (request->input && !input_open(request, &list->input, &count)) return false;
    list->jobs = calloc((size_t)count, sizeof *list->jobs);
    if (!list->jobs) return complain("out of memory");
    bool has_species = false;
    while (list->count < count) {
        int field = list->count++;
        project_job *job = &list->jobs[field];
        bool ok = request->input ? job_from_input(request, list->input, field, job)
                                 : job_from_flags(request, job);
        if (!ok || !apply_common_options(request, job)) return false;
        has_species |= job->species != NULL;
    }
    for (int i = 0; i < SATEEN_MOMENT_COUNT && !has_species; i++)
        if (request->moments[i]) return complain("--moments needs an input file with a species");
    return true;
}

static void job_release(project_job *job)
{
    species_job_destroy(job->species);
    spline_job_destroy(job->splines);
    sateen_function_destroy(job->map);
    sateen_function_destroy(job->function);
}

void jobs_release(job_list *list)
{
    for (int i = 0; i < list->count; i++) job_release(&list->jobs[i]);
    free(list->jobs);
    input_close(list->input);
}
