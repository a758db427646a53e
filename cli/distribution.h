/* Writing a species: its distribution, and its moments and maps beside it. */
#ifndef CLI_DISTRIBUTION_H
#define CLI_DISTRIBUTION_H

#include "describe.h"
#include "job.h"

enum { MOST_SPECIES_FUNCTIONS = 10 };

struct species_job {
    sateen_species_options options;
    sateen_distribution_options distribution;
    bool wants[SATEEN_MOMENT_COUNT];
    sateen_function *functions[MOST_SPECIES_FUNCTIONS]; /* Owned, or NULL. */
    int function_count;
};

void species_job_destroy(species_job *job);

/* The plans of a job, and what its latest file gave. */
typedef struct species_writer species_writer;

/* Streams the distribution into `writer` and commits it, together with the files beside `path`.
 * `*state` starts as NULL, and keeps the plans for the job's next file. */
bool write_species(sateen_context *ctx, const project_job *job, const char *path,
                   sateen_writer *writer, totals *sums, species_writer **state);
void species_writer_destroy(species_writer *state);

/* The particle number, the energy and the other files, and warnings on standard error. */
void print_species_summary(FILE *stream, const species_writer *state);

#endif
