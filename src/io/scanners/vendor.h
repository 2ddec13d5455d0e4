// What a vendor's file implements, and the helpers it uses. They keep the first failure and carry
// on, so that `fdk info` can show all that a damaged or refused file does say.
#ifndef FDK_IO_SCANNERS_VENDOR_H
#define FDK_IO_SCANNERS_VENDOR_H

#include "base/ini_file.h"
#include "io/scanners/scanner.h"
#include "io/trajectory/tables.h"

struct scanner_file {
    const char *path;
    const struct settings *given;
    struct scanner_scan *scan; // its `folder` starts as that of the file
    const struct notes *notes;

    struct ini_file ini;  // the file's keys, if the vendor says it has any
    const char *missing;  // the key that the last NAN from key_number() stands for
    const char *open_key; // of a number that was taken from the very end of the file
    bool failed, damaged; // a refused kind of scan or absent projections are only `failed`
    struct error error;
};

struct vendor {
    const char *name;
    bool has_keys;
    // 0 unless the file is one of this vendor's. In a folder the highest rank is the one to read.
    int (*rank)(const char *path);
    void (*read)(struct scanner_file *file);
};

extern const struct vendor nikon_vendor, bruker_vendor, waygate_vendor, tescan_vendor,
    rx_solutions_vendor, zeiss_vendor;

// Fails with a message that follows the file's name: refuse(file, "has no FOD").
#define refuse(file, ...) fail_file(file, true, __VA_ARGS__)

// The same for a sound file that describes a kind of scan that is not supported.
#define refuse_kind(file, ...) fail_file(file, false, __VA_ARGS__)

void fail_file(struct scanner_file *file, bool damaged, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Passes on `ok`, and keeps `*error` if it is false.
bool succeeded(struct scanner_file *file, bool ok, const struct error *error);

// Takes the quotes off every value.
void unquote_keys(struct ini_file *ini);

// A key's value, without quotes; "" if it is absent. A NULL section is any.
const char *key_text(struct scanner_file *file, const char *section, const char *key);

// A key's number, without quotes or a unit; NAN if it is absent. Anything else is a failure.
double key_number(struct scanner_file *file, const char *section, const char *key);

// The same for a key that may well be absent.
double key_number_or(struct scanner_file *file, const char *section, const char *key,
                     double absent);

// These set an option within its limits. A NAN is a failure unless the user has given the option.
void state(struct scanner_file *file, const char *option, double value);
void state_pair(struct scanner_file *file, const char *option, double first, double second);

// Sets a start for the alignment search. NAN sets nothing.
void hint(struct scanner_file *file, const char *option, double value);

// The same for an axis that is this many columns from the centre, where 0 means "not measured".
void hint_axis_shift(struct scanner_file *file, double columns);

void state_intensities(struct scanner_file *file);

// That too, with the way the scanner is thought to turn and its hand.
void state_conventions(struct scanner_file *file, enum direction direction, bool mirrored);

// Takes over `angles_deg`, which has one for each view, and unwraps it. Even steps become a
// setting, since the fastest kernels need them exact.
void take_angles(struct scanner_file *file, double *angles_deg, int64_t views, double start_deg);

// Whether the user's settings replace the scanner's angles.
bool angles_are_given(const struct scanner_file *file);

// Names the projections. A name with a folder in it is refused.
void state_prefix(struct scanner_file *file, const char *name, const char *separator);

// The same for a name from inside the file. If only files named like the file itself exist, they
// are the projections: the scan was renamed, or its name has accents in a Windows code page.
void state_named_prefix(struct scanner_file *file, const char *name, const char *separator);

// The file's name without its folder and extension.
void file_stem(const struct scanner_file *file, char stem[MAX_TEXT_BYTES]);

// Finds `name` and `suffix`, in any letter case, beside the file, and adds it to the inputs.
bool find_companion(struct scanner_file *file, const char *name, const char *suffix,
                    char path[MAX_TEXT_BYTES]);

// Appends the TIFF files in the projections' folder that are named `prefix` and a number.
void list_numbered(struct scanner_file *file, const char *prefix, struct path_list *files);

// The size of the projections, from the user or from one of them. Fails if there is none yet.
bool find_image_size(struct scanner_file *file, int64_t size[2]);

#endif
