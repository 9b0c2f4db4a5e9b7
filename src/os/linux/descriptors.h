/* For a child that must close all that it has inherited. */
#ifndef ERG_OS_LINUX_DESCRIPTORS_H
#define ERG_OS_LINUX_DESCRIPTORS_H

/* Our highest open descriptor, or `least` if that is higher or /proc is absent. */
int erg__linux_highest_descriptor(int least);

#endif
