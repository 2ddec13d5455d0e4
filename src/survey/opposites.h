// How well rays agree with their opposites, for one axis and direction.
#ifndef FDK_SURVEY_OPPOSITES_H
#define FDK_SURVEY_OPPOSITES_H

#include "survey/equations.h"
#include "survey/trend.h"

struct block_sums {
    double pairs;
    double mismatch;             // the squared differences
    double total, total_squares; // of the rays' own values
    double squares;              // the mismatch without the cone angle's part and the trend
};

struct band_sums {
    double overlap; // the share of the detector's width that has opposites
    struct block_sums blocks[BLOCKS];
    struct trend trend; // 0 unless the trial doubts the beam
    struct equations equations;
};

struct comparison {
    bool by_detail; // as its trial
    struct band_sums bands[MAX_BANDS];
};

// Unless it is `detailed`, the views' squares and the equations stay 0 and the roll must be the
// bands'.
void compare_opposites(const struct trial *trial, bool detailed, struct comparison *comparison);

// A squared difference that counts as none.
double least_mismatch(const struct sinograms *sinograms);

// A band's mismatch over the variance of its rays: near 0 for a match, and 1 for none or for no
// information.
double relative_mismatch(const struct band_sums *band, const struct sinograms *sinograms);

// The same without the trend: for what moves or is sharp.
double mismatch_of_detail(const struct band_sums *band, const struct sinograms *sinograms);

// The logarithm of the ratio by which a band's few pairs may match better by chance.
double lucky_gain(const struct band_sums *band);

// Either of the two mismatches, in the band that has the least, and raised by that ratio.
typedef double band_mismatch(const struct band_sums *band, const struct sinograms *sinograms);
double best_mismatch(const struct comparison *comparison, const struct sinograms *sinograms,
                     band_mismatch *mismatch);

// Whether any band matches better than luck would have it: by this mismatch, and by its trial's.
bool matches_by(const struct comparison *comparison, const struct sinograms *sinograms,
                band_mismatch *mismatch);
bool opposites_match(const struct comparison *comparison, const struct sinograms *sinograms);

#endif
