#include "pipeline/fingerprint.h"

#include "io/write/disk.h"
#include "settings/scan_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_EXTENSIONS ".ini .txt .csv .xml .log .xtekct .ang .pca .geom"
#define FIRST_HASHED "1.0.0" // part of the stored format, so not the program's version
#define HASH_START UINT64_C(0xcbf29ce484222325)

enum { SAMPLED_FILES = 8, SAMPLED_BYTES = 8192 };

// FNV-1a. `bytes` may be NULL.
static void hash_bytes(uint64_t *hash, const void *bytes, size_t count) {
    for (size_t i = 0; bytes && i < count; i++)
        *hash = (*hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
}

static void hash_text(uint64_t *hash, const char *text) {
    hash_bytes(hash, text, strlen(text) + 1);
}

// Some archives give every file one date, and two scans then differ only in their pixels.
static void hash_middle(uint64_t *hash, const char *path, int64_t file_bytes) {
    char bytes[SAMPLED_BYTES];
    int64_t count = min_i64(SAMPLED_BYTES, file_bytes);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (close_after(descriptor, read_at(descriptor, bytes, count, (file_bytes - count) / 2)))
        hash_bytes(hash, bytes, (size_t)count);
}

static bool hash_images(const struct path_list *inputs, uint64_t *hash, struct error *error) {
    int64_t seen = 0, stride = divide_up(inputs->count, SAMPLED_FILES);
    *hash = HASH_START;
    for (int64_t i = 0; i < inputs->count; i++) {
        const char *path = inputs->paths[i];
        struct stat file;
        if (path_has_extension(path, TEXT_EXTENSIONS))
            continue;
        if (stat(path, &file) != 0)
            return FAIL_INPUT(error, "read", path);
        if (!S_ISREG(file.st_mode)) // a folder's time changes when an output is put in it
            continue;
        hash_text(hash, path_name(path));
        hash_bytes(hash, &file.st_size, sizeof file.st_size);
        hash_bytes(hash, &file.st_mtim, sizeof file.st_mtim);
        if (seen++ % stride == 0)
            hash_middle(hash, path, file.st_size);
    }
    return true;
}

bool scan_description(const struct scan *scan, uint64_t *hash, struct error *error) {
    char *settings = scan_file_text(&scan->settings, SCAN_FILE_RECORD, NULL, error);
    if (!settings)
        return false;
    const struct trajectory *trajectory = &scan->trajectory;
    size_t views = (size_t)scan->selection.stored.views;
    *hash = HASH_START;
    hash_text(hash, FIRST_HASHED);
    hash_text(hash, settings);
    hash_bytes(hash, &scan->settings.format.value, sizeof scan->settings.format.value);
    hash_bytes(hash, trajectory->angles_deg, views * sizeof *trajectory->angles_deg);
    hash_bytes(hash, trajectory->shifts_px, views * sizeof *trajectory->shifts_px);
    hash_bytes(hash, trajectory->poses, views * sizeof *trajectory->poses);
    free(settings);
    return true;
}

bool scan_fingerprint(const struct scan *scan, struct fingerprint *fingerprint,
                      struct error *error) {
    return scan_description(scan, &fingerprint->description, error) &&
           hash_images(&scan->inputs, &fingerprint->images, error);
}

uint64_t fingerprint_number(struct fingerprint fingerprint) {
    return (fingerprint.description ^ fingerprint.images) | 1;
}

bool check_images_unchanged(const struct scan *scan, struct fingerprint fingerprint,
                            struct error *error) {
    uint64_t images;
    struct error gone;
    return !hash_images(&scan->inputs, &images, &gone) || images == fingerprint.images ||
           FAIL(error, STATUS_INPUT,
                "the images of %s changed during the run; run again when they are all written, or "
                "use --watch",
                scan->settings.input.value);
}
