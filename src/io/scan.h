// From what the user named to a described scan: its settings, its trajectory and its pixels.
#ifndef FDK_IO_SCAN_H
#define FDK_IO_SCAN_H

#include "base/paths.h"
#include "geometry/trajectory.h"
#include "io/reader.h"

struct scan {
    struct settings settings; // the scanner's file, then the scan file, then the command line
    struct trajectory trajectory;
    struct selection selection;
    struct reader *views;     // the selected images
    struct reader *all_views; // the same for every stored view; it belongs to `views`
    float *flat, *dark;       // means, in the selected shape; either may be NULL
    bool guessed_sinogram;    // only its step says so; the pixels must show a turn
    struct path_list inputs;  // every file that the scan reads
};

// Opens `given->input`: a raw file, a TIFF stack, a folder, a scanner's file or a scan file. After
// a failure `scan->settings` holds what was learnt so far. Call scan_close either way.
bool scan_open(const struct settings *given, struct scan *scan, const struct notes *notes,
               struct error *error);

// The same for projections that come from no file. The scan owns `stored`, also after a failure.
bool scan_open_reader(const struct settings *given, struct reader *stored, struct scan *scan,
                      const struct notes *notes, struct error *error);

void scan_close(struct scan *scan);

#endif
