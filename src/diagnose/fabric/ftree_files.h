#ifndef DIAGNOSE_FABRIC_FTREE_FILES_H
#define DIAGNOSE_FABRIC_FTREE_FILES_H

#include "exam.h"

#define WITH_FILES                                                                                 \
    "OpenSM's ftree takes this tree only with -a root-guids.txt -u cn-guids.txt from the run "     \
    "folder."

/* Lists a tree's GUIDs for those files. False if hosts would be left without a route even so. */
bool check_ftree_files(struct exam *exam, const struct graph *graph);

#endif
