// The life of a volume or a stack of projections on disk:
//
//     output_settle, output_check, output_open, sink->write ..., output_commit, output_close
//
// It is written under a temporary name and gets its own only when it is whole and on disk.
#ifndef FDK_IO_WRITE_OUTPUT_H
#define FDK_IO_WRITE_OUTPUT_H

#include "geometry/geometry.h"
#include "io/scan.h"
#include "io/sink.h"

struct output_request {
    // Used: input, output, format, output_type, window, water_per_mm, force, resume and threads.
    struct settings *settings;
    // For projections: columns, rows and views, and the pitch in voxel_mm. The size may be 0 for a
    // first output_check, which then skips the disk space.
    struct volume_grid grid;
    // The slices are views: raw with no header, a TIFF stack or a TIFF folder. They are stored as
    // they are, rounded and clamped for u16.
    bool projections;
    const struct path_list *inputs; // files that must not be replaced; may be NULL
    // Of the inputs and of every setting that changes the voxels, but not of a measured window.
    // With 0 the output cannot be resumed, and leaves nothing behind if it fails.
    uint64_t fingerprint;
    // Slices of the same job with another method are computed again, as they would not match.
    int survey_method;
};

struct output_needs {
    int64_t disk_bytes;
    int64_t slice_multiple, scratch_bytes; // those of the sink
};

struct output;

// Takes the format from the output's name unless it is stated, and checks it against the type, the
// window and the water value. The functions below need settled settings.
bool output_settle(struct settings *settings, bool projections, struct error *error);

// What a name in this format ends with, such as ".raw", or "/" for TIFF slices.
const char *output_suffix(enum format format);

// Whether the type needs a window and the settings have none. See io/write/window.h.
bool output_needs_window(const struct settings *settings);

// Touches no file.
struct output_needs output_needs(const struct output_request *request);

// Whether the output is whole and was made with this fingerprint. Ask it before output_check in a
// batch and under --resume, where that is a success with nothing to do.
bool output_is_finished(const struct output_request *request);

// Whether the output exists with a record that this program wrote for it.
bool output_has_record(const struct output_request *request);

// Whether the output's journal was begun with this fingerprint.
bool output_is_begun(const struct output_request *request);

// Fails for whatever is known to stop the output: it exists, it would replace an input, its folder
// cannot be written or its disk is too small. Changes nothing, and needs no window or fingerprint.
bool output_check(const struct output_request *request, struct error *error);

// Checks and locks the output, and returns at once while its space is allocated in the background:
// call it as early as the grid is known. Under --resume it takes over what an earlier run left, and
// puts that run's window in place of a measured one. It keeps `request->inputs` and `notes`.
struct output *output_open(const struct output_request *request, const struct notes *notes,
                           struct error *error);

// Whether the type needs a window that the user did not state. Slices with a value above such a
// window do not count as done.
bool output_finds_window(const struct output *output);

// The highest value of those slices that this process wrote, in 1/mm, or 0 if there are none.
double output_overflow(const struct output *output);

// Gives such an output its window, before any join, or a wider one when all processes that joined
// have flushed. Every slice is then missing.
bool output_set_window(struct output *output, const double window[2], struct error *error);

// For an output whose inputs were not all there when it was opened.
bool output_set_fingerprint(struct output *output, uint64_t fingerprint, struct error *error);

// Makes output_close remove the slabs, which are of no use to a later run.
void output_disown(struct output *output);

// The memory that the output has yet to take if it is on a RAM disk, and otherwise 0.
int64_t output_ram_bytes(const struct output *output);

// Opens an output that another process holds from output_open, to write some of its slices. It
// takes that process's window, so the settings need none.
struct output *output_join(const struct output_request *request, struct error *error);

// Its slab_done returns at once; the slab reaches the disk and then the journal in the background.
struct sink *output_sink(struct output *output);

// The first run of slices at or after `from` that the journal lacked when the output was opened or
// joined; its count is 0 if there is none. Runs respect the sink's slice_multiple.
struct range output_next_missing(const struct output *output, int64_t from);

// Waits until every slice written here is on disk and in the journal. A process that joined calls
// it before the holder commits.
bool output_flush(struct output *output, struct error *error);

// Checks that no slice is missing, flushes, and gives the output, its header and its record their
// names. `record` is the text of a scan file, which goes in the folder that holds the output.
bool output_commit(struct output *output, const char *record, struct error *error);

// Where the record goes: name.fdk.ini, or name.ext.fdk.ini if another output has that.
const char *output_record_path(const struct output *output);

// Frees the output, which may be NULL. If it was not committed, finished slabs are kept for
// --resume and the result is true; if there are none, its files are removed.
bool output_close(struct output *output);

#endif
