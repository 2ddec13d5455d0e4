// The table of output formats.
#ifndef FDK_IO_WRITE_FORMATS_H
#define FDK_IO_WRITE_FORMATS_H

#include "io/write/store.h"

#include <stdio.h>

struct output_format {
    const char *suffix;     // of a name that we choose
    const char *extensions; // that select the format
    const struct store_kind *store;
    bool takes_projections;

    // For a header in a file of its own. The user may name either file.
    const char *header_extension, *data_extension;
    void (*print_header)(FILE *stream, const struct content *content, const char *data_name);
    bool (*can_name)(const char *data_name);
};

const struct output_format *output_format(enum format format);

// The output's name with no final slashes.
void output_name(const struct settings *settings, char name[MAX_TEXT_BYTES]);

#endif
