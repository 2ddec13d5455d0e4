#include "survey/lopsided.h"

enum { PARTS = 4 }; // of each half of a view

// Beyond what noise explains, parts may differ from their mirror images by a share of their mass,
// or of the contrast.
static const double DEVIATIONS = 2, MASS_SHARE = 0.2, CONTRAST_SHARE = 0.03;

// The mean line integrals of a part and of its mirror image.
struct mirrored {
    double left, right;
    double variance; // of their difference, from the steps between cells
};

static struct mirrored measure_part(const struct thumbnails *thumbnails,
                                    const struct correction *correction, int part) {
    int cells = thumbnails->cells;
    struct range own = even_part(cells / 2, PARTS, part);
    double count = (double)own.count * thumbnails->profiles * thumbnails->count;
    struct mirrored means = {0};
    for (int view = 0; view < thumbnails->count; view++) {
        for (int profile = 0; profile < thumbnails->profiles; profile++) {
            float p[MAX_CELLS];
            profile_integrals(correction, thumbnails->signal[view][profile], cells, 1, p);
            for (int64_t cell = own.first; cell < range_end(own); cell++) {
                int64_t mirror = cells - 1 - cell;
                double step = p[cell + 1] - p[cell] - (p[mirror - 1] - p[mirror]);
                means.left += p[cell] / count;
                means.right += p[mirror] / count;
                means.variance += step * step / (2 * count * count);
            }
        }
    }
    return means;
}

bool is_lopsided(const struct thumbnails *thumbnails, const struct correction *correction) {
    if (thumbnails->cells < 2 * PARTS)
        return false;
    double lowest = INFINITY, difference = 0, mass = 0;
    for (int part = 0; part < PARTS; part++) {
        struct mirrored means = measure_part(thumbnails, correction, part);
        double noise = DEVIATIONS * sqrt(means.variance);
        difference += fmax(fabs(means.left - means.right) - noise, 0) / PARTS;
        mass += (means.left + means.right) / PARTS;
        lowest = fmin(lowest, fmin(means.left, means.right));
    }
    return difference > MASS_SHARE * (mass - 2 * lowest) &&
           difference > CONTRAST_SHARE * thumbnails_scale(thumbnails, correction).contrast;
}
