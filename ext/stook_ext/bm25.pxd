# BM25F in float32 with one rounding a step, so that every CPU gives the same integer.

from libc.math cimport ceil, frexp, sqrt

from stook_ext.base cimport i32, i64

cdef enum:
    SCORE_UNIT = 16384  # the integer score of 1.0
    LEAST_WEIGHT = 256  # so that a word in every document still ranks by frequency
    PAIR_SHARE = 5  # two words side by side add this fraction of the commoner one's weight
    PAIR_REACH = 8  # positions, over which that fades to nothing
    MOST_FREQ = 255
    MOST_LENGTH = 65535
    FIELD_GAP = 128  # positions between fields


cdef struct Norm:
    # A document's norm is base + slope * length: k1 * (1 - b + b * length / mean).
    float base
    float slope


cdef inline Norm norm_for(double mean_length) noexcept nogil:
    cdef Norm norm
    norm.base, norm.slope = <float>0.3, <float>(0.9 / mean_length)
    return norm


cdef inline double mean_of(i64 length, i64 documents) noexcept nogil:
    return <double>length / documents if length else 1.0


cdef inline i32 score_of(float weight, float freq, float norm) noexcept nogil:
    return <i32>(weight * (freq / (freq + norm)))


cdef inline double logarithm(double value) noexcept nogil:
    """libm's last digit depends on the CPU; this series does not."""
    cdef int exponent, odd
    cdef double fraction = frexp(value, &exponent)
    if fraction < 0.7071:
        fraction, exponent = 2 * fraction, exponent - 1
    cdef double ratio = (fraction - 1) / (fraction + 1), total = 0
    for odd in range(21, 0, -2):
        total = total * (ratio * ratio) + 1.0 / odd
    return 2 * ratio * total + exponent * 0.6931471805599453


cdef inline i32 weight_of(i64 frequency, i64 occurrences, i64 documents) noexcept nogil:
    """A word that recurs where it occurs is more likely to be a document's subject than one
    that is as rare but only mentioned, so its mean frequency raises its weight."""
    cdef double idf = logarithm((documents + 1.0) / (frequency + 0.5))
    cdef double recurrence = sqrt(min(4.0, (occurrences + 1.0) / (frequency + 1.0)))
    return max(<i32>ceil(idf * recurrence * SCORE_UNIT), <i32>LEAST_WEIGHT)
