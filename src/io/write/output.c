#include "io/write/output.h"

#include "base/memory.h"
#include "io/write/disk.h"
#include "io/write/flusher.h"
#include "io/write/journal.h"
#include "io/write/record.h"
#include "io/write/site.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct output {
    struct sink sink;
    struct settings settings;
    const struct notes *notes;
    struct site site;
    const struct store_kind *kind;
    struct store store;
    struct journal_label label;
    int journal;
    bool holder;  // and not a process that joined
    bool started; // the partial output is this run's to remove
    bool committed;
    struct flusher *flusher;
    bool *done; // for each slice, as the journal was at the start
    pthread_mutex_t lock;
    struct clipped clipped; // under that lock while slices are written
};

static int64_t slice_count(const struct output *output) {
    return output->label.size[2];
}

static bool has_window(const struct journal_label *label) {
    return label->window[0] < label->window[1];
}

static bool write_slices(struct sink *sink, struct range slices, float *voxels,
                         struct error *error) {
    struct output *output = (struct output *)sink;
    struct clipped clipped = {0};
    if (!(output->store.content.encoding.scale > 0))
        return FAIL(error, STATUS_USAGE, "this --type needs a --window");
    if (!output->kind->write(&output->store, slices, voxels, &clipped))
        return cannot_write(output->site.data, error);
    pthread_mutex_lock(&output->lock);
    clipped_add(&output->clipped, clipped);
    pthread_mutex_unlock(&output->lock);
    // Left out of the journal, they show a resumed run too that the window is too narrow.
    if (clipped.above == 0 || !output_finds_window(output))
        flusher_note_written(output->flusher, slices);
    return true;
}

static bool queue_slab(struct sink *sink, struct range slices, struct error *error) {
    struct output *output = (struct output *)sink;
    return flusher_queue(output->flusher, slices) || cannot_write(output->site.data, error);
}

static void take_window(struct output *output, const double window[2]) {
    struct content *content = &output->store.content;
    memmove(output->label.window, window, sizeof output->label.window);
    *content = content_make(&output->settings, &content->grid, content->projections, window);
}

static bool check_size(const struct output_request *request, struct error *error) {
    int format = request->settings->format.value;
    const int64_t *size = request->grid.size;
    struct content content = content_make(request->settings, &request->grid, false, (double[2]){0});
    if ((format == FORMAT_TIFF || format == FORMAT_TIFF_SLICES) &&
        content_slice_bytes(&content) > INT32_MAX)
        return FAIL(error, STATUS_OUTPUT,
                    "an image of %" PRId64 " x %" PRId64
                    " is over 2 GiB, too large for %s; choose a format other than TIFF",
                    size[0], size[1], request->settings->output.value);
    return true;
}

bool output_check(const struct output_request *request, struct error *error) {
    struct site site;
    return check_size(request, error) && site_make(request, &site, error) &&
           site_check(&site, output_needs(request).disk_bytes, error);
}

bool output_is_finished(const struct output_request *request) {
    struct site site;
    struct error unused;
    return site_make(request, &site, &unused) && site_is_finished(&site, request->fingerprint);
}

bool output_has_record(const struct output_request *request) {
    struct site site;
    struct error unused;
    return site_make(request, &site, &unused) && path_exists(site.data) &&
           record_owner(site.record, site.data) == RECORD_OF_THIS;
}

bool output_is_begun(const struct output_request *request) {
    struct site site;
    struct journal_label label;
    struct error unused;
    int journal = site_make(request, &site, &unused) ? journal_join(site.journal, "", &unused) : -1;
    return close_after(journal, journal_read_label(journal, &label)) &&
           label.fingerprint == request->fingerprint;
}

static struct output *make_output(const struct output_request *request, struct error *error) {
    const struct settings *settings = request->settings;
    struct output *output = allocate(1, sizeof *output, error);
    if (!output)
        return NULL;
    output->journal = -1;
    output->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    output->settings = *settings;
    output->done = allocate(request->grid.size[2], sizeof *output->done, error);
    if (!output->done || !site_make(request, &output->site, error)) {
        output_close(output);
        return NULL;
    }
    output->kind = output->site.format->store;
    output->sink = (struct sink){.slice_multiple = output->kind->slice_multiple,
                                 .scratch_bytes = output->kind->scratch_bytes,
                                 .write = write_slices,
                                 .slab_done = queue_slab};
    output->store = (struct store){
        .content = {.grid = request->grid, .projections = request->projections},
        .path = output->site.partial,
        .threads = (int)settings->threads.value,
    };
    output->label = (struct journal_label){.fingerprint = request->fingerprint,
                                           .survey_method = request->survey_method,
                                           .format = settings->format.value,
                                           .type = settings->output_type.value};
    memcpy(output->label.size, request->grid.size, sizeof output->label.size);
    take_window(output, settings->window.count > 0 ? settings->window.value : (double[2]){0});
    return output;
}

static bool is_same_job(const struct output *output, const struct journal_label *found) {
    const struct journal_label *label = &output->label;
    bool window_is_stated = has_window(label) && output->settings.window.origin != ORIGIN_MEASURED;
    return found->fingerprint == label->fingerprint && found->format == label->format &&
           found->type == label->type && !memcmp(found->size, label->size, sizeof label->size) &&
           (!window_is_stated ||
            (found->window[0] == label->window[0] && found->window[1] == label->window[1]));
}

// Continues from the journal's slices, with its window.
static void take_over(struct output *output, const struct journal_label *found,
                      struct settings *settings) {
    journal_read_marks(output->journal, slice_count(output), output->done);
    take_window(output, found->window);
    if (has_window(found) && settings->window.count == 0)
        settings->window = (struct numbers_setting){.origin = ORIGIN_MEASURED, .count = 2};
    memcpy(settings->window.value, found->window, sizeof found->window);
}

static bool holds_marked_slices(struct output *output) {
    int64_t slices = slice_count(output);
    bool held = true;
    journal_read_marks(output->journal, slices, output->done);
    for (struct range run = {0, 0}; held && run.first < slices; run.first += run.count + 1) {
        for (run.count = 0; range_end(run) < slices && output->done[range_end(run)];)
            run.count++;
        held = run.count == 0 || output->kind->holds(&output->store, run);
    }
    return held;
}

// The slices that an earlier run left, unless a part of its partial output is gone.
static int64_t slices_left(struct output *output, struct journal_label *found) {
    if (!journal_read_label(output->journal, found) || found->fingerprint == 0 ||
        !name_is_taken(output->site.partial))
        return 0;
    if (output->site.resume && found->fingerprint == output->label.fingerprint &&
        found->survey_method != output->label.survey_method) {
        note(output->notes,
             "%s was begun by another release, which measures the scan differently; its slices "
             "would not match the rest",
             output->site.data);
        return 0;
    }
    if (is_same_job(output, found) && !holds_marked_slices(output))
        return 0;
    return journal_read_marks(output->journal, min_i64(found->size[2], MAX_VIEWS), NULL);
}

static bool forget_slices(struct output *output) {
    memset(output->done, false, (size_t)max_i64(slice_count(output), 0));
    return !output->holder || journal_reset(output->journal, &output->label);
}

static bool resume_or_reset(struct output *output, struct settings *settings, struct error *error) {
    const struct site *site = &output->site;
    struct journal_label found;
    int64_t left = slices_left(output, &found);
    if (left > 0 && site->resume && !is_same_job(output, &found))
        return FAIL(error, STATUS_OUTPUT,
                    "cannot resume %s: the inputs or settings have changed since it was begun; "
                    "leave out --resume to start again",
                    site->data);
    output->started = true;
    if (left > 0 && site->resume) {
        take_over(output, &found, settings);
        note(output->notes, "resuming %s: %" PRId64 " of %" PRId64 " slices are done", site->data,
             left, slice_count(output));
        return true;
    }
    if (left > 0)
        note(output->notes,
             "starting %s afresh: without --resume, an earlier run's %" PRId64
             " slices are dropped",
             site->data, left);
    else if (site->resume)
        note(output->notes, "there is nothing to resume for %s; starting afresh", site->data);
    return (forget_slices(output) && remove_tree(site->partial)) || cannot_write(site->data, error);
}

static bool open_store(struct output *output, struct error *error) {
    if (output->kind->open(&output->store, output->holder))
        output->flusher = flusher_start(output->kind, &output->store, output->journal);
    return output->flusher || cannot_write(output->site.data, error);
}

struct output *output_open(const struct output_request *request, const struct notes *notes,
                           struct error *error) {
    struct output *output = output_check(request, error) ? make_output(request, error) : NULL;
    if (!output)
        return NULL;
    const struct site *site = &output->site;
    output->holder = true;
    output->notes = notes;
    output->journal = journal_lock(site->journal, site->data, error);
    if (output->journal < 0 || !resume_or_reset(output, request->settings, error) ||
        !open_store(output, error)) {
        output_close(output);
        return NULL;
    }
    return output;
}

static bool join_holder(struct output *output, struct settings *settings, struct error *error) {
    struct journal_label found;
    output->journal = journal_join(output->site.journal, output->site.data, error);
    if (output->journal < 0)
        return false;
    if (!journal_read_label(output->journal, &found) || !is_same_job(output, &found))
        return FAIL(error, STATUS_OUTPUT,
                    "cannot join in writing %s: the ranks differ in their inputs or settings",
                    output->site.data);
    take_over(output, &found, settings);
    return open_store(output, error);
}

struct output *output_join(const struct output_request *request, struct error *error) {
    struct output *output = make_output(request, error);
    if (!output || join_holder(output, request->settings, error))
        return output;
    output_close(output);
    return NULL;
}

bool output_finds_window(const struct output *output) {
    return !output->store.content.projections && output_needs_window(&output->settings);
}

double output_overflow(const struct output *output) {
    return output_finds_window(output) && output->clipped.above > 0 ? output->clipped.highest : 0;
}

bool output_set_window(struct output *output, const double window[2], struct error *error) {
    if (!output_flush(output, error))
        return false;
    take_window(output, window);
    output->clipped = (struct clipped){0};
    return forget_slices(output) || cannot_write(output->site.data, error);
}

bool output_set_fingerprint(struct output *output, uint64_t fingerprint, struct error *error) {
    output->label.fingerprint = fingerprint;
    return journal_write_label(output->journal, &output->label) ||
           cannot_write(output->site.data, error);
}

void output_disown(struct output *output) {
    output->label.fingerprint = 0;
}

int64_t output_ram_bytes(const struct output *output) {
    const char *partial = output->site.partial;
    if (!is_on_ram_disk(partial))
        return 0;
    return max_i64(output->kind->disk_bytes(&output->store.content) - tree_bytes(partial), 0);
}

struct sink *output_sink(struct output *output) {
    return &output->sink;
}

static bool group_is_done(const struct output *output, int64_t first) {
    int64_t count = min_i64(output->sink.slice_multiple, slice_count(output) - first);
    return !memchr(output->done + first, false, (size_t)count);
}

struct range output_next_missing(const struct output *output, int64_t from) {
    int64_t step = output->sink.slice_multiple, slices = slice_count(output);
    int64_t first = round_up(from, step);
    while (first < slices && group_is_done(output, first))
        first += step;
    int64_t end = first;
    while (end < slices && !group_is_done(output, end))
        end += step;
    return (struct range){min_i64(first, slices), min_i64(end, slices) - min_i64(first, slices)};
}

bool output_flush(struct output *output, struct error *error) {
    return (flusher_queue(output->flusher, (struct range){0, slice_count(output)}) &&
            flusher_wait(output->flusher)) ||
           cannot_write(output->site.data, error);
}

static void note_clipping(const struct output *output) {
    int64_t below = output->clipped.below, above = output->clipped.above;
    if (below + above > 0)
        note(output->notes,
             "%" PRId64 " values below the range of %s and %" PRId64 " above it were clipped%s",
             below, sample_type_name(output->store.content.encoding.type), above,
             output->store.content.hounsfield || output->store.content.projections
                 ? ""
                 : "; a wider --window keeps them");
}

static void note_link(const struct output *output) {
    const struct site *site = &output->site;
    if (site->linked)
        note(output->notes,
             "%s names its data by the link %s, as other programs would misread the name itself; "
             "keep the link with it",
             site->header, path_name(site->link));
    else if (site->link[0])
        note(output->notes,
             "other programs will misread the name \"%s\" in %s, and this file system refuses a "
             "link in its place; they can open a .mha",
             path_name(site->data), site->header);
}

bool output_commit(struct output *output, const char *record, struct error *error) {
    struct site *site = &output->site;
    if (!output_flush(output, error))
        return false;
    // The names may be another run's by now, whose partial output must not get the final one.
    if (!journal_has_name(output->journal, site->journal) || !name_is_taken(site->partial))
        return FAIL(error, STATUS_OUTPUT,
                    "the unfinished files of %s were removed during the run; run it again",
                    site->data);
    int64_t slices = slice_count(output), done = journal_read_marks(output->journal, slices, NULL);
    if (done < slices)
        return FAIL(error, STATUS_OUTPUT,
                    "only %" PRId64 " of the %" PRId64 " slices of %s arrived", done, slices,
                    site->data);
    if (!output->kind->finish(&output->store))
        return cannot_write(site->data, error);
    output->committed =
        site_publish(site, &output->store.content, output->label.fingerprint, record, error);
    if (!output->committed)
        return false;
    note_link(output);
    note_clipping(output);
    return true;
}

const char *output_record_path(const struct output *output) {
    return output->site.record;
}

bool output_close(struct output *output) {
    if (!output)
        return false;
    flusher_stop(output->flusher);
    big_file_close(output->store.file);
    bool abandoned = output->started && !output->committed &&
                     journal_has_name(output->journal, output->site.journal);
    bool kept = abandoned && output->label.fingerprint != 0 &&
                name_is_taken(output->site.partial) &&
                journal_read_marks(output->journal, slice_count(output), NULL) > 0;
    if (abandoned && !kept) {
        remove_tree(output->site.partial);
        unlink(output->site.journal);
    }
    if (output->journal >= 0)
        close(output->journal);
    free(output->done);
    free(output);
    return kept;
}
