/* The jobs of an input file: one for each of its fields. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "job.h"

/* Runs the request's file, and counts its fields. Call input_close() even after a failure. */
bool input_open(const project_request *request, sateen_input **input, int *count);
void input_close(sateen_input *input);

bool job_from_input(const project_request *request, sateen_input *input, int field,
                    project_job *job);
/* Its branch for a field with a species. */
bool species_from_input(const project_request *request, sateen_input *input, int field,
                        project_job *job);

/* Makes the function at a key, or NULL if there is none, and says so if it runs on the host. */
bool input_function(sateen_input *input, int field, const char *key,
                    const sateen_lua_options *options, project_job *job, sateen_function **out);

/* Refuses a function, which may be NULL, that several ranks would not project as one rank does.
 * Collective. */
bool ranks_can_share(const char *key, const sateen_function *function,
                     const sateen_lua_options *options, const sateen_lua_report *report);

#endif
