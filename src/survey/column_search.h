// Where the fit of the axis starts.
#ifndef FDK_SURVEY_COLUMN_SEARCH_H
#define FDK_SURVEY_COLUMN_SEARCH_H

#include "survey/pairs.h"

struct column_choice {
    double column;
    bool by_detail;      // the trend is to be ignored; only if the trial doubts the beam
    double detail_score; // higher is better
    double rival_column; // of a half fan that detail suggests; otherwise NaN
};

// Tries every column that leaves an overlap, at the trial's roll.
struct column_choice search_column(const struct trial *trial);

#endif
