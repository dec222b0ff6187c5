#include "host/pci_tree.h"
#include "scratch.h"
#include "unit.h"

#include <stdio.h>
#include <unistd.h>

#define REAL_HOSTS SOURCE_DIR "/../shared/fabrics/hosts/"
#define DEVICE(bus) "<pci busid='0000:" bus ":00.0'/>"
#define SWITCH(bus, below) "<pci busid='0000:" bus ":00.0'>" below "</pci>"
#define CPU(below) "<cpu>" below "</cpu>"
#define SYSTEM(below) "<system version='1'>" below "</system>"

static pci_tree tree;
static struct error error;

static bool read_file(const char *path)
{
    ARRAY_FREE(tree);
    return pci_tree_from_nccl(path, &tree, &error);
}

static struct pci_address on_bus(const char *bus)
{
    struct pci_address address;
    snprintf(address.text, sizeof address.text, "0000:%.2s:00.0", bus);
    return address;
}

/* The lists are of bus numbers, and an adapter's may have a + for more merit. Each adapter's result
 * is its GPU's bus and a letter for the path: switch, CPU, far socket or unknown. */
static const char *pairs_of(const char *adapter_buses, const char *gpu_buses)
{
    struct gpu_pairing adapters[16] = {0};
    struct pci_address gpus[16] = {0};
    size_t adapter_count = 0, gpu_count = 0;
    for (const char *at = adapter_buses; *at; at += 2 + strspn(at + 2, "+ "))
        adapters[adapter_count++] = (struct gpu_pairing){on_bus(at), .merit = at[2] == '+'};
    for (const char *at = gpu_buses; *at; at += 2 + strspn(at + 2, " "))
        gpus[gpu_count++] = on_bus(at);
    pci_tree_pair(&tree, adapters, adapter_count, gpus, gpu_count);
    static char text[80];
    for (size_t i = 0; i < adapter_count; i++)
        snprintf(text + 4 * i, 5, " %.2s%c", gpus[adapters[i].gpu].text + 5,
                 "?scf"[adapters[i].path]);
    return text + 1;
}

TEST(adapters_under_one_switch_get_a_gpu_each_in_any_order)
{
    assert_true(read_file(scratch_text(
        SYSTEM(CPU(SWITCH("01", DEVICE("10") DEVICE("11") DEVICE("a0") DEVICE("a1")))))));
    assert_string_equal(pairs_of("a0 a1", "10 11"), "10s 11s");
    assert_string_equal(pairs_of("a1 a0", "10 11"), "11s 10s");
    assert_string_equal(pairs_of("a0 a1", "11 10"), "10s 11s");
}

TEST(a_storage_adapter_takes_no_gpu_from_a_nearer_or_faster_one)
{
    assert_true(read_file(scratch_text(SYSTEM(CPU(DEVICE("05") SWITCH(
        "01", DEVICE("06") DEVICE("10") DEVICE("11") DEVICE("a0") DEVICE("a1")))))));
    assert_string_equal(pairs_of("05+ 06 a0+ a1+", "10 11"), "11c 10s 10s 11s");
}

TEST(adapters_share_a_near_gpu_rather_than_cross_the_cpu)
{
    assert_true(read_file(scratch_text(SYSTEM(CPU(
        SWITCH("01", DEVICE("10") DEVICE("a0") DEVICE("a1")) DEVICE("11")) CPU(DEVICE("a2"))))));
    assert_string_equal(pairs_of("a0 a1", "10 11"), "10s 10s");
    /* The file lists a GPU that has left the bus, and lacks an adapter. */
    assert_string_equal(pairs_of("a0 a2 a3", "11"), "11c 11f 11?");
}

TEST(a_file_reads_alike_however_it_was_saved)
{
    assert_true(read_file(scratch_text(
        "\xef\xbb\xbf<?xml version=\"1.0\"?>\r\n<!-- <pci busid=\"none\"/> -->\r\n<system><cpu>\r\n"
        "<pci class=\"0x060400\" busid=\"ffff:ff:01.0\">\r\n"
        "<pci busid=\"00000000:1B:00.0\"><gpu dev=\"0\"><nvlink count=\"6\"/></gpu></pci>\r\n"
        "<pci busid=\" 0000:a0:00.0 \"><nic><net name=\"mlx5_0\"/></nic></pci>\r\n"
        "</pci></cpu></system>\r\n")));
    assert_string_equal(pairs_of("a0", "1b"), "1bs");
}

TEST(a_bad_file_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"", ":1: no element found"},
        {"<system>\n<cpu>\n</system>", ":3: mismatched tag"},
        {"<system>\n<pci class='0x030200'/></system>", ":2: <pci> needs a busid"},
        {"<system><pci busid='1b:00.0'/></system>", ":1: <pci> needs a busid"},
        {"<system><pci busid='0000:1b0:00.0'/></system>", ":1: <pci> needs a busid"},
        {"<topology><object pci_busid='0000:1b:00.0'/></topology>", "has no <pci> element"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(read_file(scratch_text(cases[i][0])));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
    assert_false(read_file(SOURCE_DIR));
    assert_non_null(strstr(error.text, "Is a directory"));
}

TEST(azures_h100_file_pairs_all_eight)
{
    if (access(REAL_HOSTS "ndv5-topo.xml", R_OK))
        skip();
    assert_true(read_file(REAL_HOSTS "ndv5-topo.xml"));
    static const unsigned gpu_domains[] = {1, 2, 3, 8, 9, 10, 11, 12};
    struct gpu_pairing adapters[8] = {0};
    struct pci_address gpus[8];
    for (unsigned i = 0; i < 8; i++) {
        snprintf(adapters[i].adapter.text, sizeof gpus->text, "%04x:00:00.0", 0x101 + i);
        snprintf(gpus[7 - i].text, sizeof gpus->text, "%04x:00:00.0", gpu_domains[i]);
    }
    pci_tree_pair(&tree, adapters, 8, gpus, 8);
    for (unsigned i = 0; i < 8; i++) {
        assert_int_equal(adapters[i].gpu, 7 - i);
        assert_int_equal(adapters[i].path, GPU_PATH_SWITCH);
    }
    assert_int_equal(pci_tree_distance(&tree, "0101:00:00.0", "0008:00:00.0").path, GPU_PATH_CPU);
    assert_int_equal(pci_tree_distance(&tree, "0101:00:00.0", "0009:00:00.0").path,
                     GPU_PATH_SOCKETS);
}

/* The file has no adapters, so some of its GPUs stand in for them. */
TEST(hwloc_gives_the_distances_in_a_dgx_2)
{
    FILE *file = fopen(REAL_HOSTS "nvidiaDGX2.xml", "r");
    if (!file)
        skip();
    static char xml[1 << 17];
    assert_in_range(fread(xml, 1, sizeof xml, file), 1, sizeof xml - 1);
    fclose(file);
    /* hwloc 2 refuses version 3 of its format, in which the tree is the same. */
    strstr(xml, "version=\"3.0\"")[strlen("version=\"")] = '2';
    setenv("HWLOC_XMLFILE", scratch_text(xml), true);
    ARRAY_FREE(tree);
    pci_tree_from_hwloc(&tree);
    unsetenv("HWLOC_XMLFILE");
    assert_string_equal(pairs_of("34 39", "3b 36 57 b7"), "36s 3bs");
    assert_string_equal(pairs_of("34", "57 3b b7"), "3bs");
    assert_string_equal(pairs_of("34", "b7 57"), "57c");
    assert_string_equal(pairs_of("34", "b7"), "b7f");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adapters_under_one_switch_get_a_gpu_each_in_any_order),
        cmocka_unit_test(a_storage_adapter_takes_no_gpu_from_a_nearer_or_faster_one),
        cmocka_unit_test(adapters_share_a_near_gpu_rather_than_cross_the_cpu),
        cmocka_unit_test(a_file_reads_alike_however_it_was_saved),
        cmocka_unit_test(a_bad_file_is_refused_with_its_cause),
        cmocka_unit_test(azures_h100_file_pairs_all_eight),
        cmocka_unit_test(hwloc_gives_the_distances_in_a_dgx_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
