#include "io/scanners/vendor.h"

#include "io/read/series.h"
#include "io/read/tiff.h"
#include "settings/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void keep_failure(struct scanner_file *file, bool damaged, const struct error *error) {
    if (!file->failed)
        file->error = *error;
    file->damaged |= damaged && !file->failed;
    file->failed = true;
}

bool succeeded(struct scanner_file *file, bool ok, const struct error *error) {
    if (!ok)
        keep_failure(file, true, error);
    return ok;
}

void fail_file(struct scanner_file *file, bool damaged, const char *format, ...) {
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    struct error error;
    error_set(&error, STATUS_INPUT, "%s %s", file->path, reason);
    keep_failure(file, damaged, &error);
}

void unquote_keys(struct ini_file *ini) {
    for (int64_t i = 0; i < ini->count; i++) {
        char *value = ini->entries[i].value;
        size_t length = value ? strlen(value) : 0;
        if (length >= 2 && value[0] == '"' && value[length - 1] == '"') {
            value[length - 1] = '\0';
            const char *inner = text_trim(value + 1);
            memmove(value, inner, strlen(inner) + 1);
        }
    }
}

const char *key_text(struct scanner_file *file, const char *section, const char *key) {
    const char *value = ini_file_find(&file->ini, section, key);
    return value ? value : "";
}

double key_number_or(struct scanner_file *file, const char *section, const char *key,
                     double absent) {
    const char *text = key_text(file, section, key);
    if (text == file->ini.open_value)
        file->open_key = key;
    char word[96];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(text, " \t"), text);
    double value = absent;
    if (*text && !text_number(word, &value)) {
        refuse(file, "has %s = %.80s, which is not a number", key, text);
        return absent;
    }
    return value;
}

double key_number(struct scanner_file *file, const char *section, const char *key) {
    double value = key_number_or(file, section, key, NAN);
    if (isnan(value))
        file->missing = key;
    return value;
}

// Going through text gives a scanner's values the checks that a user's get.
static void set_option(struct scanner_file *file, const char *name, const char *text,
                       enum origin origin) {
    const struct option_spec *option = settings_option(name);
    struct error error;
    if (option_parse(option, text, &file->scan->settings, &error))
        option_set_origin(option, &file->scan->settings, origin);
    else if (origin != ORIGIN_HINT && option_origin(option, file->given) != ORIGIN_USER)
        refuse(file, "is damaged: its %s", error.message);
}

static void lack(struct scanner_file *file, const char *name) {
    const struct option_spec *option = settings_option(name);
    if (option_origin(option, file->given) != ORIGIN_USER &&
        !settings_displaced(file->given, option))
        refuse(file, "has no %s; repair it, or give --%s", file->missing ? file->missing : name,
               name);
}

void state(struct scanner_file *file, const char *option, double value) {
    if (isnan(value))
        lack(file, option);
    else
        set_option(file, option, number_text(value).text, ORIGIN_SCANNER);
}

void state_pair(struct scanner_file *file, const char *option, double first, double second) {
    char text[80];
    snprintf(text, sizeof text, "%s; %s", number_text(first).text, number_text(second).text);
    if (isnan(first) || isnan(second))
        lack(file, option);
    else
        set_option(file, option, text, ORIGIN_SCANNER);
}

void hint(struct scanner_file *file, const char *option, double value) {
    set_option(file, option, number_text(value).text, ORIGIN_HINT);
}

void hint_axis_shift(struct scanner_file *file, double columns) {
    const struct integers_setting *size = &file->scan->settings.detector_size;
    if (size->count && columns != 0)
        hint(file, "axis-column", 0.5 * (double)(size->value[0] - 1) + columns);
}

void state_intensities(struct scanner_file *file) {
    file->scan->settings.values = (struct choice_setting){ORIGIN_SCANNER, VALUES_INTENSITY};
}

void state_conventions(struct scanner_file *file, enum direction direction, bool mirrored) {
    struct settings *settings = &file->scan->settings;
    state_intensities(file);
    settings->direction = (struct choice_setting){ORIGIN_HINT, (int)direction};
    settings->mirror = (struct flag_setting){ORIGIN_SCANNER, mirrored};
}

void take_angles(struct scanner_file *file, double *angles_deg, int64_t views, double start_deg) {
    const double tolerance_deg = 1e-3; // the last digit that scanners write
    for (int64_t i = 1; i < views; i++)
        angles_deg[i] = angles_deg[i - 1] + remainder(angles_deg[i] - angles_deg[i - 1], 360);
    double step = views > 1 ? (angles_deg[views - 1] - angles_deg[0]) / (double)(views - 1) : 0;
    if (fabs(fabs(step) * (double)views - 360) < tolerance_deg)
        step = copysign(360 / (double)views, step);
    bool even = step != 0;
    for (int64_t i = 0; i < views; i++)
        even = even && fabs(angles_deg[0] + (double)i * step - angles_deg[i]) <= tolerance_deg;
    if (even) {
        state(file, "angle-step", step);
        start_deg += angles_deg[0];
        free(angles_deg);
    } else {
        note(file->notes, "angles: the scanner's own for each view, %.6g degrees apart on average",
             step);
        file->scan->trajectory.views = views;
        file->scan->trajectory.angles_deg = angles_deg;
    }
    if (start_deg != 0)
        state(file, "start-angle", start_deg);
}

bool angles_are_given(const struct scanner_file *file) {
    const struct option_spec *arc = settings_option("arc");
    return option_origin(arc, file->given) == ORIGIN_USER || settings_displaced(file->given, arc);
}

void state_prefix(struct scanner_file *file, const char *name, const char *separator) {
    struct error error;
    char *prefix = file->scan->prefix;
    if (succeeded(file, path_format(prefix, &error, "%s%s", name, separator), &error) &&
        strpbrk(prefix, "/\\"))
        refuse(file, "names its projections \"%.200s\", which is a path", prefix);
}

static int64_t try_prefix(struct scanner_file *file, const char *name, const char *separator) {
    struct path_list files = {0};
    state_prefix(file, name, separator);
    list_numbered(file, file->scan->prefix, &files);
    int64_t count = files.count;
    path_list_free(&files);
    return count;
}

void state_named_prefix(struct scanner_file *file, const char *name, const char *separator) {
    char stem[MAX_TEXT_BYTES];
    file_stem(file, stem);
    if (!try_prefix(file, name, separator) && !try_prefix(file, stem, separator))
        state_prefix(file, name, separator);
}

void file_stem(const struct scanner_file *file, char stem[MAX_TEXT_BYTES]) {
    const char *name = path_name(file->path);
    snprintf(stem, MAX_TEXT_BYTES, "%.*s", (int)(path_extension(name) - name), name);
}

bool find_companion(struct scanner_file *file, const char *name, const char *suffix,
                    char path[MAX_TEXT_BYTES]) {
    struct error error;
    struct path_list names = {0};
    char wanted[MAX_TEXT_BYTES];
    bool found = false;
    path_folder(file->path, path);
    bool ok =
        path_format(wanted, &error, "%s%s", name, suffix) && path_list_folder(path, &names, &error);
    for (int64_t i = 0; ok && !found && i < names.count; i++) {
        found = !strcasecmp(names.paths[i], wanted);
        ok = !found || (path_beside(file->path, names.paths[i], path, &error) &&
                        path_list_add(&file->scan->inputs, path, &error));
    }
    path_list_free(&names);
    return succeeded(file, ok, &error) && found;
}

void list_numbered(struct scanner_file *file, const char *prefix, struct path_list *files) {
    struct series_search search = {.folder = file->scan->folder, .prefix = prefix};
    struct error error;
    struct path_list names = {0};
    char path[MAX_TEXT_BYTES];
    bool ok =
        !path_is_folder(search.folder) || series_list(&search, TIFF_EXTENSIONS, &names, &error);
    for (int64_t i = 0; ok && i < names.count; i++)
        ok = path_join(search.folder, names.paths[i], path, &error) &&
             path_list_add(files, path, &error);
    path_list_free(&names);
    succeeded(file, ok, &error);
}

bool find_image_size(struct scanner_file *file, int64_t size[2]) {
    if (file->given->detector_size.count) {
        memcpy(size, file->given->detector_size.value, 2 * sizeof *size);
        return true;
    }
    struct path_list files = {0};
    struct reader *image = NULL;
    struct error error;
    list_numbered(file, file->scan->prefix, &files);
    if (files.count)
        image = tiff_open(files.paths[0], &error);
    else
        error_set(&error, STATUS_INPUT,
                  "%s has no projections named %s and a number, which would give the image size; "
                  "to wait for them give --detector-size",
                  file->scan->folder, file->scan->prefix);
    if (!image)
        keep_failure(file, files.count > 0, &error);
    path_list_free(&files);
    if (!image)
        return false;
    size[0] = image->shape.columns;
    size[1] = image->shape.rows;
    reader_close(image);
    return true;
}
