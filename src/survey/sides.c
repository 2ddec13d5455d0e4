#include "survey/sides.h"

// A side is covered where its line integral is over this share of the contrast, or over this value.
// An uneven beam gives less, and so little truncation does no harm.
static const float COVERED_SHARE = 0.08f, COVERED_INTEGRAL = 0.15f;
static const float THICK_SHARE = 0.7f;

struct sides examine_sides(const struct thumbnails *thumbnails, const struct survey *survey) {
    struct view_scale scale = thumbnails_scale(thumbnails, &survey->correction);
    float contrast = scale.contrast;
    float least = fminf(COVERED_SHARE * contrast, COVERED_INTEGRAL) + 1e-4f * contrast;
    struct sides sides = {.always = {true, true}};
    for (int i = 0; i < thumbnails->count; i++) {
        bool thick[2] = {false, false};
        for (int profile = 0; contrast > 0 && profile < thumbnails->profiles; profile++) {
            float integrals[MAX_CELLS];
            profile_integrals(&survey->correction, thumbnails->signal[i][profile],
                              thumbnails->cells, survey->view_gains[thumbnails->views[i]],
                              integrals);
            float limit = least + 6 * plateau_find(integrals, thumbnails->cells, scale).noise;
            for (int side = 0; side < 2; side++) {
                float integral = integrals[side ? thumbnails->cells - 1 : 0];
                sides.covered[side] |= integral > limit;
                thick[side] |= integral > fmaxf(limit, THICK_SHARE * contrast);
            }
        }
        for (int side = 0; side < 2; side++)
            sides.always[side] &= thick[side];
    }
    return sides;
}
