/* sateen project: choosing the device, running the job into a file, and the closing summary. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "distribution.h"
#include "job.h"
#include "output.h"
#include "progress.h"
#include "ranks.h"
#include "splines.h"

enum { SUMMARY_COMPONENTS = 10 };
enum { SPLINE_COST = 32 }; /* A cell of splines has one coefficient, but many points. */
static const double thread_bytes_while_a_gpu_starts = 256e6;

static double field_bytes(const sateen_file_header *header)
{
    sateen_box cells = sateen_grid_box(&header->grid, NULL);
    return (double)sateen_box_volume(&cells) * (double)sateen_file_header_cell_values(header) *
           sizeof(double);
}

static int64_t frame_count(const project_job *job)
{
    return job->times ? job->time_count : 1;
}

/* Collective, and the same on all ranks. */
static bool is_worth_a_gpu(const job_list *list, const sateen_context *cpu, bool *out)
{
    double bytes = 0, threads = sateen_context_threads(cpu);
    for (const project_job *job = list->jobs; job < list->jobs + list->count; job++)
        bytes +=
            field_bytes(&job->header) * (double)frame_count(job) * (job->splines ? SPLINE_COST : 1);
    if (!succeeded(sateen_comm_sum(ranks_comm(), NULL, &threads, 1))) return false;
    *out = bytes >= threads * thread_bytes_while_a_gpu_starts;
    return true;
}

static sateen_status open_context(const project_request *request, sateen_device device,
                                  sateen_context **out)
{
    return sateen_comm_create_context(
        ranks_comm(), SATEEN_CONTEXT_OPTIONS(.device = device, .threads = request->threads), out);
}

static bool open_device(const project_request *request, const job_list *list, sateen_context **ctx)
{
    if (request->device == DEVICE_CUDA)
        return succeeded(open_context(request, SATEEN_DEVICE_CUDA, ctx));
    if (!succeeded(open_context(request, SATEEN_DEVICE_CPU, ctx))) return false;
    bool wants_gpu = false;
    if (request->device == DEVICE_AUTO && !is_worth_a_gpu(list, *ctx, &wants_gpu)) return false;
    if (!wants_gpu) return true;
    sateen_context *gpu = NULL;
    sateen_status status = open_context(request, SATEEN_DEVICE_CUDA, &gpu);
    if (status == SATEEN_OK) {
        sateen_context_destroy(*ctx);
        *ctx = gpu;
        return true;
    }
    ranks_forgive();
    if (status != SATEEN_UNAVAILABLE) print_message("note: using the CPU: %s", sateen_last_error());
    return true;
}

typedef struct {
    const project_job *job;
    sateen_projection *plan;
    species_writer *species;
} projector;

static bool project_slab(void *state, const sateen_field *slab)
{
    const projector *self = state;
    return succeeded(sateen_projection_run(
        self->plan,
        SATEEN_RUN_OPTIONS(.out = slab->data, .layout = &slab->layout,
                           .time = self->job->header.time, .parameters = self->job->parameters,
                           .parameter_count = self->job->parameter_count)));
}

static bool write_projection(sateen_context *ctx, projector *state, sateen_writer *writer,
                             totals *sums)
{
    const project_job *job = state->job;
    sateen_projection_options options = job->options;
    options.struct_size = sizeof options;
    options.grid = &job->header.grid;
    options.basis = &job->header.basis;
    producer source = {.ctx = ctx, .header = &job->header, .fill = project_slab, .state = state};
    if (!state->plan && !succeeded(sateen_projection_create(ctx, &options, &state->plan)))
        return false;
    return stream_slabs(&source, writer, sums) && succeeded(sateen_writer_commit(writer));
}

static void print_hint(const project_job *job)
{
    if (job->hint[0]) print_message("note: a NaN may come from this error: %s", job->hint);
}

static bool write_job(sateen_context *ctx, projector *state, const char *path,
                      sateen_writer *writer, totals *sums)
{
    const project_job *job = state->job;
    bool ok = job->species ? write_species(ctx, job, path, writer, sums, &state->species)
                           : write_projection(ctx, state, writer, sums);
    if (!ok) print_hint(job);
    return ok;
}

static void print_file(FILE *stream, const char *path, const sateen_file_header *header)
{
    print_label(stream, "wrote");
    fprintf(stream, "%s (", path);
    print_size(stream, field_bytes(header));
    fputs(")\n", stream);
    print_shape(stream, header);
}

static void print_run(FILE *stream, const sateen_context *ctx, double seconds)
{
    int threads = sateen_context_threads(ctx);
    if (sateen_context_device(ctx) == SATEEN_DEVICE_CUDA)
        print_line(stream, "device", "cuda (%s)", sateen_context_device_name(ctx));
    else
        print_line(stream, "device", "cpu (%s, %d thread%s)", sateen_context_isa_name(ctx), threads,
                   threads == 1 ? "" : "s");
    if (ranks_comm()) print_line(stream, "ranks", "%d", sateen_comm_describe(ranks_comm())->size);
    print_line(stream, "time", "%.3g s", seconds);
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/* What the files of one command share. */
typedef struct {
    const project_request *request;
    job_list list;
    sateen_context *ctx; /* Opened once the first file is known to be writable. */
    double start;
} session;

static bool write_spline_file(session *self, const project_job *job, const char *path)
{
    bool ok = (self->ctx || open_device(self->request, &self->list, &self->ctx)) &&
              write_splines(self->ctx, job, path);
    if (!ok) print_hint(job);
    if (ok && ranks_is_first()) {
        print_spline_summary(stdout, path, job);
        print_run(stdout, self->ctx, clock_seconds() - self->start);
        fflush(stdout);
    }
    self->start = clock_seconds();
    return ok;
}

static bool write_file(session *self, projector *state, const char *path)
{
    const project_request *request = self->request;
    const sateen_file_header *header = &state->job->header;
    struct stat file;
    if (request->input && stat(request->input, &file) == 0 && names_file(path, &file))
        return complain("the output '%s' is the input file", path);
    if (state->job->splines) return write_spline_file(self, state->job, path);

    sateen_writer *writer = NULL;
    totals sums = {0};
    bool ok = output_open(ranks_comm(), path, header, &writer) &&
              totals_start(&sums, header->components) &&
              (self->ctx || open_device(request, &self->list, &self->ctx)) &&
              write_job(self->ctx, state, path, writer, &sums);
    if (ok && ranks_is_first()) {
        print_file(stdout, path, header);
        print_run(stdout, self->ctx, clock_seconds() - self->start);
        print_totals(stdout, &sums, SUMMARY_COMPONENTS);
        if (state->species) print_species_summary(stdout, state->species);
        fflush(stdout);
        if (header->frame == 0) note_postgkyl_limits(&header->basis);
    }
    self->start = clock_seconds();
    totals_release(&sums);
    output_close(writer);
    return ok;
}

/* As Gkeyll names files: OUT-NAME_FRAME.gkyl. The caller frees it. */
static char *output_path(const char *output, const project_job *job)
{
    char frame[24] = "";
    if (job->times) snprintf(frame, sizeof frame, "_%" PRId64, job->header.frame);
    return path_with_name(output, job->name ? job->name : "", frame);
}

static bool run_job(session *self, project_job *job)
{
    projector state = {.job = job};
    bool ok = true;
    for (int64_t frame = 0; ok && frame < frame_count(job); frame++) {
        job->header.frame = frame;
        if (job->times) job->header.time = job->times[frame];
        char *path = output_path(self->request->output, job);
        ok = path ? write_file(self, &state, path) : complain("out of memory");
        if (!ok && path && strcmp(path, self->request->output) != 0)
            print_message("stopped at '%s', which was not written", path);
        free(path);
    }
    species_writer_destroy(state.species);
    sateen_projection_destroy(state.plan);
    return ok;
}

static bool run_request(const project_request *request)
{
    /* Neither the summary nor what an input file prints may end up among the coefficients. */
    struct stat file;
    if (fstat(STDOUT_FILENO, &file) == 0 && !S_ISCHR(file.st_mode) &&
        names_file(request->output, &file))
        stdout = stderr;
    session self = {.request = request, .start = clock_seconds()};
    bool ok = jobs_prepare(request, &self.list);
    for (int i = 0; ok && i < self.list.count; i++) ok = run_job(&self, &self.list.jobs[i]);
    jobs_release(&self.list);
    sateen_context_destroy(self.ctx);
    return ok;
}

static bool run_arguments(int argc, char **argv)
{
    project_request request = {0};
    if (!request_parse(argc, argv, &request)) return false;
    if (!request.wants_help) return run_request(&request);
    if (ranks_is_first()) fputs(project_usage, stdout);
    return true;
}

int project_command(int argc, char **argv)
{
    return ranks_start() && ranks_finish(run_arguments(argc, argv)) ? EXIT_SUCCESS : EXIT_TROUBLE;
}
