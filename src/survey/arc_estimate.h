// What the two measurements of an arc share: differences between rays that should agree are
// explained by an error in the angles, and by the drifts that could pass for one.
//
// A difference and its derivatives come from the same noisy views, so least squares would be pulled
// to wherever interpolation lowers the noise most. The differences are instead made uncorrelated
// with *probes*: the same derivatives, taken from pixels whose noise is independent.
#ifndef FDK_SURVEY_ARC_ESTIMATE_H
#define FDK_SURVEY_ARC_ESTIMATE_H

#include "io/scan.h"

// As the value of --arc. The standard error is infinite if the data does not show the arc.
struct arc {
    double deg, deviation_deg;
};

// The last unknown is the one that is wanted.
enum { DRIFTS = 4, TIMING = DRIFTS, UNKNOWNS };

// How far the parts of the data disagree tells how far to trust the whole. It is divided two ways.
enum { PARTS = 8 };

struct ray_pair {
    int parts[2];
    float difference, rate[UNKNOWNS], probe[UNKNOWNS];
};

struct pair_sums {
    double pairs, squares, rate_squares;  // of the differences, and of the timing's rates
    double stiffness[UNKNOWNS][UNKNOWNS]; // probes times rates
    double probes[UNKNOWNS][UNKNOWNS];    // probes times probes
    double pull[2][PARTS][UNKNOWNS];      // probes times differences
};

struct timing_fit {
    double usual[DRIFTS]; // the size that each drift is likely to have
    double alike;         // how many pairs have their noise in common
    double most_samples;  // that are independent, if a flicker or a wobble is all that changes
    double unknowns[UNKNOWNS];
    double deviation; // of the timing; infinite if its probes show only noise
    bool settled;
};

// Adds pairs whose drifts are not yet taken out. Their mean difference counts for nothing.
void add_ray_pairs(const struct timing_fit *fit, const struct ray_pair *pairs, int count,
                   struct pair_sums *sums);

// One Gauss-Newton step, which moves the timing by `longest` at most.
void step_timing(const struct pair_sums *sums, double longest, struct timing_fit *fit);

// The weighted mean, whose error grows if the measurements disagree.
struct arc combine_arcs(const struct arc *arcs, int count);

// How far a sample is likely to drift in a scan, in selected columns.
double usual_drift_px(const struct scan *scan);

#endif
