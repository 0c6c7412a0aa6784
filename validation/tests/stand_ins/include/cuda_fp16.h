// A stand-in for CUDA's half-precision type.
#pragma once

#include "validation/tests/stand_ins/short_float.hpp"

using __half = stand_in::ShortFloat<10>;
