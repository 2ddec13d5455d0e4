// Up to three scans are under way at a time. They take turns on the devices, so two are opened,
// surveyed and read, or flushed to disk, while the third is computed.
#include "cli/batch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "cli/console.h"
#include "cli/one_scan.h"
#include "io/read/locate.h"
#include "io/write/output.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_LANES = 3 };
static const int64_t LANE_BYTES = GIB; // of a cap, at least

struct entry {
    const char *input;
    char name[2 * NAME_MAX + 2]; // of its output, without the suffix
    bool name_is_shared;
    char *described; // the projections, if the input is a name.fdk.ini that can be read
    cJSON *report;
};

struct batch {
    const struct invocation *invocation;
    struct devices *devices;
    const struct ranks *ranks;
    struct entry *entries;
    int count, lanes;
    struct path_list named_files; // by any entry, so no other's output may replace them
};

// The last part of the input's path with no extension or, if `qualified`, the last two in full.
static void name_entry(struct entry *entry, bool qualified) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", entry->input);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    // A link keeps its own name, but "." and ".." have none.
    const char *last = path_name(path);
    if (strspn(last, ".") == strlen(last) && !realpath(entry->input, path))
        snprintf(path, sizeof path, "scan");
    char *slash = strrchr(path, '/');
    if (qualified && slash && slash > path && slash[-1] != '.')
        *slash = '_';
    else if (!qualified && !path_is_folder(entry->input) && path_extension(path) > path_name(path))
        path[path_extension(path) - path] = '\0';
    if (!qualified && path_has_extension(path, ".fdk")) // a record, name.fdk.ini
        path[path_extension(path) - path] = '\0';
    snprintf(entry->name, sizeof entry->name, "%.*s", (int)sizeof entry->name - 1, path_name(path));
}

// Marks the entries that share a name, and returns one of them or NULL.
static const struct entry *mark_shared_names(const struct batch *batch) {
    const struct entry *shared = NULL;
    for (struct entry *a = batch->entries; a < batch->entries + batch->count; a++) {
        for (struct entry *b = batch->entries; b < a; b++) {
            if (strcmp(a->name, b->name) == 0) {
                a->name_is_shared = b->name_is_shared = true;
                shared = a;
            }
        }
    }
    return shared;
}

// What cannot be read fails later, in its own turn.
static bool list_named_files(struct batch *batch, struct entry *entry, struct error *error) {
    struct settings given = batch->invocation->settings, located;
    struct path_list *files = &batch->named_files;
    struct error ignored;
    if (!option_parse(settings_option("input"), entry->input, &given, &ignored) ||
        !locate_settings(&given, &located, files, NULL, &ignored))
        return path_list_add(files, entry->input, error);
    if (!path_list_add(files, located.flat.value, error) ||
        !path_list_add(files, located.dark.value, error) ||
        !path_list_add(files, located.input.value, error))
        return false;
    if (strstr(path_name(entry->input), ".fdk.ini"))
        entry->described = files->paths[files->count - 1];
    return true;
}

// scans/* names both a.dat and a.fdk.ini, which a.dat is read with anyway.
static bool is_companion(const struct batch *batch, const struct entry *entry) {
    if (!entry->described)
        return false;
    for (const struct entry *other = batch->entries; other < batch->entries + batch->count; other++)
        if (!strcmp(other->name, entry->name) && path_is_same(other->input, entry->described))
            return true;
    return false;
}

static bool make_entries(struct batch *batch, struct error *error) {
    for (int i = 0; i < batch->count; i++) {
        batch->entries[i].input = batch->invocation->operands[i];
        name_entry(&batch->entries[i], false);
        if (!list_named_files(batch, &batch->entries[i], error))
            return false;
    }
    for (int i = batch->count - 1; i >= 0; i--)
        if (is_companion(batch, &batch->entries[i]))
            memmove(&batch->entries[i], &batch->entries[i + 1],
                    (size_t)(--batch->count - i) * sizeof *batch->entries);
    return true;
}

static bool name_entries(const struct batch *batch, struct error *error) {
    mark_shared_names(batch);
    for (int i = 0; i < batch->count; i++)
        if (batch->entries[i].name_is_shared)
            name_entry(&batch->entries[i], true);
    const struct entry *shared = mark_shared_names(batch);
    return !shared || FAIL(error, STATUS_USAGE,
                           "%s and another input would both be written as %s; give it once, or run "
                           "them in separate batches",
                           shared->input, shared->name);
}

static bool make_folder(const struct settings *settings, struct error *error) {
    const char *folder = settings->output.value;
    if (!folder[0])
        return FAIL(error, STATUS_USAGE, "--batch needs a folder for the volumes: add -o out/");
    if (mkdir(folder, 0777) != 0 && !path_is_folder(folder))
        return FAIL(error, STATUS_OUTPUT, "cannot make the folder %s: %s", folder, strerror(errno));
    if (report_check(settings, NULL, error))
        return true;
    if (!settings->force.value && path_exists(settings->report.value))
        error_set(error, error->status, "%s, with --resume so that finished scans are skipped",
                  error->message);
    return false;
}

static bool settings_for(const struct batch *batch, const struct entry *entry,
                         struct settings *settings, struct error *error) {
    *settings = batch->invocation->settings;
    settings->format.origin = ORIGIN_USER; // a scan file's format would not suit the name
    char name[MAX_TEXT_BYTES];
    return option_parse(settings_option("input"), entry->input, settings, error) &&
           path_format(name, error, "%s%s", entry->name,
                       output_suffix((enum format)settings->format.value)) &&
           path_join(batch->invocation->settings.output.value, name, settings->output.value, error);
}

// A scan's failure goes into its report, and does not stop the others.
static bool run_entry(void *context, int64_t index, int lane, struct error *error) {
    (void)lane;
    const struct batch *batch = context;
    const struct entry *entry = &batch->entries[index];
    struct settings settings;
    struct console console;
    struct reconstruction reconstruction = {
        .given = &settings,
        .devices = batch->devices,
        .observer = console_open(&console, batch->invocation->notes, entry->name),
        .other_inputs = &batch->named_files,
        .ranks = batch->ranks,
        .jobs_at_once = batch->lanes};
    if (!settings_for(batch, entry, &settings, error))
        return false;
    if (!reconstruct_and_tell(&reconstruction, clock_seconds(), entry->report, error))
        note(&console.notes, "%s", error->message);
    job_free(&reconstruction.job);
    return true;
}

static const char *text_of(const cJSON *report, const char *key) {
    return cJSON_GetStringValue(cJSON_GetObjectItem(report, key));
}

// Through note(), which keeps a name with a line break on its line.
static void print_row(void *context, const char *line) {
    (void)context;
    puts(line);
}

static int print_table(const struct batch *batch) {
    const struct notes rows = {batch->ranks->rank == 0 ? print_row : NULL, NULL};
    int width = (int)strlen("scan"), failures = 0;
    for (int i = 0; i < batch->count; i++)
        width = (int)max_i64(width, (int64_t)strlen(batch->entries[i].input));
    note(&rows, "%-*s  %-7s  %8s  %s", width, "scan", "result", "seconds", "output or error");
    for (int i = 0; i < batch->count; i++) {
        const cJSON *report = batch->entries[i].report;
        const cJSON *seconds = cJSON_GetObjectItem(report, "seconds");
        const char *failure = text_of(report, "error");
        char time[32] = "-";
        if (seconds)
            snprintf(time, sizeof time, "%.2f", seconds->valuedouble);
        note(&rows, "%-*s  %-7s  %8s  %s", width, batch->entries[i].input,
             text_of(report, "result"), time, failure ? failure : text_of(report, "output"));
        failures += failure != NULL;
    }
    return failures;
}

static bool run_entries(struct batch *batch, cJSON *reports, struct error *error) {
    for (int i = 0; i < batch->count; i++) {
        batch->entries[i].report = cJSON_CreateObject();
        if (!cJSON_AddItemToArray(reports, batch->entries[i].report))
            return FAIL(error, STATUS_MEMORY, "out of memory for the batch");
    }
    if (!parallel_for(batch->lanes, batch->count, run_entry, batch, error))
        return false;
    int failures = print_table(batch);
    if (batch->ranks->rank == 0 && !report_write(reports, &batch->invocation->settings, error))
        return false;
    return failures == 0 ||
           FAIL(error, STATUS_FAILED, "%d of %d scans failed", failures, batch->count);
}

// Ranks must keep in step, a watched scan may hold the devices for hours, and a small cap is
// better spent on fewer scans.
static int lanes_for(const struct batch *batch) {
    const struct invocation *invocation = batch->invocation;
    int64_t cap_bytes = invocation->settings.memory_bytes.value;
    if (batch->ranks->count > 1 || invocation->settings.watch.value)
        return 1;
    int64_t affordable = cap_bytes > 0 ? max_i64(cap_bytes / LANE_BYTES, 1) : MOST_LANES;
    return (int)min_i64(min_i64(affordable, MOST_LANES), batch->count);
}

bool run_batch(const struct invocation *invocation, struct devices *devices,
               const struct ranks *ranks, struct error *error) {
    struct batch batch = {.invocation = invocation,
                          .devices = devices,
                          .ranks = ranks,
                          .count = invocation->operand_count};
    batch.entries = allocate(batch.count, sizeof *batch.entries, error);
    // A device that cannot be used would fail every scan in the same way.
    bool ready = batch.entries && make_entries(&batch, error) && name_entries(&batch, error) &&
                 make_folder(&invocation->settings, error) && devices_acquire(devices, error);
    if (ready)
        devices_release(devices);
    batch.lanes = lanes_for(&batch);
    cJSON *reports = cJSON_CreateArray();
    bool done = ranks_agree(ranks, ready, error) && ready && run_entries(&batch, reports, error);
    cJSON_Delete(reports);
    path_list_free(&batch.named_files);
    free(batch.entries);
    return done;
}
