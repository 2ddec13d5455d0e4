#include "survey/direction.h"

#include "survey/band_gain.h"

static const double LEAST_FAN_DEG = 3; // under this a slight wobble outweighs the direction

// The mean squared difference in these blocks; 0 if they have no pair.
static double mean_square(const struct band_sums *band, struct range blocks) {
    double pairs = 0, squares = 0;
    for (int64_t block = blocks.first; block < range_end(blocks); block++) {
        pairs += band->blocks[block].pairs;
        squares += band->blocks[block].squares;
    }
    return squares / fmax(pairs, 1);
}

// How many times worse the opposite rays match with ccw than with cw; see band_gain.h. The mean
// view is the same in both, so what one fit gains on the detector's fixed pattern does not count.
static double gain_of_cw(const struct sinograms *sinograms, const struct axis_fit fits[2],
                         struct range blocks) {
    struct band_gain gain = {0};
    for (int band = 0; band < sinograms->band_count; band++) {
        double views[2], means[2];
        for (int i = DIRECTION_CW; i <= DIRECTION_CCW; i++) {
            views[i] = mean_square(&fits[i].comparison.bands[band], blocks);
            means[i] = mean_square(&fits[i].comparison.bands[band], (struct range){MEAN_BLOCK, 1});
        }
        int worse = views[DIRECTION_CW] > views[DIRECTION_CCW] ? DIRECTION_CW : DIRECTION_CCW;
        double excess = views[worse] - views[!worse] - fmax(means[worse] - means[!worse], 0);
        double ratio = log1p(fmax(excess, 0) / (views[!worse] + least_mismatch(sinograms)));
        if (views[!worse] > 0)
            band_gain_add(&gain, worse == DIRECTION_CCW ? ratio : -ratio);
    }
    return band_gain_net(gain);
}

void judge_direction(const struct scan *scan, const struct sinograms *sinograms,
                     const struct axis_fit fits[2], struct alignment_found *found) {
    double gain = gain_of_cw(sinograms, fits, (struct range){0, VIEW_BLOCKS});
    int agreeing = 0, opposed = 0;
    for (int64_t block = 0; block < VIEW_BLOCKS; block++) {
        double part = gain_of_cw(sinograms, fits, (struct range){block, 1});
        agreeing += part * gain > 0;
        opposed += part * gain < 0;
    }
    found->direction = gain >= 0 ? DIRECTION_CW : DIRECTION_CCW;
    found->direction_ratio = exp(fabs(gain));
    const struct comparison *better = &fits[found->direction].comparison;
    double least_gain = agreeing == VIEW_BLOCKS
                            ? log(1.12)
                            : fmax(log(opposed <= 1 ? 1.3 : 3), lucky_gain(&better->bands[0]));
    found->direction_clear = fabs(gain) > least_gain &&
                             to_degrees(2 * half_fan_rad(scan)) >= LEAST_FAN_DEG &&
                             opposites_match(better, sinograms);
}
