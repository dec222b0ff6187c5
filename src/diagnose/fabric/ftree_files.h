#ifndef DIAGNOSE_FABRIC_FTREE_FILES_H
#define DIAGNOSE_FABRIC_FTREE_FILES_H

#include "check.h"

#define WITH_FILES                                                                                 \
    "OpenSM's ftree takes this tree only with -a root-guids.txt -u cn-guids.txt from the run "     \
    "folder."

/* Lists a tree's GUIDs for those files. False if hosts would be left without a route even so. */
bool check_ftree_files(struct fabric_check *check, const struct graph *graph);

#endif
