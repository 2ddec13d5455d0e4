// What an uneven beam could explain of the pairs in a band. Such a beam is near enough a parabola
// across the detector, and the same in every view.
#ifndef FDK_SURVEY_TREND_H
#define FDK_SURVEY_TREND_H

#include "survey/pairs.h"

// For each ray of a fan, over the headings.
struct ray_totals {
    int rays;
    double pairs[MAX_RAYS], sums[MAX_RAYS], differences[MAX_RAYS];
};

struct trend {
    double mismatch; // a sum of squares of the differences
    double variance; // and of the rays about their mean
    double slope;    // of the beam, in line integrals per ray
};

void ray_totals_clear(struct ray_totals *totals, int rays);
void ray_totals_add(struct ray_totals *totals, const struct pairs *pairs);

struct trend trend_of(const struct ray_totals *totals);

#endif
