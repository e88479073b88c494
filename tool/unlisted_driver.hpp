// Containers and batch nodes often get NVIDIA's driver without the file that lists it for OpenCL.
#pragma once

namespace vastsort {

/// Points the OpenCL loader at such a driver, unless the user has told it where to look. It sets a variable
/// of the environment, so no other thread may run yet.
void adopt_unlisted_driver();

}  // namespace vastsort
