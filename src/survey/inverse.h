// The inverse of a small matrix of normal equations.
#ifndef FDK_SURVEY_INVERSE_H
#define FDK_SURVEY_INVERSE_H

#include <stdbool.h>

// Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting. False, with the
// matrix spoilt, if a pivot is not positive.
static inline bool invert_positive(int size, double matrix[size][size]) {
    for (int k = 0; k < size; k++) {
        double pivot = matrix[k][k];
        if (!(pivot > 0))
            return false;
        matrix[k][k] = 1;
        for (int column = 0; column < size; column++)
            matrix[k][column] /= pivot;
        for (int row = 0; row < size; row++) {
            if (row == k)
                continue;
            double factor = matrix[row][k];
            matrix[row][k] = 0;
            for (int column = 0; column < size; column++)
                matrix[row][column] -= factor * matrix[k][column];
        }
    }
    return true;
}

#endif
