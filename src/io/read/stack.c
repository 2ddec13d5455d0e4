#include "io/read/stack.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// Read as raw pixels, these would give a confusing error or a wrong volume.
static const char foreign_extensions[] =
    ".png .jpg .jpeg .bmp .gif .dcm .h5 .hdf5 .nxs .npy .npz .mat .nii .nrrd .vgi .txm .xrm .xim "
    ".hnd .his .pfm .gz .zip .txt .csv .log .xml .json";

static struct reader *open_format(const char *path, const struct settings *settings,
                                  int64_t raw_views, struct stack *stack, struct path_list *inputs,
                                  struct error *error) {
    switch (stack->format) {
    case STACK_TIFF:
        return tiff_open(path, error);
    case STACK_METAIMAGE:
        return metaimage_read_header(path, &stack->header.metaimage, error)
                   ? metaimage_open(path, &stack->header.metaimage, inputs, error)
                   : NULL;
    case STACK_RCTD:
        return rctd_read_header(path, &stack->header.rctd, error)
                   ? raw_open(path, &stack->header.rctd.layout, error)
                   : NULL;
    default:
        return raw_layout_from_settings(path, settings, raw_views, &stack->header.raw, error)
                   ? raw_open(path, &stack->header.raw, error)
                   : NULL;
    }
}

struct reader *stack_open(const char *path, const struct settings *settings, int64_t raw_views,
                          struct stack *stack, struct path_list *inputs, struct error *error) {
    if (path_has_extension(path, foreign_extensions) && path_exists(path)) {
        error_set(error, STATUS_INPUT,
                  "%s: images cannot be read from %s files; give TIFF, MetaImage or raw ones", path,
                  path_extension(path));
        return NULL;
    }
    stack->format = path_has_extension(path, TIFF_EXTENSIONS)        ? STACK_TIFF
                    : path_has_extension(path, METAIMAGE_EXTENSIONS) ? STACK_METAIMAGE
                    : path_has_extension(path, RCTD_EXTENSIONS)      ? STACK_RCTD
                                                                     : STACK_RAW;
    return path_list_add(inputs, path, error)
               ? open_format(path, settings, raw_views, stack, inputs, error)
               : NULL;
}

static int by_stem(const void *first, const void *second) {
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    ptrdiff_t length = path_extension(a) - a, longer_by = length - (path_extension(b) - b);
    return longer_by ? (int)longer_by : strncmp(a, b, (size_t)length);
}

// `headers` are in the order of by_stem().
static void drop_described(struct path_list *names, const struct path_list *headers) {
    int64_t kept = 0;
    for (int64_t i = 0; i < names->count; i++) {
        char *name = names->paths[i];
        if (path_has_extension(name, RAW_EXTENSIONS) &&
            bsearch(&name, headers->paths, (size_t)headers->count, sizeof name, by_stem))
            free(name);
        else
            names->paths[kept++] = name;
    }
    names->count = kept;
}

bool stack_list(const struct series_search *search, struct path_list *names, struct error *error) {
    struct path_list headers = {0};
    bool ok = series_list(search, STACK_EXTENSIONS, names, error);
    for (int64_t i = 0; ok && i < names->count; i++)
        if (path_has_extension(names->paths[i], ".mhd"))
            ok = path_list_add(&headers, names->paths[i], error);
    if (ok && headers.count > 0) {
        qsort(headers.paths, (size_t)headers.count, sizeof *headers.paths, by_stem);
        drop_described(names, &headers);
    }
    path_list_free(&headers);
    return ok;
}
