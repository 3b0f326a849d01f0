// The losses that the Python extension fuses with its pass over X. Each is found by its kName.
#pragma once

#include <tuple>

#include "steadfit/losses/absolute.hpp"
#include "steadfit/losses/kl.hpp"

namespace steadfit::losses {

using All = std::tuple<Absolute, KL>;

}  // namespace steadfit::losses
