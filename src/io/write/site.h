// The names that an output takes, and the way from its temporary names to its own.
#ifndef FDK_IO_WRITE_SITE_H
#define FDK_IO_WRITE_SITE_H

#include "io/write/formats.h"
#include "io/write/output.h"

struct site {
    const struct output_format *format;
    const struct path_list *inputs;
    bool force, resume;
    char input[MAX_TEXT_BYTES];

    char folder[MAX_TEXT_BYTES]; // that holds all of these
    char data[MAX_TEXT_BYTES];   // the file or folder of slices
    char stem[MAX_TEXT_BYTES];   // that without its extension
    char header[MAX_TEXT_BYTES]; // empty if there is none
    // A link to `data`, for a header that cannot hold that name; otherwise empty.
    char link[MAX_TEXT_BYTES];
    bool linked; // by site_publish, unless the file system has no links or the name is too long
    char record[MAX_TEXT_BYTES];
    char journal[MAX_TEXT_BYTES];
    // Where `data` is written. If that is a folder that exists, it may be a mount point, so this is
    // inside it.
    char partial[MAX_TEXT_BYTES];
};

bool site_make(const struct output_request *request, struct site *site, struct error *error);

// Fails if a name is taken or there is no room for `bytes`, less what the partial output holds.
bool site_check(const struct site *site, int64_t bytes, struct error *error);

bool site_is_finished(const struct site *site, uint64_t fingerprint);

// Writes the header, its link and the record, and gives them and the whole partial output their
// names.
bool site_publish(struct site *site, const struct content *content, uint64_t fingerprint,
                  const char *record, struct error *error);

#endif
