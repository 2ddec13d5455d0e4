// An axis that was neither stated nor found must at least suit where the sample is.
#include "geometry/coverage.h"
#include "survey/axis_map.h"
#include "survey/sides.h"
#include "survey/steps.h"

enum { HALF_PARTS = 4 }; // into which half a view is cut

// Beyond what noise explains, parts may differ from their mirror images by a share of their mass,
// or of the contrast.
static const double DEVIATIONS = 2, MASS_SHARE = 0.2, CONTRAST_SHARE = 0.03;

// The mean line integrals of a part and of its mirror image.
struct mirrored {
    double left, right;
    double variance; // of their difference, from the steps between cells
};

static void add_to_part(const struct thumbnails *thumbnails, const float *p, int part,
                        struct mirrored *means) {
    struct range own = even_part(thumbnails->cells / 2, HALF_PARTS, part);
    double count = (double)own.count * thumbnails->profiles * thumbnails->count;
    for (int64_t cell = own.first; cell < range_end(own); cell++) {
        int64_t mirror = thumbnails->cells - 1 - cell;
        double step = p[cell + 1] - p[cell] - (p[mirror - 1] - p[mirror]);
        means->left += p[cell] / count;
        means->right += p[mirror] / count;
        means->variance += step * step / (2 * count * count);
    }
}

// The mean view of a full turn is symmetric about the axis, whatever the sample.
static bool is_lopsided(const struct thumbnails *thumbnails, const struct correction *correction) {
    if (thumbnails->cells < 2 * HALF_PARTS)
        return false;
    struct mirrored parts[HALF_PARTS] = {{0}};
    for (int view = 0; view < thumbnails->count; view++) {
        for (int profile = 0; profile < thumbnails->profiles; profile++) {
            float p[MAX_CELLS];
            profile_integrals(correction, thumbnails->signal[view][profile], thumbnails->cells, 1,
                              p);
            for (int part = 0; part < HALF_PARTS; part++)
                add_to_part(thumbnails, p, part, &parts[part]);
        }
    }
    double lowest = INFINITY, difference = 0, mass = 0;
    for (int part = 0; part < HALF_PARTS; part++) {
        struct mirrored means = parts[part];
        double noise = DEVIATIONS * sqrt(means.variance);
        difference += fmax(fabs(means.left - means.right) - noise, 0) / HALF_PARTS;
        mass += (means.left + means.right) / HALF_PARTS;
        lowest = fmin(lowest, fmin(means.left, means.right));
    }
    return difference > MASS_SHARE * (mass - 2 * lowest) &&
           difference > CONTRAST_SHARE * thumbnails_scale(thumbnails, correction).contrast;
}

bool check_assumed_axis(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    if (scan->trajectory.poses || is_settled(scan->settings.axis_column.origin))
        return true;
    const struct thumbnails *thumbnails = spread_thumbnails(surveyor, error);
    if (!thumbnails)
        return false;
    struct sides sides = examine_sides(thumbnails, surveyor->survey);
    double offset = axis_offset(scan);
    bool one_sided =
        (sides.always[0] && !sides.covered[1]) || (sides.always[1] && !sides.covered[0]);
    if ((one_sided && !is_half_fan(offset)) ||
        (fabs(offset) <= OFFSET_SHARE && is_full_turn(scan) &&
         is_lopsided(thumbnails, &surveyor->survey->correction)))
        return FAIL(
            error, STATUS_USAGE,
            "the sample keeps to one side of the views, as in a half-fan scan, but the data "
            "does not show where the axis is; give --axis-column%s",
            lacks_flat(surveyor) ? ", or --flat if the beam is uneven" : "");
    return true;
}
