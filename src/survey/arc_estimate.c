#include "survey/arc_estimate.h"

#include "survey/inverse.h"

#include <math.h>
#include <string.h>

// Probes follow the rates by this many standard errors, or else they are noise.
static const double CLEAR_PROBES = 3.5;

// The share of a drift's squared rates that is not to be trusted. A lone ball's turning differs
// from its drifting by less, so there the two are not told apart.
static const double RATE_ERROR = 0.02;

// A step that explains less of the squared differences ends a fit.
static const double SETTLED_SHARE = 0.03;

void add_ray_pairs(const struct timing_fit *fit, const struct ray_pair *pairs, int count,
                   struct pair_sums *sums) {
    double mean_probe[UNKNOWNS] = {0}, total = 0;
    for (int i = 0; i < count; i++) {
        total += pairs[i].difference;
        for (int k = 0; k < UNKNOWNS; k++) {
            mean_probe[k] += pairs[i].probe[k];
            total += k < DRIFTS ? fit->unknowns[k] * pairs[i].rate[k] : 0;
        }
    }
    for (int k = 0; k < UNKNOWNS; k++)
        mean_probe[k] /= count;
    for (const struct ray_pair *pair = pairs; pair < pairs + count; pair++) {
        double difference = pair->difference - total / count;
        for (int k = 0; k < DRIFTS; k++)
            difference += fit->unknowns[k] * pair->rate[k];
        sums->squares += difference * difference;
        sums->rate_squares += (double)pair->rate[TIMING] * pair->rate[TIMING];
        for (int k = 0; k < UNKNOWNS; k++) {
            double probe = pair->probe[k] - mean_probe[k];
            sums->pull[0][pair->parts[0]][k] += probe * difference;
            sums->pull[1][pair->parts[1]][k] += probe * difference;
            for (int l = 0; l < UNKNOWNS; l++) {
                sums->stiffness[k][l] += probe * pair->rate[l];
                sums->probes[k][l] += probe * pair->probe[l];
            }
        }
    }
    sums->pairs += count;
}

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int k = 0; k < UNKNOWNS; k++)
        sum += a[k] * b[k];
    return sum;
}

// The largest of what noise alone gives and of the scatter of the parts in each division.
static double timing_variance(const struct pair_sums *sums, const double *inverse_row,
                              double noise) {
    double variance = 0;
    for (int k = 0; k < UNKNOWNS; k++)
        variance += noise * inverse_row[k] * dot(inverse_row, sums->probes[k]);
    for (int division = 0; division < 2; division++) {
        double scatter = 0;
        for (int part = 0; part < PARTS; part++)
            scatter += pow(dot(inverse_row, sums->pull[division][part]), 2);
        variance = fmax(variance, scatter);
    }
    return variance;
}

void step_timing(const struct pair_sums *sums, double longest, struct timing_fit *fit) {
    // The small term keeps the equations regular when the differences are all 0.
    double noise = fit->alike * (sums->squares + 1e-12 * sums->rate_squares) / sums->pairs;
    double inverse[UNKNOWNS][UNKNOWNS], pull[UNKNOWNS] = {0}, restraint[DRIFTS];
    memcpy(inverse, sums->stiffness, sizeof inverse);
    for (int k = 0; k < DRIFTS; k++) {
        // As if it had been measured as 0, with an error of half its usual size.
        restraint[k] = 4 * noise / pow(fit->usual[k], 2) + RATE_ERROR * sums->probes[k][k];
        inverse[k][k] = fmax(inverse[k][k], 0) + restraint[k];
        pull[k] = restraint[k] * fit->unknowns[k];
    }
    for (int part = 0; part < PARTS; part++)
        for (int k = 0; k < UNKNOWNS; k++)
            pull[k] += sums->pull[0][part][k];
    fit->deviation = INFINITY;
    fit->settled = true;
    if (!invert_positive(UNKNOWNS, inverse))
        return;
    double share = fmin(longest / fabs(dot(inverse[TIMING], pull)), 1), explained = 0;
    for (int k = 0; k < UNKNOWNS; k++) {
        fit->unknowns[k] -= share * dot(inverse[k], pull);
        explained += pull[k] * dot(inverse[k], pull);
    }
    fit->settled = fabs(explained) < SETTLED_SHARE * sums->squares;
    double variance = timing_variance(sums, inverse[TIMING], noise);
    for (int k = 0; k < DRIFTS; k++) // what a restrained drift may have passed on to the timing
        variance += pow(inverse[TIMING][k] * restraint[k] * fit->usual[k], 2);
    double shared = pow(sums->stiffness[TIMING][TIMING], 2) /
                    (sums->probes[TIMING][TIMING] * sums->rate_squares);
    if (shared * fmin(sums->pairs / fit->alike, fit->most_samples) >
        pow(CLEAR_PROBES, 2) * (1 - shared))
        fit->deviation = sqrt(variance);
}

struct arc combine_arcs(const struct arc *arcs, int count) {
    double weights = 0, mean = 0, squares = 0, measured = 0;
    for (int i = 0; i < count; i++) {
        weights += pow(arcs[i].deviation_deg, -2);
        mean += pow(arcs[i].deviation_deg, -2) * arcs[i].deg;
        measured += isfinite(arcs[i].deviation_deg) != 0;
    }
    if (!(weights > 0))
        return (struct arc){360, INFINITY};
    mean /= weights;
    for (int i = 0; i < count; i++)
        squares += pow((arcs[i].deg - mean) / arcs[i].deviation_deg, 2);
    return (struct arc){mean, sqrt(fmax(squares / fmax(measured - 1, 1), 1) / weights)};
}

double usual_drift_px(const struct scan *scan) {
    return fmax(0.4, 0.002 * (double)scan->views->shape.columns);
}
