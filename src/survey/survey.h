// Settles what depends on the pixels from a small sample of them. The same scan and settings give
// the same result whatever the device, the thread count or the split into slabs.
#ifndef FDK_SURVEY_SURVEY_H
#define FDK_SURVEY_SURVEY_H

#include "io/scan.h"
#include "math/correction.h"

enum support {
    SUPPORT_NONE,  // the data does not show it, and the value is the start
    SUPPORT_START, // the data agrees with the start, which is the value
    SUPPORT_CLEAR, // the data clearly gives another value
};

struct estimate {
    double value, deviation; // in the option's unit; the second is a standard error
    enum support support;
};

struct alignment_found {
    struct estimate axis_column, roll;
    bool detector_moved;      // sideways with the axis, to make a half fan
    enum direction direction; // the one that fits better
    double direction_ratio;   // how many times better
    bool direction_clear;
};

// The roll that moves the corner of such an image by one pixel.
static inline double corner_pixel_deg(struct stack_shape shape) {
    return to_degrees(2 / hypot((double)shape.columns, (double)shape.rows));
}

struct survey {
    struct alignment_found alignment; // for circular scans
    struct correction correction;     // its images belong to the survey or the scan
    float *view_gains;                // for each selected view; see struct raw_band
};

// Measures what the settings leave open (kind of values, open-beam level, closing of the turn,
// alignment, truncation), stores it in `scan->settings` as ORIGIN_MEASURED and notes each finding.
bool survey_scan(struct scan *scan, struct survey *survey, const struct notes *notes,
                 struct error *error);

// The same up to the alignment, in silence. It also works where the open-beam level is unknown.
bool survey_alignment(struct scan *scan, struct survey *survey, struct error *error);

// Both free the survey themselves if they fail.
void survey_free(struct survey *survey);

// Before a survey: a number that differs between two releases if they may measure this scan
// differently. Journals hold it.
int survey_method(const struct scan *scan);

#endif
