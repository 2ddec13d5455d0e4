// The axis at which opposite rays agree best, for one direction.
#ifndef FDK_SURVEY_AXIS_FIT_H
#define FDK_SURVEY_AXIS_FIT_H

#include "survey/opposites.h"

struct axis_fit {
    struct axis axis;
    // Standard errors, the column's for a roll that is held; infinite if the data shows nothing.
    double deviation[AXIS_NUMBERS];
    double column_per_roll;       // how the best column follows a roll that is held elsewhere
    struct comparison comparison; // at the last step
};

// Up to `steps` Gauss-Newton steps from the start's axis, which must be within a few cells.
void fit_axis(const struct trial *start, bool free_roll, int steps, struct axis_fit *fit);

// Whether the bands agree that the first fit leaves less of a mismatch.
bool fits_clearly_better(const struct axis_fit *fit, const struct axis_fit *other,
                         const struct sinograms *sinograms);

#endif
