/* A simulated job on a small tree, for tests of the diagnosis. */
#ifndef TESTS_SCENE_H
#define TESTS_SCENE_H

#include "simulation.h"

struct scene {
    struct record record;
    struct simulation simulation;
    struct fabric wiring; /* the truth, whatever is then hidden from the record */
    struct roster placed;
    struct diagnosis diagnosis;
};

/* As tree_build, with 1% noise. */
struct scene *scene_new(unsigned leaves, unsigned spines, unsigned hosts_per_leaf);
void scene_free(struct scene *scene);
/* On what leaves that port of that node; port 0 stands for the whole switch. */
struct fault *scene_plant(struct scene *scene, enum harm harm, const char *node, unsigned port,
                          double amount);
void scene_hide_tables(struct scene *scene);
void scene_hide_fabric(struct scene *scene);

void scene_scan(struct scene *scene);
void scene_diagnose(struct scene *scene);
/* The scan, its follow-ups and the diagnosis. */
void scene_run(struct scene *scene);

/* Each asserts that there is exactly one. */
const struct finding *scene_finding(const struct scene *scene, const char *kind);
const struct finding *scene_only_fault(const struct scene *scene, const char *kind);
/* expected is the labels of the places, joined by spaces. */
void scene_assert_places(const place_list *places, const char *expected);

#endif
