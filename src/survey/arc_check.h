// Looks for arcs that are too far from a full turn to be measured. The two ends of a short scan can
// look alike, as they do after half a turn of a symmetric sample, but its opposite rays do not.
#ifndef FDK_SURVEY_ARC_CHECK_H
#define FDK_SURVEY_ARC_CHECK_H

#include "survey/axis_fit.h"

// Fails if opposite rays match far better with another arc than in `fits`, one for each direction,
// or if they do not match at all.
bool check_arc(const struct surveyor *surveyor, const struct sinograms *sinograms,
               const struct axis_fit fits[2], struct error *error);

#endif
