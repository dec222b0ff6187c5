/* phy.csv and modules.csv, from which a record's physical layer is restored, and cables.csv. */
#ifndef IBMATRIX_REPORT_PHYSICAL_H
#define IBMATRIX_REPORT_PHYSICAL_H

#include "../writers.h"

report_writer write_phy_csv, write_modules_csv, write_cables_csv;
bool phy_csv_read(const char *path, struct record *record, struct error *error);
bool modules_csv_read(const char *path, struct record *record, struct error *error);
/* The last cells of a row of links.csv: raw, effective and symbol BER. */
void put_bit_error_rates(FILE *stream, const struct bit_errors *errors);

#endif
