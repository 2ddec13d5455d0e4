#include "survey/equations.h"

#include "survey/quantile.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_SECTORS = 4, NEAR_RAYS = 6 };

static const double SECTOR_DEG = 7.5;
static const float USUAL_SHARE = 0.3f; // see least_variance()

// How far sampling moves an edge. Without it, a ball's outline would seem to show a roll.
static const double SAMPLING_ERROR_CELLS = 0.02;

void sectors_clear(const struct headings *headings, int rays, struct sectors *sectors) {
    double wanted = to_degrees(headings->count * headings->step_rad) / SECTOR_DEG;
    int count = (int)clamp_double(round(wanted), LEAST_SECTORS, MAX_SECTORS);
    sectors->count = count < headings->count ? count : headings->count;
    sectors->rays = rays;
    for (int sector = 0; sector < sectors->count; sector++) {
        memset(sectors->pairs[sector], 0, (size_t)rays * sizeof(float));
        for (int k = 0; k < PAIR_DETAILS; k++)
            memset(sectors->sums[sector][k], 0, (size_t)rays * sizeof(float));
    }
}

void sectors_add(const struct pairs *pairs, int sector, struct sectors *sectors) {
    for (int i = 0; i < pairs->count; i++)
        sectors->pairs[sector][pairs->first + i]++;
    for (int k = 0; k < PAIR_DETAILS; k++) {
        float *sums = sectors->sums[sector][k] + pairs->first;
#pragma omp simd
        for (int i = 0; i < pairs->count; i++)
            sums[i] += pairs->details[k][i];
    }
}

// Rows of rays that are weighed together: the sectors, or their mean. A value is a sum over pairs,
// divided by the root of their number so that noise is alike everywhere.
struct sheet {
    int rows, rays, first_block, blocks;
    float (*pairs)[MAX_RAYS];
    float (*values)[PAIR_DETAILS][MAX_RAYS];
};

static void take_out_mean(const struct sheet *sheet, const struct sheet *mean) {
    for (int i = 0; i < sheet->rays; i++) {
        float pairs = 0, roots[MAX_SECTORS];
        for (int row = 0; row < sheet->rows; row++) {
            pairs += sheet->pairs[row][i];
            roots[row] = sheet->pairs[row][i] > 0 ? 1 / sqrtf(sheet->pairs[row][i]) : 0;
        }
        mean->pairs[0][i] = pairs;
        for (int k = 0; k < PAIR_DETAILS; k++) {
            float sum = 0;
            for (int row = 0; row < sheet->rows; row++)
                sum += sheet->values[row][k][i];
            float each = pairs > 0 ? sum / pairs : 0;
            mean->values[0][k][i] = each * sqrtf(pairs);
            for (int row = 0; row < sheet->rows; row++)
                sheet->values[row][k][i] =
                    (sheet->values[row][k][i] - each * sheet->pairs[row][i]) * roots[row];
        }
    }
}

// The mean squared difference around each ray of a row; the rows beside it count half.
static void local_squares(const struct sheet *sheet, int row, float *variances) {
    double squares[MAX_RAYS + 1] = {0}, counts[MAX_RAYS + 1] = {0}; // summed from the first ray
    for (int i = 0; i < sheet->rays; i++) {
        squares[i + 1] = squares[i];
        counts[i + 1] = counts[i];
        for (int near = row > 0 ? row - 1 : 0; near <= row + 1 && near < sheet->rows; near++) {
            double weight = sheet->pairs[near][i] == 0 ? 0 : near == row ? 2 : 1;
            double difference = sheet->values[near][PAIR_DIFFERENCE][i];
            squares[i + 1] += weight * difference * difference;
            counts[i + 1] += weight;
        }
    }
    for (int i = 0; i < sheet->rays; i++) {
        int first = i > NEAR_RAYS ? i - NEAR_RAYS : 0;
        int end = i + NEAR_RAYS < sheet->rays ? i + NEAR_RAYS + 1 : sheet->rays;
        double count = counts[end] - counts[first];
        variances[i] = count > 0 ? (float)((squares[end] - squares[first]) / count) : 0;
    }
}

// A few rays can match by chance, so a share of what is usual in the sheet is added to each.
static float least_variance(const struct sheet *sheet, float variances[][MAX_RAYS]) {
    float sample[MAX_SECTORS * (MAX_RAYS / NEAR_RAYS + 1)], sum = 0;
    int count = 0;
    for (int row = 0; row < sheet->rows; row++)
        for (int i = 0; i < sheet->rays; i += NEAR_RAYS)
            if (sheet->pairs[row][i] > 0)
                sum += sample[count++] = variances[row][i];
    return count > 0 ? USUAL_SHARE * (quantile(sample, count, 0.5) + sum / (float)count) : 0;
}

static void add_sheet(const struct sheet *sheet, double least, double cells_per_column,
                      struct equations *equations) {
    float variances[MAX_SECTORS][MAX_RAYS];
    for (int row = 0; row < sheet->rows; row++)
        local_squares(sheet, row, variances[row]);
    least += least_variance(sheet, variances);
    double blur_columns = SAMPLING_ERROR_CELLS / cells_per_column;
    for (int row = 0; row < sheet->rows; row++) {
        float(*values)[MAX_RAYS] = sheet->values[row];
        int block = sheet->first_block + row * sheet->blocks / sheet->rows;
        for (int i = 0; i < sheet->rays; i++) {
            double blur = blur_columns * values[PAIR_RATES + AXIS_COLUMN][i];
            double weight = 1 / (variances[row][i] + least + blur * blur);
            equations->terms += sheet->pairs[row][i] > 0;
            equations->misfit +=
                sheet->pairs[row][i] > 0 ? logf(variances[row][i] + (float)least) : 0;
            int zone = abs(2 * i + 1 - sheet->rays) * FAN_ZONES / sheet->rays;
            for (int k = 0; k < AXIS_NUMBERS; k++) {
                double rate = weight * values[PAIR_RATES + k][i];
                double noise = weight * values[PAIR_NOISES + k][i];
                equations->pull[block][zone][k] += rate * values[PAIR_DIFFERENCE][i];
                for (int l = 0; l < AXIS_NUMBERS; l++) {
                    equations->stiffness[k][l] += rate * values[PAIR_RATES + l][i];
                    equations->noise[k][l] += noise * values[PAIR_NOISES + l][i];
                }
            }
        }
    }
}

void sectors_solve(struct sectors *sectors, double least, double cells_per_column,
                   struct equations *equations) {
    float mean_pairs[1][MAX_RAYS], mean_values[1][PAIR_DETAILS][MAX_RAYS];
    struct sheet changes = {sectors->count, sectors->rays,  0,
                            VIEW_BLOCKS,    sectors->pairs, sectors->sums};
    struct sheet mean = {1, sectors->rays, MEAN_BLOCK, 1, mean_pairs, mean_values};
    take_out_mean(&changes, &mean);
    add_sheet(&changes, least, cells_per_column, equations);
    add_sheet(&mean, least, cells_per_column, equations);
}
