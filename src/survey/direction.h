// Which direction of rotation opposite rays support.
#ifndef FDK_SURVEY_DIRECTION_H
#define FDK_SURVEY_DIRECTION_H

#include "survey/axis_fit.h"

// Sets the three fields on the direction, from one fit for each.
void judge_direction(const struct scan *scan, const struct sinograms *sinograms,
                     const struct axis_fit fits[2], struct alignment_found *found);

#endif
