#include "io/read/locate.h"

#include "io/read/role.h"
#include "io/read/stack.h"
#include "settings/scan_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_SCAN_FILE "scan.fdk.ini"

enum { COMPANIONS = 2 };

// The scan files that may describe a file or a folder, the likelier first.
static bool name_companions(const char *subject, char paths[COMPANIONS][MAX_TEXT_BYTES],
                            struct error *error) {
    if (!path_is_folder(subject))
        return path_format(paths[0], error, "%s.fdk.ini", subject) &&
               path_format(paths[1], error, "%.*s.fdk.ini",
                           (int)(path_extension(subject) - subject), subject);
    char resolved[PATH_MAX];
    const char *folder = strspn(subject, "./") == strlen(subject) && realpath(subject, resolved)
                             ? resolved
                             : subject;
    int length = (int)strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    return path_join(subject, FOLDER_SCAN_FILE, paths[0], error) &&
           path_format(paths[1], error, "%.*s.fdk.ini", length, folder);
}

// `-o scan.raw` leaves scan.fdk.ini beside scan/, and the next run must not inherit its options.
// Only such a record states all of these.
static bool is_volume_record(const struct settings *file) {
    return file->size.origin == ORIGIN_USER && file->center_mm.origin == ORIGIN_USER &&
           file->cutoff.origin == ORIGIN_USER && file->precision.origin == ORIGIN_USER;
}

// A scan file whose input is gone was renamed along with its projections.
static bool describes(const struct settings *file, const char *subject) {
    const char *described = file->input.value;
    return !*described || path_is_same(described, subject) ||
           (!path_exists(described) && !path_is_pattern(described) &&
            strcmp(path_extension(described), path_extension(subject)) == 0);
}

static bool describes_part(const struct settings *file, const char *folder) {
    const char *described = file->input.value;
    char parent[MAX_TEXT_BYTES];
    path_folder(described, parent);
    return *described && !path_is_same(described, folder) &&
           (path_exists(described) || path_is_pattern(described)) && path_is_same(parent, folder);
}

// Reads the scan file that describes `subject` into fresh settings and adds it to `inputs`, if
// there is one. Their input is left empty, unless the file picks a part of a folder.
static bool read_companion(const char *subject, struct settings *settings, struct path_list *inputs,
                           const struct notes *notes, struct error *error) {
    char paths[COMPANIONS][MAX_TEXT_BYTES];
    if (!name_companions(subject, paths, error))
        return false;
    for (int i = 0; i < COMPANIONS; i++) {
        if (!path_exists(paths[i]))
            continue;
        if (!scan_file_read(paths[i], settings, error))
            return false;
        bool part = describes_part(settings, subject);
        if (is_volume_record(settings)) {
            note(notes, "%s records a volume, so it is used only if it is the input", paths[i]);
        } else if (!part && !describes(settings, subject)) {
            note(notes, "%s is not used, because it describes %s", paths[i], settings->input.value);
        } else {
            if (!part)
                settings->input.value[0] = '\0';
            note(notes, "settings from %s", paths[i]);
            return path_list_add(inputs, paths[i], error);
        }
        settings_init(settings);
    }
    return true;
}

static bool read_pattern_companion(const char *pattern, struct settings *settings,
                                   struct path_list *inputs, const struct notes *notes,
                                   struct error *error) {
    char folder[MAX_TEXT_BYTES];
    path_folder(pattern, folder);
    bool ok = read_companion(folder, settings, inputs, notes, error);
    settings->input.value[0] = '\0';
    return ok;
}

static bool read_scan_file(const char *path, struct settings *settings, struct path_list *inputs,
                           struct error *error) {
    if (!scan_file_read(path, settings, error) || !path_list_add(inputs, path, error))
        return false;
    char *input = settings->input.value;
    if (!*input && strcmp(path_name(path), FOLDER_SCAN_FILE) == 0) {
        path_folder(path, input);
        return true;
    }
    if (!*input)
        return FAIL(error, STATUS_USAGE,
                    "%s names no projections; add a line such as input = scan/", path);
    return !path_has_extension(input, ".ini") ||
           FAIL(error, STATUS_USAGE, "the input of %s is the scan file %s; name the projections",
                path, input);
}

bool locate_settings(const struct settings *given, struct settings *settings,
                     struct path_list *inputs, const struct notes *notes, struct error *error) {
    const char *input = given->input.value;
    settings_init(settings);
    bool ok;
    if (!*input)
        ok = FAIL(error, STATUS_USAGE, "no input is named");
    else if (path_has_extension(input, ".ini") && !path_is_folder(input))
        ok = read_scan_file(input, settings, inputs, error);
    else if (path_is_pattern(input))
        ok = read_pattern_companion(input, settings, inputs, notes, error);
    else
        ok = read_companion(input, settings, inputs, notes, error);
    struct text_setting located = settings->input;
    settings_merge(settings, given);
    settings->input = *located.value ? located : given->input;
    settings->input.origin = ORIGIN_USER;
    return ok;
}

static bool has_companion(const char *path) {
    struct path_list companion = {0};
    struct settings file;
    struct error ignored;
    settings_init(&file);
    bool found = read_companion(path, &file, &companion, NULL, &ignored) && companion.count > 0;
    path_list_free(&companion);
    return found;
}

static bool list_candidates(const struct series_search *search, const struct path_list *names,
                            struct path_list *described, struct path_list *others,
                            struct error *error) {
    for (int64_t i = 0; i < names->count; i++) {
        char path[MAX_TEXT_BYTES];
        const char *name = names->paths[i];
        if (!path_join(search->folder, name, path, error))
            return false;
        struct path_list *list = has_companion(path) ? described : others;
        bool calibration = !search->pattern && role_of_name(name).certain;
        if (!calibration && !path_list_add(list, path, error))
            return false;
    }
    return true;
}

bool locate_stack(const struct series_search *search, char path[MAX_TEXT_BYTES],
                  struct error *error) {
    struct path_list names = {0}, described = {0}, others = {0};
    bool ok = stack_list(search, &names, error) &&
              list_candidates(search, &names, &described, &others, error);
    const struct path_list *found = described.count ? &described : &others;
    if (ok && found->count == 0 && search->pattern)
        ok = FAIL(error, STATUS_INPUT, "no image file in %s matches %s", search->folder,
                  search->pattern);
    else if (ok && found->count == 0)
        ok = FAIL(error, STATUS_INPUT,
                  "%s holds no projections: no TIFF, raw or MetaImage views and no scanner's file",
                  search->folder);
    else if (ok && found->count > 1)
        ok = FAIL(error, STATUS_INPUT,
                  "%s holds %" PRId64 " image files that are no numbered series, such as %s and "
                  "%s; name the one with the views",
                  search->folder, found->count, path_name(found->paths[0]),
                  path_name(found->paths[1]));
    ok = ok && path_format(path, error, "%s", found->paths[0]);
    path_list_free(&names);
    path_list_free(&described);
    path_list_free(&others);
    return ok;
}
