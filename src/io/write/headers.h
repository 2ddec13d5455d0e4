// The text headers of MetaImage, NRRD and VGStudio volumes.
#ifndef FDK_IO_WRITE_HEADERS_H
#define FDK_IO_WRITE_HEADERS_H

#include "io/write/content.h"

#include <stdio.h>

// Every header inside a file has this length, so the voxels' place is known before their window.
enum { HEADER_BYTES = 1024 };

// Our own fields, for what a format has no field for. TIFF and OME-Zarr use them too.
#define KEY_ORIGIN "fdk_origin_mm"
#define KEY_VOXEL "fdk_voxel_mm"
#define KEY_VALUE_SCALE "fdk_value_scale"
#define KEY_VALUE_OFFSET "fdk_value_offset"

// Three numbers that read back exactly: `printf("%s", triple_text(values, " ").text)`.
struct triple_text {
    char text[112];
};
struct triple_text triple_text(const double values[3], const char *separator);

// Headers in files of their own, beside the data file `data_name`.
void print_mhd(FILE *stream, const struct content *content, const char *data_name);
void print_vgi(FILE *stream, const struct content *content, const char *data_name);

// Whether readers of such a header would find a file of this name, which is not empty.
bool mhd_can_name(const char *data_name);
bool vgi_can_name(const char *data_name);

// Headers that the data follows. Each fills all of `header`.
void format_mha(const struct content *content, char header[HEADER_BYTES]);
void format_nrrd(const struct content *content, char header[HEADER_BYTES]);

#endif
