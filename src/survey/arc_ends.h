// Measures an arc near 360 degrees from the gap between the last view and the first. Unlike
// opposite rays, that needs neither the axis nor the direction, and holds at any cone angle.
#ifndef FDK_SURVEY_ARC_ENDS_H
#define FDK_SURVEY_ARC_ENDS_H

#include "survey/steps.h"

enum { LEAST_VIEWS_FOR_ENDS = 8 };

// Compares the ends of all the stored views, also those outside a subset, and sets `by_ends`,
// `ends_apart` and `ends_differ`.
bool arc_from_ends(const struct surveyor *surveyor, struct turn_evidence *evidence,
                   struct error *error);

#endif
