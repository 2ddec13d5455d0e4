// The file beside a partial output that locks it and says which of its slices are on disk: a label,
// then one byte for each slice. A byte cannot be torn, and one that is lost only costs its slice.
#ifndef FDK_IO_WRITE_JOURNAL_H
#define FDK_IO_WRITE_JOURNAL_H

#include "base/error.h"
#include "base/sizes.h"

struct journal_label {
    char version[16];
    uint64_t fingerprint;
    int64_t size[3];
    int32_t format, type;
    double window[2];      // {0, 0} while there is none
    int64_t survey_method; // see struct output_request; the bytes up to the marks start as 0
};

// These two give a descriptor, or -1. Messages speak of `output`. Closing it ends the lock.
int journal_lock(const char *path, const char *output, struct error *error);
int journal_join(const char *path, const char *output, struct error *error);

// False once the journal has been removed or replaced.
bool journal_has_name(int journal, const char *path);

// False if there is no label of this version.
bool journal_read_label(int journal, struct journal_label *label);

// The count of slices that are on disk. `done`, unless NULL, gets a flag for each.
int64_t journal_read_marks(int journal, int64_t slices, bool *done);

// Each of these is on disk when it returns, or false with errno set.
bool journal_reset(int journal, const struct journal_label *label);
bool journal_write_label(int journal, const struct journal_label *label);
bool journal_mark(int journal, struct range slices);

#endif
