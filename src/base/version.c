#include "ibmatrix/base.h"

const char ibmatrix_version[] = IBMATRIX_VERSION;
