#include "io/trajectory/load.h"

#include "io/trajectory/tables.h"

#include <inttypes.h>
#include <stdlib.h>

// The first file settles the count, unless the images have.
static bool agree(const char *path, const char *things, int64_t count,
                  struct trajectory *trajectory, struct error *error) {
    if (trajectory->views == 1 && count > 1)
        return FAIL(error, STATUS_INPUT,
                    "%s has %" PRId64
                    " %s, but there is one view; name all the views, or give --views %" PRId64
                    " if it is a sinogram",
                    path, count, things, count);
    if (trajectory->views && count != trajectory->views)
        return FAIL(error, STATUS_INPUT,
                    "%s has %" PRId64 " %s, but there are %" PRId64
                    " views; it needs one for each stored view",
                    path, count, things, trajectory->views);
    trajectory->views = count;
    return true;
}

static bool load_rtk(const struct settings *settings, struct stack_shape stored,
                     const struct image_frame *frame, struct pose **poses, int64_t *count,
                     struct error *error) {
    if (settings->pixel_mm.count == 0)
        return FAIL(error, STATUS_USAGE,
                    "%s does not hold the pixel size; give --pixel, or MetaImage projections",
                    settings->rtk_geometry.value);
    const double *pixel_mm = settings->pixel_mm.value;
    struct image_frame centred = {{-pixel_mm[0] * (double)(stored.columns - 1) / 2,
                                   -pixel_mm[1] * (double)(stored.rows - 1) / 2},
                                  {1, 0},
                                  {0, 1}};
    return rtk_read(settings->rtk_geometry.value, frame ? frame : &centred, pixel_mm, poses, count,
                    error);
}

static bool load_poses(const struct settings *settings, struct stack_shape stored,
                       const struct image_frame *frame, struct trajectory *trajectory,
                       struct error *error) {
    const char *matrices = settings->matrices.value, *vectors = settings->vectors.value;
    const char *rtk = settings->rtk_geometry.value;
    if (!*matrices && !*vectors && !*rtk)
        return true;
    free(trajectory->poses);
    trajectory->poses = NULL;
    int64_t count;
    if (*matrices) {
        double pitch_mm = settings->pixel_mm.count ? settings->pixel_mm.value[0] : 0;
        return matrices_read(matrices, pitch_mm, &trajectory->poses, &count, error) &&
               agree(matrices, "matrices", count, trajectory, error);
    }
    if (*vectors)
        return vectors_read(vectors, stored, &trajectory->poses, &count, error) &&
               agree(vectors, "rows", count, trajectory, error);
    return load_rtk(settings, stored, frame, &trajectory->poses, &count, error) &&
           agree(rtk, "projections", count, trajectory, error);
}

bool trajectory_load(const struct settings *settings, struct stack_shape stored,
                     const struct image_frame *frame, struct trajectory *trajectory,
                     struct error *error) {
    const char *angles = settings->angles.value, *shifts = settings->shifts.value;
    int64_t count;
    if (stored.views)
        trajectory->views = stored.views;
    if (*angles) {
        free(trajectory->angles_deg);
        trajectory->angles_deg = NULL;
        if (!angles_read(angles, &trajectory->angles_deg, &count, error) ||
            !agree(angles, "angles", count, trajectory, error))
            return false;
    }
    if (*shifts) {
        free(trajectory->shifts_px);
        trajectory->shifts_px = NULL;
        if (!shifts_read(shifts, &trajectory->shifts_px, &count, error) ||
            !agree(shifts, "shifts", count, trajectory, error))
            return false;
    }
    return load_poses(settings, stored, frame, trajectory, error);
}

void trajectory_free(struct trajectory *trajectory) {
    free(trajectory->angles_deg);
    free(trajectory->shifts_px);
    free(trajectory->poses);
    *trajectory = (struct trajectory){0};
}
