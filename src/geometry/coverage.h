// Chooses the redundancy weight from the angles and the fan, and says what they leave incomplete.
#ifndef FDK_GEOMETRY_COVERAGE_H
#define FDK_GEOMETRY_COVERAGE_H

#include "geometry/turn.h"
#include "geometry/upright.h"

// How far off centre the axis is, in detector widths, from which a full turn uses the long side of
// the detector.
static const double OFFSET_SHARE = 0.01;

// Whether every scan does so, at this offset.
static inline bool is_half_fan(double offset_share) {
    return fabs(offset_share) > 0.1;
}

// The cylinder round the axis that the views see.
struct field {
    double radius_mm;
    bool half_fan;
};

// Refuses a scan whose axis misses the detector.
bool coverage_make(const struct path *path, const struct turn *turn, const struct fan *fan,
                   struct coverage *coverage, struct field *field, const struct notes *notes,
                   struct error *error);

#endif
