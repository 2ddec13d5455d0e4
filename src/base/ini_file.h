// INI files, and files of `key : value` lines, read whole.
#ifndef FDK_BASE_INI_FILE_H
#define FDK_BASE_INI_FILE_H

#include "base/error.h"

#include <stdint.h>

// Lines are split at their first "=" or ":", and cut to this length.
enum { MAX_INI_LINE = 32768 };

struct ini_entry {
    char *section, *key; // the section is "" before the first one
    char *value;         // trimmed, with any quotes and comment; NULL on a line with only a key
    int64_t line;
};

struct ini_file {
    struct ini_entry *entries; // in the file's order
    int64_t count;
    const char *open_value; // the last entry's, if no line end follows it; otherwise NULL
};

// Refuses a file over 16 MiB. Call ini_file_free either way.
bool ini_file_read(const char *path, struct ini_file *file, struct error *error);
void ini_file_free(struct ini_file *file);

// The first value of a key, matched without case; NULL if there is none. A NULL section is any.
const char *ini_file_find(const struct ini_file *file, const char *section, const char *key);

#endif
