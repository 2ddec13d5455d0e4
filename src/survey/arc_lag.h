// Measures an arc near 360 degrees from the number of views between each ray and its opposite.
#ifndef FDK_SURVEY_ARC_LAG_H
#define FDK_SURVEY_ARC_LAG_H

#include "survey/arc_estimate.h"
#include "survey/axis_fit.h"

// `fits` holds the axis for each direction, to within a few cells.
struct arc arc_from_opposites(const struct scan *scan, const struct sinograms *sinograms,
                              const struct axis_fit fits[2]);

#endif
