// How long a GPU takes for some kernels. See "Compute" in docs/steps.md.
#pragma once

#include <string>

#include "base/units.hpp"

namespace collsim::workloads {

struct Work {
  double flops = 0;            ///< of matrix products with weights
  double attention_flops = 0;  ///< of fused attention
  double bytes = 0;            ///< read from and written to the GPU's memory
  double kernels = 0;

  Work operator+(const Work& other) const {
    return {flops + other.flops, attention_flops + other.attention_flops, bytes + other.bytes,
            kernels + other.kernels};
  }
  Work operator*(double factor) const {
    return {flops * factor, attention_flops * factor, bytes * factor, kernels * factor};
  }
};

/// The shares of its peaks that a GPU reaches in training.
struct Efficiency {
  double matmul = 1;
  double attention = 1;
  double memory = 1;
  Seconds kernel{};  ///< lost in each kernel, as it fills and drains the GPU
};

struct Roofline {
  std::string model;
  double peak_flops = 0;  ///< a second, dense, at 16 bits; 0 if not known
  double memory_rate = 0;
  double memory = 0;
  bool has_fp8 = false;
  Efficiency efficiency{};
  bool fitted = false;  ///< the efficiencies were fitted to this chip

  Seconds time(const Work& work, bool fp8 = false) const;
};

/// The GPU that is assumed where a fabric names none.
inline constexpr const char* assumed_gpu = "h100";

/// `model` is a name of topologies/hardware.hpp. One that stands for many cards has no peaks.
Roofline roofline_of(const std::string& model);

}  // namespace collsim::workloads
