// Where the thumbnails of intensities show air, and the smooth surface that it lies on. All values
// are line integrals against the brightest air, so a lower one is brighter.
#ifndef FDK_SURVEY_AIR_MAP_H
#define FDK_SURVEY_AIR_MAP_H

#include "survey/surface.h"

enum { LEAST_MAP_CELLS = 16 }; // in a profile

struct air_map {
    struct cell_map air; // each cell as the brighter views show it, chosen if it is air
    struct surface surface;
    float fit[MAX_PROFILES][MAX_CELLS];   // the surface at each cell
    float doubt[MAX_PROFILES][MAX_CELLS]; // and its standard error
    float swing[MAX_PROFILES][MAX_CELLS]; // of each cell between the views' quartiles
    int count;                            // of cells of air
    float noise, misfit;                  // of one of them: against its neighbours, and the surface
    float mean, seen;                     // the surface's mean and range in air
    float brightest, range;               // its least and its range over the detector
    float depth;                          // of the sample's shadow, or the least that would show
    bool has_sample;
};

// To be freed with free(); NULL with the error set. It has no air if the profiles are too short.
struct air_map *air_map_make(const struct thumbnails *thumbnails, struct error *error);

// Drops the cells that change from view to view. A turning sample's rim blurs into a smooth slope,
// but a beam stands still.
void air_map_keep_still(struct air_map *map);

// The scale for shares of the shadow: a thick sample does not make the beam any rougher.
static inline float air_map_scale(const struct air_map *map) {
    return fminf(map->depth, 1);
}

#endif
