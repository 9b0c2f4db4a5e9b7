#include "net/targets.h"

#include <string.h>

const char *erg__targets_keep(erg_targets *targets, const char *text)
{
    return erg__keys_keep(&targets->texts, text);
}

void *erg__target_of(erg_targets *targets, const erg_prom_series *series)
{
    erg_buffer *key = &targets->key;
    erg__prom_target_key(series, key);
    erg_target *target =
        key->failed ? NULL : erg__keyed(&targets->all, key->data, key->length, targets->size);
    if (!target || target->instance)
        return target;
    const char *job = erg__prom_target_label(series, "job");
    const erg_scrape_job *kept = erg__keyed(&targets->jobs, job, strlen(job), sizeof *kept);
    target->job = kept ? erg__key_of(kept) : NULL;
    target->instance = erg__targets_keep(targets, erg__prom_target_label(series, "instance"));
    return target->job && target->instance ? target : NULL;
}

static erg_scrape_job *job_of(erg_targets *targets, const erg_target *target)
{
    return erg__keyed(&targets->jobs, target->job, strlen(target->job), sizeof(erg_scrape_job));
}

void erg__targets_adopt(erg_targets *targets, const erg_prom *prom)
{
    bool is_named = strstr(erg__buffer_text(&prom->matchers), ",job=") != NULL;
    for (size_t i = 0; i < targets->all.count; i++) {
        const erg_target *target = erg__keyed_at(&targets->all, i);
        erg_scrape_job *job = job_of(targets, target);
        job->has_ours |= target->is_ours || is_named || strstr(target->job, "ergtop");
        job->has_others |= target->is_up && !target->is_ours;
    }
    for (size_t i = 0; i < targets->all.count; i++) {
        erg_target *target = erg__keyed_at(&targets->all, i);
        const erg_scrape_job *job = job_of(targets, target);
        target->is_ours |= job->has_ours && !job->has_others;
    }
}

void erg__put_no_targets(erg_buffer *out, const erg_prom *prom)
{
    erg__put_address(out, &prom->address);
    erg__put(out, " has no node of `ergtop serve`");
    if (prom->matchers.length > 0)
        erg__put_format(out, " whose target has the labels {%s}", prom->matchers.data + 1);
    else
        erg__put(out, "; see its page of targets, and that none has only --metrics nvitop");
}

void erg__targets_free(erg_targets *targets)
{
    erg__keys_free(&targets->all);
    erg__keys_free(&targets->jobs);
    erg__keys_free(&targets->texts);
    erg__buffer_free(&targets->key);
}
