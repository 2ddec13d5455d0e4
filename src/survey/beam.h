// The shape of the open beam over the detector, from the air in thumbnails of intensities.
#ifndef FDK_SURVEY_BEAM_H
#define FDK_SURVEY_BEAM_H

#include "survey/surface.h"

enum beam_kind {
    BEAM_EVEN,    // as far as the views show, or as matters to this sample
    BEAM_FITTED,  // uneven, and known behind the sample
    BEAM_UNKNOWN, // uneven, and not known there
    BEAM_HIDDEN,  // what looks like air is the shadow of a sample that fills the view
};

struct beam {
    enum beam_kind kind;
    struct surface shape; // as a line integral, which is 0 where the beam is brightest
    double fall;          // from the brightest air to the dimmest, as a share of the first
};

bool beam_find(const struct thumbnails *thumbnails, struct beam *beam, struct error *error);

#endif
