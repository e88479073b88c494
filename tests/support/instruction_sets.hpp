// Runs a test under each set of vector instructions that the build has and the machine supports.
#pragma once

#include <hwy/targets.h>

#include "support/catch.hpp"

template <class Work>
void for_each_instruction_set(const Work& work) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    work();
  }
  hwy::SetSupportedTargetsForTest(0);
}
