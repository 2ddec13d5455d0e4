// What tells one job from another, for --resume and for the skipping in a batch. Journals and
// records hold it, so every release must give a job the same one.
#ifndef FDK_PIPELINE_FINGERPRINT_H
#define FDK_PIPELINE_FINGERPRINT_H

#include "io/scan.h"

struct fingerprint {
    // Of the settings that reach the output and the trajectory. Text files count only
    // by what they say here, so a script may write its scan file anew for each run.
    uint64_t description;
    // Of the name, size and modification time of every other input, and a few of their bytes.
    uint64_t images;
};

// Each takes a scan that is opened but not yet surveyed.
bool scan_description(const struct scan *scan, uint64_t *hash, struct error *error);
bool scan_fingerprint(const struct scan *scan, struct fingerprint *fingerprint,
                      struct error *error);

// Both parts as one number, which is never 0.
uint64_t fingerprint_number(struct fingerprint fingerprint);

// Fails if an image has changed since the fingerprint was taken. One that is gone was read whole.
bool check_images_unchanged(const struct scan *scan, struct fingerprint fingerprint,
                            struct error *error);

#endif
