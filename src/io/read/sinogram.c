#include "io/read/sinogram.h"

#include "base/memory.h"
#include "geometry/pose.h"
#include "io/read/in_memory.h"

#include <stdlib.h>

struct sinogram {
    struct reader reader;
    struct reader *image;
    void *decoded; // the image's samples, or NULL if its rows are read as they are needed
};

enum sinogram_sign sinogram_sign(const struct settings *settings, const struct reader *stored) {
    struct stack_shape shape = stored->shape;
    if (shape.views > 1 || shape.rows == 1 || stored->views_ready)
        return SINOGRAM_NONE;
    if (settings->detector_size.origin > ORIGIN_DEFAULT)
        return settings->detector_size.value[1] == 1 ? SINOGRAM_STATED : SINOGRAM_NONE;
    if (settings->views.origin > ORIGIN_DEFAULT)
        return settings->views.value == shape.rows ? SINOGRAM_STATED : SINOGRAM_NONE;
    bool turning = settings->angle_step_deg.origin > ORIGIN_DEFAULT &&
                   steps_make_a_turn(settings->angle_step_deg.value, shape.rows);
    return turning ? SINOGRAM_GUESSED : SINOGRAM_NONE;
}

static bool read_row(struct reader *reader, int64_t view, struct range rows, void *samples,
                     struct error *error) {
    struct reader *image = ((struct sinogram *)reader)->image;
    return image->read(image, 0, (struct range){view, rows.count}, samples, error);
}

static void close_sinogram(struct reader *reader) {
    struct sinogram *sinogram = (struct sinogram *)reader;
    reader_close(sinogram->image);
    free(sinogram->decoded);
    free(sinogram);
}

// Otherwise each view would decode it again. The reader's scratch_bytes stand for this memory.
static bool decode_once(struct sinogram *sinogram, struct error *error) {
    struct reader *image = sinogram->image;
    struct stack_shape shape = image->shape;
    int64_t bytes = shape.columns * shape.rows * sample_bytes(image->type);
    sinogram->reader.scratch_bytes = max_i64(image->scratch_bytes, bytes);
    sinogram->decoded = allocate(bytes, 1, error);
    if (!sinogram->decoded ||
        !image->read(image, 0, (struct range){0, shape.rows}, sinogram->decoded, error))
        return false;
    sinogram->image = in_memory_open(sinogram->decoded, shape, image->type, error);
    reader_close(image);
    return sinogram->image != NULL;
}

struct reader *sinogram_open(struct reader *image, struct error *error) {
    struct sinogram *sinogram = allocate(1, sizeof *sinogram, error);
    if (!sinogram) {
        reader_close(image);
        return NULL;
    }
    *sinogram = (struct sinogram){*image, image, NULL};
    sinogram->reader.shape.views = image->shape.rows;
    sinogram->reader.shape.rows = 1;
    sinogram->reader.whole_images = false;
    sinogram->reader.read = read_row;
    sinogram->reader.close = close_sinogram;
    if (image->whole_images && !decode_once(sinogram, error)) {
        close_sinogram(&sinogram->reader);
        return NULL;
    }
    return &sinogram->reader;
}
