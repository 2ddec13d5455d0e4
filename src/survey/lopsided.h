// The mean view of a full turn is symmetric about the axis, whatever the sample.
#ifndef FDK_SURVEY_LOPSIDED_H
#define FDK_SURVEY_LOPSIDED_H

#include "survey/thumbnails.h"

// Whether views spread over a turn clearly rule out an axis in the middle column.
bool is_lopsided(const struct thumbnails *thumbnails, const struct correction *correction);

#endif
