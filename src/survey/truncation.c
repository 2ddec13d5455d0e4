// Whether the sample reaches past the sides of the detector.
#include "geometry/coverage.h"
#include "survey/axis_map.h"
#include "survey/sides.h"
#include "survey/steps.h"

bool settle_truncation(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    struct choice_setting *truncation = &surveyor->settings->truncation;
    if (is_settled(truncation->origin))
        return true;
    const struct thumbnails *thumbnails = spread_thumbnails(surveyor, error);
    if (!thumbnails)
        return false;
    struct sides sides = examine_sides(thumbnails, surveyor->survey);
    double offset = axis_offset(scan);
    bool offset_turn = fabs(offset) > OFFSET_SHARE && is_full_turn(scan);
    if ((is_half_fan(offset) || offset_turn) && fabs(offset) <= 0.5)
        sides.covered[offset > 0] = false;
    bool truncated = sides.covered[0] || sides.covered[1];
    *truncation =
        (struct choice_setting){ORIGIN_MEASURED, truncated ? TRUNCATION_PAD : TRUNCATION_NONE};
    if (truncated)
        note(surveyor->notes,
             "truncation: the sample is wider than the detector%s, so the views are padded and the "
             "attenuation is approximate",
             lacks_flat(surveyor) ? " (or the beam is uneven and needs --flat)" : "");
    return true;
}
