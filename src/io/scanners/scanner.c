#include "io/scanners/vendor.h"

#include "geometry/pose.h"

#include <stdlib.h>
#include <string.h>

static const struct vendor *const vendors[] = {
    &nikon_vendor,  &bruker_vendor,       &waygate_vendor,
    &tescan_vendor, &rx_solutions_vendor, &zeiss_vendor,
};

static const struct vendor *vendor_of(const char *path, int *rank) {
    for (int i = 0; i < COUNT_OF(vendors); i++)
        if ((*rank = vendors[i]->rank(path)))
            return vendors[i];
    return NULL;
}

// Ranks order one vendor's files; those of two vendors are two scans.
static bool find_among(const char *folder, const struct path_list *names, char file[MAX_TEXT_BYTES],
                       struct error *error) {
    const struct vendor *best_vendor = NULL;
    const char *best = NULL, *rival = NULL;
    int best_rank = 0;
    for (int64_t i = 0; i < names->count; i++) {
        int rank;
        if (!path_join(folder, names->paths[i], file, error))
            return false;
        const struct vendor *vendor = vendor_of(file, &rank);
        if (!vendor)
            continue;
        if (best && (vendor != best_vendor || rank == best_rank))
            rival = names->paths[i];
        if (best && vendor != best_vendor)
            break;
        if (rank > best_rank) {
            best_vendor = vendor;
            best_rank = rank;
            best = names->paths[i];
            rival = NULL;
        }
    }
    file[0] = '\0';
    if (rival)
        return FAIL(error, STATUS_INPUT,
                    "%s holds several scanner files, such as %s and %s; give the one to use as the "
                    "input",
                    folder, best, rival);
    return !best || path_join(folder, best, file, error);
}

bool scanner_find(const char *input, char file[MAX_TEXT_BYTES], struct error *error) {
    int rank;
    file[0] = '\0';
    if (!path_is_folder(input))
        return !vendor_of(input, &rank) || path_format(file, error, "%s", input);
    struct path_list names = {0};
    bool ok = path_list_folder(input, &names, error) && find_among(input, &names, file, error);
    path_list_free(&names);
    return ok;
}

// Angles come late in these files, so a file that was cut in one lacks no key. A full turn shows
// that it has lost no digit.
static void check_ending(struct scanner_file *file) {
    const struct settings *settings = &file->scan->settings;
    if (file->open_key && settings->angle_step_deg.origin == ORIGIN_SCANNER &&
        !angles_are_given(file) &&
        !steps_make_a_turn(settings->angle_step_deg.value, settings->views.value))
        refuse(file,
               "ends in the value of %s, so it may be cut short; replace it, or add a line end "
               "if it is whole",
               file->open_key);
}

static void read_scan(struct scanner_file *file) {
    struct scanner_scan *scan = file->scan;
    memset(scan, 0, sizeof *scan);
    settings_init(&scan->settings);
    int rank;
    const struct vendor *vendor = vendor_of(file->path, &rank);
    if (!vendor) {
        refuse(file, "is not a scanner's file");
        return;
    }
    struct error error;
    path_folder(file->path, scan->folder);
    bool ok = path_list_add(&scan->inputs, file->path, &error) &&
              (!vendor->has_keys || ini_file_read(file->path, &file->ini, &error));
    if (succeeded(file, ok, &error)) {
        note(file->notes, "scanner: %s, from %s", vendor->name, file->path);
        unquote_keys(&file->ini);
        vendor->read(file);
        check_ending(file);
    }
    ini_file_free(&file->ini);
    if (file->given->angles.origin == ORIGIN_USER) // they are whole angles, not steps from a start
        scan->settings.start_angle_deg = (struct number_setting){ORIGIN_DEFAULT, 0};
}

bool scanner_read(const char *path, const struct settings *given, struct scanner_scan *scan,
                  const struct notes *notes, struct error *error) {
    struct scanner_file file = {.path = path, .given = given, .scan = scan, .notes = notes};
    read_scan(&file);
    if (file.failed)
        *error = file.error;
    return !file.failed;
}

bool scanner_only_describes(const struct settings *given) {
    char path[MAX_TEXT_BYTES];
    struct error unused;
    if (!scanner_find(given->input.value, path, &unused) || !*path)
        return false;
    struct scanner_scan scan;
    struct scanner_file file = {.path = path, .given = given, .scan = &scan};
    struct path_list projections = {0};
    read_scan(&file);
    list_numbered(&file, scan.prefix, &projections);
    bool only = !file.damaged && (file.failed || (!scan.views && projections.count == 0));
    path_list_free(&projections);
    scanner_close(&scan);
    return only;
}

void scanner_close(struct scanner_scan *scan) {
    reader_close(scan->views);
    reader_close(scan->flat);
    free(scan->trajectory.angles_deg);
    free(scan->trajectory.shifts_px);
    free(scan->trajectory.poses);
    path_list_free(&scan->flats);
    path_list_free(&scan->darks);
    path_list_free(&scan->inputs);
    scan->views = scan->flat = NULL;
    scan->trajectory = (struct trajectory){0};
}
