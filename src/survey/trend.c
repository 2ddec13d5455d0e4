#include "survey/trend.h"

#include <string.h>

enum { LEVEL, RAMP, BEND, TERMS };

void ray_totals_clear(struct ray_totals *totals, int rays) {
    size_t bytes = (size_t)rays * sizeof(double);
    totals->rays = rays;
    memset(totals->pairs, 0, bytes);
    memset(totals->sums, 0, bytes);
    memset(totals->differences, 0, bytes);
}

void ray_totals_add(struct ray_totals *totals, const struct pairs *pairs) {
#pragma omp simd
    for (int i = 0; i < pairs->count; i++) {
        double own = pairs->own[i], other = pairs->other[i];
        totals->pairs[pairs->first + i]++;
        totals->sums[pairs->first + i] += own + other;
        totals->differences[pairs->first + i] += own - other;
    }
}

static double product(int rays, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < rays; i++)
        sum += a[i] * b[i];
    return sum;
}

// The terms are made orthogonal over the pairs, so that each explains its own part.
struct trend trend_of(const struct ray_totals *totals) {
    int rays = totals->rays;
    double terms[TERMS][MAX_RAYS], weighted[TERMS][MAX_RAYS], norms[TERMS];
    struct trend trend = {0};
    for (int k = LEVEL; k < TERMS; k++) {
        for (int i = 0; i < rays; i++)
            terms[k][i] = k == LEVEL ? 1 : terms[k - 1][i] * (i - 0.5 * (rays - 1));
        for (int earlier = LEVEL; earlier < k; earlier++) {
            double share = product(rays, terms[k], weighted[earlier]) / norms[earlier];
            for (int i = 0; i < rays; i++)
                terms[k][i] -= share * terms[earlier][i];
        }
        for (int i = 0; i < rays; i++)
            weighted[k][i] = totals->pairs[i] * terms[k][i];
        norms[k] = product(rays, terms[k], weighted[k]) + DBL_MIN;
        // A beam has no odd bend, and the variance is about the level already.
        double odd = k < BEND ? product(rays, terms[k], totals->differences) : 0;
        trend.mismatch += odd * odd / norms[k];
        trend.slope += k == RAMP ? odd / norms[k] / 2 : 0;
        if (k > LEVEL)
            trend.variance += pow(product(rays, terms[k], totals->sums), 2) / norms[k] / 2;
    }
    trend.variance += trend.mismatch / 2;
    return trend;
}
