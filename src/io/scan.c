#include "io/scan.h"

#include "io/read/field.h"
#include "io/read/flat_match.h"
#include "io/read/selected.h"
#include "io/read/sinogram.h"
#include "io/read/subset.h"
#include "io/source.h"
#include "settings/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// What is stated must be so, and the rest is then stated.
static bool settle_shape(struct settings *settings, struct stack_shape stored,
                         struct error *error) {
    const char *input = *settings->input.value ? settings->input.value : "the input";
    struct integers_setting *size = &settings->detector_size;
    struct integer_setting *views = &settings->views;
    if (size->origin < ORIGIN_SCANNER)
        *size = (struct integers_setting){ORIGIN_SCANNER, 2, {stored.columns, stored.rows}};
    if (views->origin < ORIGIN_SCANNER)
        *views = (struct integer_setting){ORIGIN_SCANNER, stored.views};
    if (size->value[0] != stored.columns || size->value[1] != stored.rows)
        return FAIL(error, STATUS_INPUT,
                    "the views of %s are %" PRId64 " x %" PRId64 ", but %s says %" PRId64
                    " x %" PRId64,
                    input, stored.columns, stored.rows,
                    size->origin == ORIGIN_USER ? "detector-size" : "the scanner's file",
                    size->value[0], size->value[1]);
    if (views->value != stored.views)
        return FAIL(error, STATUS_INPUT, "%s has %" PRId64 " views, but %s says %" PRId64 "; %s",
                    input, stored.views,
                    views->origin == ORIGIN_USER ? "views" : "the scanner's file", views->value,
                    stored.views < views->value ? "the first or last ones may be missing"
                                                : "to use only some, give --view-range");
    return true;
}

// The scanner's angles and poses give way to any that the user states.
static bool take_scanner_trajectory(struct scan *scan, struct trajectory *scanners,
                                    struct error *error) {
    const struct settings *settings = &scan->settings;
    bool overruled = settings->angles.origin == ORIGIN_USER ||
                     settings_displaced(settings, settings_option("angles"));
    struct trajectory *taken = &scan->trajectory;
    if (overruled) {
        free(scanners->angles_deg);
        free(scanners->poses);
        scanners->angles_deg = NULL;
        scanners->poses = NULL;
    }
    if (settings_withdrawn(settings, "shifts")) {
        free(scanners->shifts_px);
        scanners->shifts_px = NULL;
    }
    if (!scanners->angles_deg && !scanners->poses && !scanners->shifts_px)
        return true;
    *taken = *scanners;
    *scanners = (struct trajectory){0};
    return taken->views == settings->views.value ||
           FAIL(error, STATUS_INPUT,
                "the scanner's files place %" PRId64 " views, but %s has %" PRId64, taken->views,
                settings->input.value, settings->views.value);
}

static bool load_trajectory(struct scan *scan, struct source *source, struct error *error) {
    const struct settings *settings = &scan->settings;
    const char *files[] = {settings->angles.value, settings->shifts.value, settings->matrices.value,
                           settings->vectors.value, settings->rtk_geometry.value};
    for (int64_t i = 0; i < COUNT_OF(files); i++)
        if (*files[i] && !path_list_add(&scan->inputs, files[i], error))
            return false;
    return take_scanner_trajectory(scan, &source->scanner.trajectory, error) &&
           trajectory_load(settings, source->stored->shape,
                           source->has_frame ? &source->frame : NULL, &scan->trajectory, error);
}

static bool sum_field(struct scan *scan, struct scanner_scan *scanner, enum role role,
                      struct field_sum *sum, struct error *error) {
    const struct settings *settings = &scan->settings;
    bool flat = role == ROLE_FLAT;
    const char *named = flat ? settings->flat.value : settings->dark.value;
    if (*named) {
        struct path_list files = {0};
        bool ok = field_find(named, role, &files, error) &&
                  field_add_files(sum, &files, settings, &scan->selection, &scan->inputs, error);
        path_list_free(&files);
        return ok;
    }
    if (settings_withdrawn(settings, flat ? "flat" : "dark") ||
        (flat && settings->i0.origin == ORIGIN_USER))
        return true;
    if (flat && scanner->flat) {
        struct reader *stack = scanner->flat;
        scanner->flat = NULL;
        return field_add(sum, stack, "the scanner's flat field", &scan->selection,
                         (int)settings->threads.value, error);
    }
    return field_add_files(sum, flat ? &scanner->flats : &scanner->darks, settings,
                           &scan->selection, &scan->inputs, error);
}

static bool load_field(struct scan *scan, struct scanner_scan *scanner, enum role role,
                       const struct notes *notes, struct error *error) {
    float **mean = role == ROLE_FLAT ? &scan->flat : &scan->dark;
    struct field_sum sum = {0};
    bool ok = sum_field(scan, scanner, role, &sum, error);
    if (ok && sum.images > 0) {
        *mean = field_mean(&sum, &scan->selection, error);
        ok = *mean;
        if (sum.images > 1)
            note(notes, "the %s field is the mean of %" PRId64 " images",
                 role == ROLE_FLAT ? "flat" : "dark", sum.images);
    }
    field_sum_free(&sum);
    return ok;
}

static void name_folder(struct text_setting *setting, const struct source *source) {
    setting->origin = ORIGIN_SCANNER;
    memcpy(setting->value, source->folder, sizeof setting->value);
}

// Takes the flats and darks that lie among the views, if nothing else is stated and they fit.
static void adopt_fields(struct scan *scan, struct source *source, const struct notes *notes) {
    struct settings *settings = &scan->settings;
    bool intensities =
        settings->values.origin == ORIGIN_DEFAULT || settings->values.value == VALUES_INTENSITY;
    if (!*source->folder || !intensities || settings->flat.origin != ORIGIN_DEFAULT ||
        settings->i0.origin != ORIGIN_DEFAULT || settings_withdrawn(settings, "flat") ||
        settings_withdrawn(settings, "i0") || !field_is_in(source->folder, ROLE_FLAT))
        return;
    struct error ignored;
    name_folder(&settings->flat, source);
    if (!load_field(scan, &source->scanner, ROLE_FLAT, NULL, &ignored) ||
        !flat_matches_views(scan->flat, scan->all_views)) {
        free(scan->flat);
        scan->flat = NULL;
        settings->flat = (struct text_setting){0};
        note(notes,
             "the flats in %s are not used, as the views do not clearly show their pattern; to use "
             "them, give the folder to --flat and --dark",
             source->folder);
        return;
    }
    bool darks = settings->dark.origin == ORIGIN_DEFAULT && !settings_withdrawn(settings, "dark") &&
                 field_is_in(source->folder, ROLE_DARK);
    if (darks)
        name_folder(&settings->dark, source);
    note(notes,
         "the flats%s in %s are used, as the views show their pattern; --flat none leaves them out",
         darks ? " and darks" : "", source->folder);
}

static bool describe(struct scan *scan, struct source *source, const struct notes *notes,
                     struct error *error) {
    struct reader *stored = source->stored;
    if (!settle_shape(&scan->settings, stored->shape, error) ||
        !load_trajectory(scan, source, error) ||
        !selection_make(&scan->settings, stored->shape, &scan->selection, error))
        return false;
    source->stored = NULL;
    struct reader *all = selected_open(stored, &scan->selection, error);
    scan->views = all ? subset_open(all, &scan->selection, error) : NULL;
    scan->all_views = scan->views ? all : NULL;
    if (!scan->views || !load_field(scan, &source->scanner, ROLE_FLAT, notes, error))
        return false;
    adopt_fields(scan, source, notes);
    return load_field(scan, &source->scanner, ROLE_DARK, notes, error);
}

static bool split_sinogram(struct scan *scan, struct source *source, const struct notes *notes,
                           struct error *error) {
    const struct settings *settings = &scan->settings;
    enum sinogram_sign sign = sinogram_sign(settings, source->stored);
    if (sign == SINOGRAM_NONE)
        return true;
    if (settings->axis.value == AXIS_HORIZONTAL)
        return FAIL(error, STATUS_USAGE,
                    "--axis horizontal does not suit the sinogram %s, whose rows are its views; "
                    "transpose it if its columns are",
                    settings->input.value);
    scan->guessed_sinogram = sign == SINOGRAM_GUESSED;
    note(notes, "%s is read as a sinogram: %" PRId64 " views of one row", settings->input.value,
         source->stored->shape.rows);
    source->stored = sinogram_open(source->stored, error);
    return source->stored != NULL;
}

bool scan_open(const struct settings *given, struct scan *scan, const struct notes *notes,
               struct error *error) {
    struct settings stated = *given; // `given` may be the scan's own
    struct source source = {0};
    *scan = (struct scan){0};
    bool ok = source_open(&stated, &source, scan, notes, error) &&
              split_sinogram(scan, &source, notes, error) && describe(scan, &source, notes, error);
    source_close(&source);
    return ok;
}

bool scan_open_reader(const struct settings *given, struct reader *stored, struct scan *scan,
                      const struct notes *notes, struct error *error) {
    struct source source = {.stored = stored};
    *scan = (struct scan){.settings = *given};
    bool ok = describe(scan, &source, notes, error);
    source_close(&source);
    return ok;
}

void scan_close(struct scan *scan) {
    reader_close(scan->views);
    trajectory_free(&scan->trajectory);
    path_list_free(&scan->inputs);
    free(scan->flat);
    free(scan->dark);
    scan->views = scan->all_views = NULL;
    scan->flat = scan->dark = NULL;
}
