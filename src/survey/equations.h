// Turns one band's differences between opposite rays into least-squares equations for the axis.
#ifndef FDK_SURVEY_EQUATIONS_H
#define FDK_SURVEY_EQUATIONS_H

#include "survey/pairs.h"

// Sums are kept apart by band, by block of views and by zone of distance from the axis. How far the
// parts disagree tells how far to trust the whole.
enum { VIEW_BLOCKS = 8, FAN_ZONES = 6 };

// The mean over the views is one more block. It holds the detector's fixed pattern, but none of
// what views that are far apart get wrong.
enum { MEAN_BLOCK = VIEW_BLOCKS, BLOCKS };

// Differences are summed over *sectors* of headings, which averages out what is lost between views.
enum { MAX_SECTORS = 24 };

struct sectors {
    int count, rays;
    float pairs[MAX_SECTORS][MAX_RAYS];
    float sums[MAX_SECTORS][PAIR_DETAILS][MAX_RAYS];
};

// Of the differences r and their rates J, each weighted by how well the rays around it match.
struct equations {
    double pull[BLOCKS][FAN_ZONES][AXIS_NUMBERS]; // r J
    double stiffness[AXIS_NUMBERS][AXIS_NUMBERS]; // J J
    double noise[AXIS_NUMBERS][AXIS_NUMBERS];     // the part of that which is noise
    double terms, misfit; // the count of differences, and the sum of their variances' logarithms
};

void sectors_clear(const struct headings *headings, int rays, struct sectors *sectors);
void sectors_add(const struct pairs *pairs, int sector, struct sectors *sectors);

// Adds to `equations`, and spoils the sectors. A mean square under `least` counts as none.
void sectors_solve(struct sectors *sectors, double least, double cells_per_column,
                   struct equations *equations);

#endif
