// A stand-in for CUDA's bfloat16 type.
#pragma once

#include "validation/tests/stand_ins/short_float.hpp"

using __nv_bfloat16 = stand_in::ShortFloat<7>;
