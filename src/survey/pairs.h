// Pairs rays with their opposites. The ray at angle b and fan angle g is measured again at
// (b + pi - 2 g, -g), so the two agree only if the axis and the direction are right.
//
// Off the source's plane they also cross the sample at opposite slopes. Let a band be the integral
// of p W over the height a, and V that of p d(a W)/da. Along a set of parallel rays, the slopes
// then make a difference that changes by dV/db of the ray plus dV/db of its opposite per radian of
// g. This is John's equation to first order; the second order is the same in both rays. Integrating
// it leaves one unknown constant for each set.
#ifndef FDK_SURVEY_PAIRS_H
#define FDK_SURVEY_PAIRS_H

#include "survey/sinograms.h"

enum { MAX_RAYS = MAX_LINE_CELLS + 1, MAX_HEADINGS = 1024 };

struct trial {
    const struct scan *scan;
    const struct sinograms *sinograms;
    const struct view_order *order;
    struct axis axis;
    enum direction direction;
    int view_stride; // compares only every so many views with their opposites
    int threads;
    bool doubts_beam; // so the trend is measured; see trend.h
    bool by_detail;   // and a fit ignores it
};

static inline double stored_column(const struct trial *trial, double cell) {
    return stored_position(&trial->scan->selection, 0, column_of_cell(trial->sinograms, cell));
}

struct ray {
    int cell; // it lies `fraction` past this one
    float fraction;
    float cell_rate[AXIS_NUMBERS];
    double lag_rad; // from a heading to the view in which this ray has it
};

// Rays one cell apart; ray i and ray count - 1 - i are opposite.
struct ray_fan {
    int band, count;
    float tilt_deg; // from the roll that the band was formed at
    float cone_rad; // from ray to ray, with the direction's sign
    bool detailed;  // its pairs come with differences and rates
    struct ray rays[MAX_RAYS];
};

// The trial's axis, and the same with each of its numbers nudged.
struct trial_maps {
    struct axis_map map, nudged[AXIS_NUMBERS];
};

struct trial_maps trial_maps_of(const struct trial *trial);

// As many rays as have opposites on the detector, or none if those are too few.
void spread_fan(const struct trial *trial, const struct trial_maps *maps, int band, bool detailed,
                struct ray_fan *fan);

// The directions of the sets of parallel rays that were measured from both sides.
struct headings {
    int count;
    double step_rad;
    float angle_rad[MAX_HEADINGS];
};

void choose_headings(const struct trial *trial, struct headings *headings);

// What is known of each pair. The two rays each measure half of a rate, so their disagreement shows
// its noise.
enum {
    PAIR_DIFFERENCE, // without what the cone angle adds
    PAIR_RATES,      // of the difference, by each of the axis's numbers
    PAIR_NOISES = PAIR_RATES + AXIS_NUMBERS,
    PAIR_DETAILS = PAIR_NOISES + AXIS_NUMBERS
};

// An unbroken run of a fan's rays at one heading, each with its opposite.
struct pairs {
    int first, count;
    float own[MAX_RAYS], other[MAX_RAYS];
    float details[PAIR_DETAILS][MAX_RAYS];
};

// The next run after the one in `pairs`, which is empty at first. False if there is none.
bool next_pairs(const struct trial *trial, const struct ray_fan *fan, double heading_rad,
                struct pairs *pairs);

// The whole fan in the mean view, with no details but the differences.
void mean_pairs(const struct trial *trial, const struct ray_fan *fan, struct pairs *pairs);

#endif
