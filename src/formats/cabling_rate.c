/* Rates as cabling plans give them. */
#include "cabling.h"
#include "ibmatrix/fabric.h"

#include <ctype.h>
#include <strings.h>

static const char *skip_filler(const char *at)
{
    return at + strspn(at, " -");
}

/* Up to FDR, a link is sold by its signalling rate, of which the line code takes a part. */
static double data_rate(double gbps, unsigned lanes)
{
    double lane = gbps / lanes;
    if (lane == 2.5 || lane == 5 || lane == 10)
        return gbps * 0.8;
    return lane == 14 ? link_gbps(SPEED_FDR, lanes) : gbps;
}

double cabling_gbps(const char *text)
{
    char *end;
    unsigned long lanes = strtoul(text, &end, 10);
    bool has_width = lanes >= 1 && lanes <= 12 && tolower((unsigned char)*end) == 'x';
    lanes = has_width ? lanes : 4;
    const char *at = skip_filler(has_width ? end + 1 : text);
    /* In order of rate, FDR10 is tried before FDR. */
    for (unsigned speed = SPEED_SDR; speed < SPEED_COUNT; speed++) {
        const char *name = link_speed_name(speed);
        if (strncasecmp(at, name, strlen(name)) != 0)
            continue;
        double full = link_gbps(speed, (unsigned)lanes);
        return strtod(at + strlen(name), NULL) == full / 2 ? full / 2 : full;
    }
    if (has_width && !*at)
        return link_gbps(SPEED_SDR, (unsigned)lanes);
    double number = 0, scale = 1;
    for (const char *start = at;
         isdigit((unsigned char)*at) ||
         (at > start && strchr(",.' ", *at) && *at && isdigit((unsigned char)at[1]));
         at++) {
        /* A mark before exactly three digits separates thousands, and any other is a point. */
        if (!isdigit((unsigned char)*at)) {
            scale = strspn(at + 1, "0123456789") == 3 && !has_width ? scale : 0.1;
        } else if (scale < 1) {
            number += scale * (*at - '0');
            scale /= 10;
        } else {
            number = number * 10 + (*at - '0');
        }
    }
    if (tolower((unsigned char)*at) == 'e' && at[1] == '+') {
        number = strtod(text, &end);
        at = end;
    }
    int unit = tolower((unsigned char)*skip_filler(at));
    if (unit && unit != 'g' && unit != 'm')
        return 0;
    /* Without a unit, UFM's plans have Mb/s and NetBox has kb/s. */
    if (unit == 'm')
        number /= 1000;
    for (int step = 0; !unit && step < 2 && number >= 2000; step++)
        number /= 1000;
    return number < 1e4 ? data_rate(has_width ? number * (double)lanes : number, (unsigned)lanes)
                        : 0;
}
