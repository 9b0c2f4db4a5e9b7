/* A frame as Prometheus's metrics. docs/prometheus.md lists them. */
#ifndef ERG_EXPORT_PROMETHEUS_H
#define ERG_EXPORT_PROMETHEUS_H

#include "core/fields.h"
#include "core/frame.h"
#include "core/host_io.h"
#include "export/prometheus_text.h"

/* Our own names, from the metric table, for those of `fields` that have a series there. The labels
 * that tell rows apart come whether chosen or not. */
void erg__put_prometheus(erg_exposition *page, const erg_frame *frame, const erg_fields *fields);

/* Adds what that needs whatever is chosen. */
void erg__prometheus_fields(erg_fields *fields);

/* nvitop-exporter's names, labels and units. `hostname` replaces the frame's unless it is NULL. */
void erg__put_prometheus_nvitop(erg_exposition *page, const erg_frame *frame, const erg_host_io *io,
                                const char *hostname);
void erg__prometheus_nvitop_fields(erg_fields *fields);

#endif
