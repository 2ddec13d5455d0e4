// A lone image whose rows are the views of one detector row.
#ifndef FDK_IO_READ_SINOGRAM_H
#define FDK_IO_READ_SINOGRAM_H

#include "io/reader.h"
#include "settings/settings.h"

enum sinogram_sign { SINOGRAM_NONE, SINOGRAM_GUESSED, SINOGRAM_STATED };

// Whether the stack is one image, and the settings count a view for each of its rows. If only their
// angle step does so, that is a guess.
enum sinogram_sign sinogram_sign(const struct settings *settings, const struct reader *stored);

// Takes `image`, which it closes even after a failure.
struct reader *sinogram_open(struct reader *image, struct error *error);

#endif
