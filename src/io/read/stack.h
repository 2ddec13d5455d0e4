// One file of images, in the format that its name says.
#ifndef FDK_IO_READ_STACK_H
#define FDK_IO_READ_STACK_H

#include "base/paths.h"
#include "io/read/metaimage.h"
#include "io/read/rctd.h"
#include "io/read/series.h"
#include "io/read/tiff.h"

#define STACK_EXTENSIONS                                                                           \
    TIFF_EXTENSIONS " " RAW_EXTENSIONS " " METAIMAGE_EXTENSIONS " " RCTD_EXTENSIONS

struct stack {
    enum { STACK_RAW, STACK_TIFF, STACK_METAIMAGE, STACK_RCTD } format;
    union {
        struct raw_layout raw;
        struct metaimage metaimage;
        struct rctd rctd;
    } header;
};

// A file of no known format is raw, with the settings' layout and `raw_views` images, or with as
// many as fit if that is 0. Appends the files that it reads to `inputs`.
struct reader *stack_open(const char *path, const struct settings *settings, int64_t raw_views,
                          struct stack *stack, struct path_list *inputs, struct error *error);

// The image files that the search admits, without the raw files that a .mhd among them describes.
bool stack_list(const struct series_search *search, struct path_list *names, struct error *error);

#endif
