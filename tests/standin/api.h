/* NVIDIA's header, with every version of each function declared and exported. */
#ifndef STANDIN_API_H
#define STANDIN_API_H

#define NVML_LIB_EXPORT
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC visibility push(default)
#include <nvml.h>

/* Reads the scenario again. For clients that have only the text file: see README.md. */
void DECLDIR standinReload(void);
#pragma GCC visibility pop

#endif
