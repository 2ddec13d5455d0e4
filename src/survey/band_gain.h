// How much better one fit suits the bands than another, as a logarithm: the band that gains most,
// less any that loses, since the right fit suits them all.
#ifndef FDK_SURVEY_BAND_GAIN_H
#define FDK_SURVEY_BAND_GAIN_H

#include <math.h>

// Zeros before the first band.
struct band_gain {
    double most, least;
};

static inline void band_gain_add(struct band_gain *gain, double log_ratio) {
    gain->most = fmax(gain->most, log_ratio);
    gain->least = fmin(gain->least, log_ratio);
}

static inline double band_gain_net(struct band_gain gain) {
    return gain.most + gain.least;
}

#endif
