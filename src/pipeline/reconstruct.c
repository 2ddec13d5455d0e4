// Rank 0 holds the output, and the other ranks join it. Each step ends with all ranks agreeing on
// whether it succeeded, so they always take the same path.
#include "pipeline/reconstruct.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/write/output.h"
#include "io/write/window.h"
#include "pipeline/ranks.h"
#include "pipeline/report.h"
#include "pipeline/sample_window.h"
#include "pipeline/whole_scan.h"
#include "settings/scan_file.h"

#include <stdlib.h>
#include <string.h>

struct flow {
    struct reconstruction *whole;
    const struct settings *given;
    struct job *job;
    struct settings *settings;
    const struct ranks *ranks;
    bool holder;
    struct observer observer;
    struct devices *devices, *own_devices;
    struct output_request request;
    struct output *output;
    bool *missing; // for each slice
    struct fingerprint fingerprint;

    // Of a watched scan, and kept by the holder alone.
    bool seen_whole;
    bool needs_plain_run; // in place of this one
};

static bool agree(const struct flow *flow, bool succeeded, struct error *error) {
    return ranks_agree(flow->whole->ranks, succeeded, error) && succeeded;
}

static void record_stage(const struct flow *flow, enum stage stage, double begin_s) {
    timeline_add(&flow->job->totals.timeline, stage, begin_s);
}

// A scan file may name another device than the one that was started, or ask for quiet.
static bool follow_scan_file(struct flow *flow, struct error *error) {
    const struct settings *settings = flow->settings;
    if (settings->quiet.value)
        flow->observer.notes = NULL;
    if (strcmp(settings->device.value, flow->given->device.value) == 0)
        return true;
    flow->devices = flow->own_devices =
        devices_start(settings->device.value, flow->ranks, flow->observer.notes, error);
    return flow->devices;
}

static bool open_scan(struct flow *flow, struct error *error) {
    struct scan *scan = &flow->job->scan;
    double begin_s = clock_seconds();
    if (!scan_open(flow->given, scan, flow->observer.notes, error))
        return false;
    if (!flow->settings->output.value[0])
        return FAIL(error, STATUS_USAGE, "no output is named; add -o volume.raw, for example");
    flow->request = (struct output_request){.settings = flow->settings, .inputs = &scan->inputs};
    bool opened = follow_scan_file(flow, error) && output_settle(flow->settings, false, error) &&
                  scan_fingerprint(scan, &flow->fingerprint, error);
    flow->request.survey_method = survey_method(scan);
    if (!flow->settings->watch.value) // or its files are not all there yet
        flow->request.fingerprint = fingerprint_number(flow->fingerprint);
    record_stage(flow, STAGE_OPEN_SCAN, begin_s);
    return opened;
}

static bool check_same_job(const struct flow *flow, struct error *error) {
    uint64_t holders = flow->request.fingerprint;
    flow->ranks->broadcast(&holders, sizeof holders, 0);
    return holders == flow->request.fingerprint ||
           FAIL(error, STATUS_USAGE,
                "its input or settings differ from rank 0's; all ranks must run the same command "
                "on the same files");
}

static bool keeps_earlier_work(const struct settings *settings) {
    return settings->resume.value || (settings->batch.value && !settings->force.value);
}

static bool look_at_whole_scan(struct flow *flow, struct whole_scan *whole,
                               const struct notes *notes) {
    struct error why;
    if (!flow->holder || !flow->settings->watch.value)
        return false;
    if (whole_scan_look(flow->given, &flow->job->scan, flow->fingerprint.description, whole, &why))
        return true;
    note(notes, "the scan is taken as it was described at its start, since now: %s", why.message);
    return false;
}

static bool ask_for_plain_run(struct flow *flow, struct error *error) {
    flow->needs_plain_run = true;
    return FAIL(error, STATUS_INTERRUPTED, "the watch is over");
}

// A run that left slabs or an output had every view, so the same files need no watching.
static bool check_watch_is_needed(struct flow *flow, struct error *error) {
    struct whole_scan whole;
    if (!keeps_earlier_work(flow->settings) || !look_at_whole_scan(flow, &whole, NULL))
        return true;
    struct output_request request = flow->request;
    request.fingerprint = whole.fingerprint;
    return !(output_is_finished(&request) || output_is_begun(&request)) ||
           ask_for_plain_run(flow, error);
}

// Once a watched scan has every view, its slabs can be resumed, unless a plain run would differ.
static bool settle_watched_scan(struct flow *flow, bool at_end, struct error *error) {
    struct reader *views = flow->job->scan.views;
    struct whole_scan whole;
    if ((flow->seen_whole && !at_end) || reader_views_ready(views) < views->shape.views)
        return true;
    flow->seen_whole = true;
    if (!look_at_whole_scan(flow, &whole, at_end ? flow->observer.notes : NULL))
        return true;
    if (whole.differs) {
        note(flow->observer.notes,
             "the finished scan has other angles, flats or settings than it had at its start; "
             "starting again with those");
        return ask_for_plain_run(flow, error);
    }
    flow->request.fingerprint = whole.fingerprint;
    return !flow->output || output_set_fingerprint(flow->output, whole.fingerprint, error);
}

static bool follow_progress(void *context, double share) {
    struct flow *flow = context;
    struct error ignored; // a journal that cannot be written fails the run in any case
    settle_watched_scan(flow, false, &ignored);
    return !flow->needs_plain_run &&
           (!flow->observer.progress || flow->observer.progress(flow->observer.context, share));
}

static bool is_finished(const struct flow *flow) {
    bool finished =
        flow->holder && keeps_earlier_work(flow->settings) && output_is_finished(&flow->request);
    flow->ranks->broadcast(&finished, sizeof finished, 0);
    return finished;
}

// Unless it is open for this grid already.
static bool open_output(struct flow *flow, const struct volume_grid *grid, struct error *error) {
    bool same = flow->output;
    for (int axis = 0; axis < 3; axis++)
        same = same && grid->size[axis] == flow->request.grid.size[axis] &&
               grid->voxel_mm[axis] == flow->request.grid.voxel_mm[axis] &&
               grid->origin_mm[axis] == flow->request.grid.origin_mm[axis];
    if (same)
        return true;
    double begin_s = clock_seconds();
    output_close(flow->output);
    flow->request.grid = *grid;
    flow->output = output_open(&flow->request, flow->observer.notes, error);
    record_stage(flow, STAGE_OPEN_OUTPUT, begin_s);
    return flow->output;
}

static bool check_output(const struct flow *flow, struct error *error) {
    struct output_request among_others = flow->request;
    among_others.inputs = flow->whole->other_inputs;
    if (among_others.inputs && flow->settings->force.value && !output_check(&among_others, error))
        return false;
    if (output_check(&flow->request, error))
        return true;
    // With --force alone, a batch would do all of its finished scans again.
    if (keeps_earlier_work(flow->settings) && !flow->settings->force.value &&
        output_has_record(&flow->request))
        error_set(error, STATUS_OUTPUT,
                  "%s exists, but is not from these inputs and settings; --force with --resume "
                  "replaces only such outputs",
                  flow->settings->output.value);
    return false;
}

// The survey seldom changes the volume, so the disk can be allocated while it runs. What an earlier
// run left is only opened for the true volume.
static bool open_output_early(struct flow *flow, struct error *error) {
    const struct scan *scan = &flow->job->scan;
    struct settings guess = *flow->settings;
    if (!check_output(flow, error) || !report_check(&guess, &scan->inputs, error))
        return false;
    struct geometry geometry = {0};
    struct error ignored;
    bool known = !guess.resume.value && geometry_make(&guess, &scan->selection, &scan->trajectory,
                                                      &geometry, NULL, &ignored);
    struct volume_grid grid = geometry.volume;
    geometry_free(&geometry);
    return !known || open_output(flow, &grid, error);
}

static struct task task_of(const struct flow *flow) {
    struct task task = job_task(flow->job, output_sink(flow->output));
    task.wanted = flow->missing;
    task.output_ram_bytes = output_ram_bytes(flow->output);
    task.jobs_at_once = flow->whole->jobs_at_once;
    bool may_run_again = flow->settings->watch.value || output_finds_window(flow->output);
    task.exiting = flow->whole->exiting && !flow->own_devices && !may_run_again;
    task.ranks = flow->whole->ranks;
    return task;
}

static bool use_window(struct flow *flow, const double window[2], const char *source,
                       struct error *error) {
    flow->settings->window = (struct numbers_setting){ORIGIN_MEASURED, 2, {window[0], window[1]}};
    note(flow->observer.notes, "window: %s to %s per mm, %s", number_text(window[0]).text,
         number_text(window[1]).text, source);
    return output_set_window(flow->output, window, error);
}

static bool find_window(struct flow *flow, struct error *error) {
    if (!output_needs_window(flow->settings))
        return true;
    double window[2], begin_s = clock_seconds();
    if (!sample_window(task_of(flow), flow->devices, window, error))
        return false;
    record_stage(flow, STAGE_WINDOW, begin_s);
    return use_window(flow, window, "from sample slices", error);
}

static bool join_output(struct flow *flow, struct error *error) {
    flow->request.grid = flow->job->geometry.volume;
    if (!flow->holder && !(flow->output = output_join(&flow->request, error)))
        return false;
    flow->missing = allocate(flow->request.grid.size[2], sizeof *flow->missing, error);
    return flow->missing;
}

static void list_missing(struct flow *flow) {
    int64_t slices = flow->request.grid.size[2];
    for (struct range run = {0, 0};
         (run = output_next_missing(flow->output, range_end(run))).count > 0;) {
        memset(flow->missing + run.first, true, (size_t)run.count);
    }
    flow->ranks->broadcast(flow->missing, (size_t)slices, 0);
}

static bool check_inputs_stand(struct flow *flow, struct error *error) {
    if (flow->settings->watch.value)
        return settle_watched_scan(flow, true, error);
    return check_images_unchanged(&flow->job->scan, flow->fingerprint, error);
}

static bool commit(struct flow *flow, struct error *error) {
    if (!check_inputs_stand(flow, error)) {
        output_disown(flow->output);
        return false;
    }
    char *record =
        scan_file_text(flow->settings, SCAN_FILE_RECORD, output_record_path(flow->output), error);
    bool committed = record && output_commit(flow->output, record, error);
    free(record);
    return committed;
}

static bool compute_missing(struct flow *flow, struct error *error) {
    list_missing(flow);
    struct task task = task_of(flow);
    struct observer observer = {flow->observer.notes, follow_progress, flow};
    return job_run(flow->job, &task, flow->devices, &observer, error) &&
           agree(flow, flow->holder || output_flush(flow->output, error), error);
}

// The sample slices may have missed a dense part, which must not be clipped.
static bool widen_window(struct flow *flow, struct error *error) {
    double highest = output_overflow(flow->output), window[2];
    flow->ranks->reduce(&highest, 1, REDUCE_LARGEST);
    if (highest == 0)
        return true;
    window_for_volume((float[]){(float)flow->settings->window.value[0], (float)highest}, 2, window);
    const char *source = "for a dense part that the samples missed; computing the volume again";
    return agree(flow, use_window(flow, window, source, error), error) &&
           compute_missing(flow, error);
}

static bool fill_output(struct flow *flow, struct error *error) {
    if (!compute_missing(flow, error) || !widen_window(flow, error))
        return false;
    double begin_s = clock_seconds();
    bool whole = agree(flow, !flow->holder || commit(flow, error), error);
    record_stage(flow, STAGE_COMMIT, begin_s);
    return whole;
}

static bool run_steps(struct flow *flow, struct error *error) {
    if (!agree(flow, open_scan(flow, error), error) ||
        !agree(flow, check_same_job(flow, error) && check_watch_is_needed(flow, error), error))
        return false;
    if ((flow->whole->was_finished = is_finished(flow)))
        return true;
    const struct volume_grid *grid = &flow->job->geometry.volume;
    if (!agree(flow, !flow->holder || open_output_early(flow, error), error) ||
        !agree(flow, job_survey(flow->job, flow->observer.notes, error), error) ||
        !agree(flow,
               !flow->holder || (settle_watched_scan(flow, false, error) &&
                                 open_output(flow, grid, error) && find_window(flow, error)),
               error))
        return false;
    flow->ranks->broadcast(&flow->request.fingerprint, sizeof flow->request.fingerprint, 0);
    return agree(flow, join_output(flow, error), error) && fill_output(flow, error);
}

static bool run_flow(struct reconstruction *reconstruction, const struct settings *given,
                     bool *needs_plain_run, struct error *error) {
    struct flow flow = {.whole = reconstruction,
                        .given = given,
                        .job = &reconstruction->job,
                        .settings = &reconstruction->job.scan.settings,
                        .ranks = ranks_or_alone(reconstruction->ranks),
                        .observer = reconstruction->observer,
                        .devices = reconstruction->devices};
    flow.holder = flow.ranks->rank == 0;
    bool done = run_steps(&flow, error);

    // The holder closes last, when the journal has everyone's slabs.
    if (!flow.holder)
        output_close(flow.output);
    agree(&flow, true, error);
    flow.ranks->broadcast(&flow.needs_plain_run, sizeof flow.needs_plain_run, 0);
    *needs_plain_run = flow.needs_plain_run;
    if (flow.needs_plain_run && flow.output && flow.holder)
        output_disown(flow.output);
    if (flow.holder && output_close(flow.output) && !done)
        error_set(error, error->status, "%s (finished slabs are kept for --resume)",
                  error->message);
    free(flow.missing);
    devices_close(flow.own_devices);
    return done;
}

bool reconstruct_files(struct reconstruction *reconstruction, struct error *error) {
    bool needs_plain_run;
    bool done = run_flow(reconstruction, reconstruction->given, &needs_plain_run, error);
    if (!needs_plain_run)
        return done;
    struct settings plain = settings_unwatched(reconstruction->given);
    job_free(&reconstruction->job);
    memset(&reconstruction->job, 0, sizeof reconstruction->job);
    return run_flow(reconstruction, &plain, &needs_plain_run, error);
}
