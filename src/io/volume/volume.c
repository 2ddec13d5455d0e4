#include "io/volume/volume.h"

#include "io/read/file.h"
#include "io/read/metaimage.h"
#include "io/read/tiff.h"
#include "io/volume/openers.h"

#include <inttypes.h>
#include <string.h>

bool shape_of_volume(const char *path, const double size[3], struct stack_shape *shape,
                     struct error *error) {
    for (int axis = 0; axis < 3; axis++)
        if (!(size[axis] >= 1 && size[axis] <= MAX_VOLUME_SIDE) || size[axis] != floor(size[axis]))
            return FAIL(error, STATUS_INPUT,
                        "%s has a size of %.10g x %.10g x %.10g; each side must be from 1 to %d",
                        path, size[0], size[1], size[2], MAX_VOLUME_SIDE);
    *shape = (struct stack_shape){(int64_t)size[0], (int64_t)size[1], (int64_t)size[2]};
    return true;
}

bool check_volume_axes(const char *path, const double *axes, struct error *error) {
    for (int i = 0; i < 9; i++) {
        double along = axes[i / 3 * 4];
        if (!(along > 0) || (i % 4 != 0 && fabs(axes[i]) > 1e-6 * along))
            return FAIL(error, STATUS_INPUT,
                        "%s is turned or mirrored; its axes must run along +x, +y and +z", path);
    }
    return true;
}

// The header beside a file of samples.
static bool find_header(const char *path, char header[MAX_TEXT_BYTES]) {
    struct error unused;
    const char *extension = path_has_extension(path, ".vol") ? ".vgi" : ".mhd";
    return (path_format(header, &unused, "%.*s%s", (int)(path_extension(path) - path), path,
                        extension) &&
            path_exists(header)) ||
           (path_format(header, &unused, "%s%s", path, extension) && path_exists(header));
}

// NULL for a file that may be bare samples.
static volume_opener *opener_for(const char *path) {
    char group[MAX_TEXT_BYTES];
    struct error unused;
    if (path_is_folder(path))
        return path_join(path, ".zattrs", group, &unused) && path_exists(group)
                   ? open_zarr_volume
                   : open_tiff_slices_volume;
    return path_has_extension(path, METAIMAGE_EXTENSIONS) ? open_metaimage_volume
           : path_has_extension(path, ".nrrd")            ? open_nrrd_volume
           : path_has_extension(path, ".vgi")             ? open_vgi_volume
           : path_has_extension(path, TIFF_EXTENSIONS)    ? open_tiff_volume
                                                          : NULL;
}

bool volume_is_bare(const char *path) {
    char header[MAX_TEXT_BYTES];
    return path_exists(path) && !opener_for(path) && !find_header(path, header);
}

static bool begin_volume(const char *path, struct volume *volume, struct error *error) {
    *volume = (struct volume){.grid = {.voxel_mm = {1, 1, 1}, .origin_mm = {NAN, NAN, NAN}},
                              .value_scale = 1};
    return path_list_add(&volume->inputs, path, error);
}

static bool settle_grid(const char *path, struct volume *volume, struct error *error) {
    struct volume_grid *grid = &volume->grid;
    struct stack_shape shape = volume->slices->shape;
    double size[3] = {(double)shape.columns, (double)shape.rows, (double)shape.views};
    if (!shape_of_volume(path, size, &shape, error))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        if (!(grid->voxel_mm[axis] >= 1e-12 && grid->voxel_mm[axis] <= 1e12))
            return FAIL(error, STATUS_INPUT, "%s has a voxel size of %g mm, which cannot be right",
                        path, grid->voxel_mm[axis]);
        grid->size[axis] = (int64_t)size[axis];
        if (!isfinite(grid->origin_mm[axis]))
            grid->origin_mm[axis] = -0.5 * (size[axis] - 1) * grid->voxel_mm[axis];
    }
    return true;
}

// Two data files can share a stem, and so the name of a header.
static bool check_header_is_of(const char *path, const char *header, const struct volume *volume,
                               struct error *error) {
    const char *data = volume->inputs.paths[volume->inputs.count - 1];
    return !strcmp(path_name(data), path_name(path)) || path_is_same(data, path) ||
           FAIL(error, STATUS_INPUT, "%s has no header: %s describes %s", path, header, data);
}

bool volume_open(const char *path, struct volume *volume, struct error *error) {
    char header[MAX_TEXT_BYTES];
    int64_t bytes;
    volume_opener *opener = opener_for(path);
    if (!begin_volume(path, volume, error))
        return false;
    if (opener)
        return opener(path, volume, error) && settle_grid(path, volume, error);
    if (!file_size(path, &bytes, error))
        return false;
    if (!find_header(path, header))
        return FAIL(error, STATUS_INPUT,
                    "%s has no .mhd or .vgi header beside it, and is no .mha, .nrrd or TIFF file",
                    path);
    opener = path_has_extension(header, ".vgi") ? open_vgi_volume : open_metaimage_volume;
    return path_list_add(&volume->inputs, header, error) && opener(header, volume, error) &&
           check_header_is_of(path, header, volume, error) && settle_grid(header, volume, error);
}

bool volume_open_bare(const char *path, const int64_t size[3], struct volume *volume,
                      struct error *error) {
    struct raw_layout layout = {.shape = {size[0], size[1], size[2]}, .type = RAW_F32};
    int64_t bytes, wanted = size[0] * size[1] * size[2] * (int64_t)sizeof(float);
    if (!begin_volume(path, volume, error) || !file_size(path, &bytes, error))
        return false;
    if (bytes != wanted)
        return FAIL(error, STATUS_INPUT,
                    "%s has no header and %" PRId64 " bytes, but %" PRId64 " x %" PRId64
                    " x %" PRId64 " floats take %" PRId64,
                    path, bytes, size[0], size[1], size[2], wanted);
    volume->slices = raw_open(path, &layout, error);
    return volume->slices && settle_grid(path, volume, error);
}

bool volume_read_rows(const struct volume *volume, int64_t slice, struct range rows, float *voxels,
                      struct error *error) {
    if (!reader_read_floats(volume->slices, slice, rows, voxels, error))
        return false;
    if (volume->value_scale != 1 || volume->value_offset != 0)
        for (int64_t i = 0; i < rows.count * volume->grid.size[0]; i++)
            voxels[i] = (float)(volume->value_offset + volume->value_scale * voxels[i]);
    return true;
}

bool volume_read(const struct volume *volume, struct range slices, float *voxels,
                 struct error *error) {
    const int64_t *size = volume->grid.size;
    for (int64_t i = 0; i < slices.count; i++)
        if (!volume_read_rows(volume, slices.first + i, (struct range){0, size[1]},
                              voxels + i * size[0] * size[1], error))
            return false;
    return true;
}

void volume_close(struct volume *volume) {
    reader_close(volume->slices);
    path_list_free(&volume->inputs);
    *volume = (struct volume){0};
}
