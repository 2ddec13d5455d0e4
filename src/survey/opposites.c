#include "survey/opposites.h"

#include "base/parallel.h"

#include <string.h>

enum { LEAST_PAIRS = 4 };

// The ends of a fan are in air if their mean line integral is under this share of the contrast.
static const float AIR_SHARE = 0.15f;

static const double MOST_MISMATCH = 0.5; // see relative_mismatch()

struct comparing {
    const struct trial *trial;
    bool detailed;
    struct trial_maps maps;
    struct headings headings;
    struct comparison *comparison;
};

// Takes out the mean, which holds the cone angle's constant and the beam's flicker, and if `ramp`,
// the straight line too.
static void level_out(float *values, int count, bool ramp) {
    float sum = 0, moment = 0, rays = (float)count, middle = (rays - 1) / 2;
#pragma omp simd reduction(+ : sum, moment)
    for (int i = 0; i < count; i++) {
        sum += values[i];
        moment += ((float)i - middle) * values[i];
    }
    float mean = sum / rays, slope = ramp ? 12 * moment / (rays * (rays * rays - 1)) : 0;
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] -= mean + slope * ((float)i - middle);
}

static void add_mismatch(const struct pairs *pairs, struct block_sums *sums) {
    double mismatch = 0, total = 0, squares = 0;
#pragma omp simd reduction(+ : mismatch, total, squares)
    for (int i = 0; i < pairs->count; i++) {
        double own = pairs->own[i], other = pairs->other[i];
        mismatch += (own - other) * (own - other);
        total += own + other;
        squares += own * own + other * other;
    }
    sums->pairs += pairs->count;
    sums->mismatch += mismatch;
    sums->total += total;
    sums->total_squares += squares;
}

// The first `details` of them.
static void level_details(struct pairs *pairs, int details, bool ramp, struct block_sums *sums) {
    for (int k = 0; k < details; k++)
        level_out(pairs->details[k], pairs->count, ramp);
    const float *differences = pairs->details[PAIR_DIFFERENCE];
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < pairs->count; i++)
        squares += (double)differences[i] * differences[i];
    sums->squares += squares;
}

static bool compare_band(void *context, int64_t band, int worker, struct error *error) {
    (void)worker;
    (void)error;
    const struct comparing *job = context;
    const struct trial *trial = job->trial;
    struct band_sums *sums = &job->comparison->bands[band];
    struct ray_fan fan;
    struct pairs pairs;
    struct sectors sectors;
    struct ray_totals totals;
    spread_fan(trial, &job->maps, (int)band, job->detailed, &fan);
    if (fan.count == 0)
        return true;
    sums->overlap = (double)fan.count / trial->sinograms->cells;
    // An uneven beam adds a ramp to the differences, and so does a moved axis. Where the sample's
    // outline is there to place the axis, the ramp is taken out; without it there may be no more.
    mean_pairs(trial, &fan, &pairs);
    bool ramp = trial->by_detail ||
                fabsf(pairs.own[0] + pairs.other[0]) < 2 * AIR_SHARE * trial->sinograms->contrast;
    if (trial->order->closed) {
        add_mismatch(&pairs, &sums->blocks[MEAN_BLOCK]);
        level_details(&pairs, PAIR_DIFFERENCE + 1, ramp, &sums->blocks[MEAN_BLOCK]);
    }
    ray_totals_clear(&totals, fan.count);
    sectors.count = 0;
    if (job->detailed)
        sectors_clear(&job->headings, fan.count, &sectors);
    for (int i = 0; i < job->headings.count; i++) {
        struct block_sums *block = &sums->blocks[i * VIEW_BLOCKS / job->headings.count];
        pairs.first = pairs.count = 0;
        while (next_pairs(trial, &fan, job->headings.angle_rad[i], &pairs)) {
            if (pairs.count < LEAST_PAIRS)
                continue;
            add_mismatch(&pairs, block);
            if (trial->doubts_beam)
                ray_totals_add(&totals, &pairs);
            if (job->detailed) {
                level_details(&pairs, PAIR_DETAILS, ramp, block);
                sectors_add(&pairs, i * sectors.count / job->headings.count, &sectors);
            }
        }
    }
    if (trial->doubts_beam)
        sums->trend = trend_of(&totals);
    if (job->detailed)
        sectors_solve(&sectors, least_mismatch(trial->sinograms),
                      fabsf(fan.rays[fan.count / 2].cell_rate[AXIS_COLUMN]), &sums->equations);
    return true;
}

void compare_opposites(const struct trial *trial, bool detailed, struct comparison *comparison) {
    struct comparing job = {.trial = trial,
                            .detailed = detailed,
                            .maps = trial_maps_of(trial),
                            .comparison = comparison};
    choose_headings(trial, &job.headings);
    memset(comparison, 0, sizeof *comparison);
    comparison->by_detail = trial->by_detail;
    struct error never;
    parallel_for(trial->threads, trial->sinograms->band_count, compare_band, &job, &never);
}

double least_mismatch(const struct sinograms *sinograms) {
    return 1e-8 * sinograms->contrast * sinograms->contrast + DBL_MIN;
}

static double mismatch_without(const struct band_sums *band, const struct sinograms *sinograms,
                               struct trend trend) {
    double pairs = 0, mismatch = 0, total = 0, squares = 0;
    for (int block = 0; block < VIEW_BLOCKS; block++) {
        pairs += band->blocks[block].pairs;
        mismatch += band->blocks[block].mismatch;
        total += band->blocks[block].total;
        squares += band->blocks[block].total_squares;
    }
    if (pairs == 0)
        return 1;
    double variance = fmax(squares - total * total / (2 * pairs) - trend.variance, 0);
    double least = 100 * least_mismatch(sinograms) * pairs;
    return fmin((fmax(mismatch - trend.mismatch, 0) + least) / (variance + least), 1);
}

double relative_mismatch(const struct band_sums *band, const struct sinograms *sinograms) {
    return mismatch_without(band, sinograms, (struct trend){0});
}

double mismatch_of_detail(const struct band_sums *band, const struct sinograms *sinograms) {
    return mismatch_without(band, sinograms, band->trend);
}

double lucky_gain(const struct band_sums *band) {
    double pairs = 1;
    for (int block = 0; block < VIEW_BLOCKS; block++)
        pairs += band->blocks[block].pairs;
    return 12 / sqrt(pairs); // three standard errors, where eight pairs share their noise
}

double best_mismatch(const struct comparison *comparison, const struct sinograms *sinograms,
                     band_mismatch *mismatch) {
    double best = INFINITY;
    for (int b = 0; b < sinograms->band_count; b++) {
        const struct band_sums *band = &comparison->bands[b];
        best = fmin(best, mismatch(band, sinograms) * exp(lucky_gain(band)));
    }
    return best;
}

bool matches_by(const struct comparison *comparison, const struct sinograms *sinograms,
                band_mismatch *mismatch) {
    return best_mismatch(comparison, sinograms, mismatch) < MOST_MISMATCH;
}

bool opposites_match(const struct comparison *comparison, const struct sinograms *sinograms) {
    return matches_by(comparison, sinograms,
                      comparison->by_detail ? mismatch_of_detail : relative_mismatch);
}
