#include "survey/surface.h"

#include "survey/inverse.h"

enum { POWERS = 2 * SURFACE_DEGREE + 1 };

// The powers of the two places in each term.
static const int ACROSS[SURFACE_TERMS] = {0, 1, 0, 2, 1, 0, 3, 2, 1, 0, 4, 3, 2, 1, 0};
static const int DOWN[SURFACE_TERMS] = {0, 0, 1, 0, 1, 2, 0, 1, 2, 3, 0, 1, 2, 3, 4};

static void fill_powers(double place, double powers[POWERS]) {
    powers[0] = 1;
    for (int k = 1; k < POWERS; k++)
        powers[k] = powers[k - 1] * place;
}

void surface_fit(const struct cell_map *map, double noise,
                 const double expected[SURFACE_DEGREE + 1], struct surface *surface) {
    double right[SURFACE_TERMS] = {0}, precision = 1 / (noise * noise);
    *surface = (struct surface){0};
    for (int profile = 0; profile < map->profiles; profile++) {
        double powers[POWERS], moments[POWERS] = {0}, sums[POWERS] = {0};
        for (int cell = 0; cell < map->cells; cell++) {
            if (!map->chosen[profile][cell])
                continue;
            fill_powers(place_of(cell, map->cells), powers);
            for (int k = 0; k < POWERS; k++) {
                moments[k] += powers[k];
                sums[k] += powers[k] * map->value[profile][cell];
            }
        }
        fill_powers(place_of(profile, map->profiles), powers);
        for (int i = 0; i < SURFACE_TERMS; i++) {
            right[i] += precision * sums[ACROSS[i]] * powers[DOWN[i]];
            for (int j = 0; j < SURFACE_TERMS; j++)
                surface->covariance[i][j] +=
                    precision * moments[ACROSS[i] + ACROSS[j]] * powers[DOWN[i] + DOWN[j]];
        }
    }
    for (int i = 0; i < SURFACE_TERMS; i++)
        surface->covariance[i][i] += pow(expected[ACROSS[i] + DOWN[i]], -2);
    invert_positive(SURFACE_TERMS, surface->covariance); // as `expected` has made it
    for (int i = 0; i < SURFACE_TERMS; i++)
        for (int j = 0; j < SURFACE_TERMS; j++)
            surface->weight[i] += surface->covariance[i][j] * right[j];
}

struct curve surface_curve(const struct surface *surface, double down) {
    struct curve curve = {0};
    double powers[POWERS];
    fill_powers(down, powers);
    for (int i = 0; i < SURFACE_TERMS; i++) {
        curve.value[ACROSS[i]] += surface->weight[i] * powers[DOWN[i]];
        for (int j = 0; j < SURFACE_TERMS; j++)
            curve.variance[ACROSS[i] + ACROSS[j]] +=
                surface->covariance[i][j] * powers[DOWN[i] + DOWN[j]];
    }
    return curve;
}
