// Bruker / SkyScan: PREFIX.log, with flat-corrected PREFIX00000000.tif onwards.
#include "base/text.h"
#include "io/scanners/vendor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SECTION "Acquisition"

// The "01" of "name~01", which is one of several connected scans; NULL in any other name.
static const char *part_number(const char *name) {
    const char *tilde = strrchr(name, '~');
    return tilde && strspn(tilde + 1, "0123456789") == 2 ? tilde + 1 : NULL;
}

static bool has_first_view(const char *log) {
    char path[MAX_TEXT_BYTES];
    struct error unused;
    return path_format(path, &unused, "%.*s00000000.tif", (int)(path_extension(log) - log), log) &&
           path_exists(path);
}

// Any program may leave a .log, so this looks inside. NRecon leaves a copy named _rec.log.
static int rank(const char *path) {
    if (!path_has_extension(path, ".log"))
        return 0;
    struct error unused;
    char *text = text_read(path, MIB, &unused);
    bool ours = text && strcasestr(text, "[" SECTION "]") &&
                (strcasestr(text, "Object to Source") || strcasestr(text, "SkyScan"));
    // One that is unreadable or cut short is known by its views, so that the error can name it.
    bool damaged =
        !ours && (!text || !*text || strcasestr(text, "[System]")) && has_first_view(path);
    free(text);
    const char *name = path_name(path);
    return !ours ? damaged : strcasestr(name, "_rec.log") ? 2 : part_number(name) ? 3 : 4;
}

static double number(struct scanner_file *file, const char *key) {
    return key_number(file, SECTION, key);
}

// The log of the whole stack names the files of its first part.
static void check_kind(struct scanner_file *file, const char *prefix) {
    const char *trajectory = key_text(file, SECTION, "Scanning Trajectory");
    if (*trajectory && strcasecmp(trajectory, "ROUND"))
        refuse_kind(file,
                    "has the trajectory %.40s; helical and other non-circular scans are not "
                    "supported",
                    trajectory);
    double parts = key_number_or(file, SECTION, "Number of connected scans", 1);
    const char *part = part_number(prefix);
    if (parts <= 1)
        return;
    if (part && (strncmp(part, "00", 2) || part_number(path_name(file->path))))
        note(file->notes, "this is one of %g connected scans, and is reconstructed alone", parts);
    else
        refuse_kind(
            file,
            "is a stack of %g connected scans, which cannot be joined; reconstruct each from its "
            "own log, such as %.*s~00.log",
            parts, (int)(part ? (size_t)(part - 1 - prefix) : strlen(prefix)), prefix);
}

static void read_file(struct scanner_file *file) {
    char stem[MAX_TEXT_BYTES];
    file_stem(file, stem);
    const char *prefix = key_text(file, SECTION, "Filename Prefix");
    state_named_prefix(file, *prefix ? prefix : stem, "");
    check_kind(file, file->scan->prefix);
    // "CC", seen from above, is cw in an image that is seen from behind.
    bool reversed = !strcasecmp(key_text(file, SECTION, "Rotation Direction"), "CW");
    state_conventions(file, reversed ? DIRECTION_CCW : DIRECTION_CW, true);

    double sod_mm = number(file, "Object to Source (mm)");
    state(file, "sod", sod_mm);
    double sdd_mm = number(file, "Camera to Source (mm)");
    state(file, "sdd", sdd_mm);
    // The camera's own pitch times its binning is several percent off on some models.
    state(file, "pixel", number(file, "Image Pixel Size (um)") / 1000 * sdd_mm / sod_mm);
    double columns = number(file, "Number of Columns"), rows = number(file, "Number of Rows");
    state_pair(file, "detector-size", columns, rows);
    state(file, "views", number(file, "Number of Files"));
    state(file, "angle-step", number(file, "Rotation Step (deg)"));

    double line = key_number_or(file, SECTION, "Optical Axis (line)", 0); // from the far edge
    if (line > 0)
        state_pair(file, "principal-point", 0.5 * (columns - 1), rows - 0.5 - line);
    double air = key_number_or(file, SECTION, "Reference Intensity", 0);
    if (air > 0 && strncasecmp(key_text(file, SECTION, "Flat Field Correction"), "OFF", 3))
        state(file, "i0", air);
    hint_axis_shift(file, key_number_or(file, "Reconstruction", "Postalignment", 0));
}

const struct vendor bruker_vendor = {"Bruker SkyScan", true, rank, read_file};
