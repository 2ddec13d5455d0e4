// What covers the two sides of the views.
#ifndef FDK_SURVEY_SIDES_H
#define FDK_SURVEY_SIDES_H

#include "survey/survey.h"
#include "survey/thumbnails.h"

// The side at column 0 is first.
struct sides {
    bool covered[2]; // in some view
    bool always[2];  // in every view, by the thick of the sample
};

struct sides examine_sides(const struct thumbnails *thumbnails, const struct survey *survey);

#endif
